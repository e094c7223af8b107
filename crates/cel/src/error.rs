//! Why an expression was refused, or has no value.

/// Why an expression cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CompileError {
    /// Errors of syntax or types, each with its line and a caret.
    #[error("compilation failed: {0}")]
    Issues(String),
    /// A constant part always fails, such as `int('a')`.
    #[error("program instantiation failed: {0}")]
    Constant(String),
    /// It is well typed, but its result has another type than the caller needs.
    #[error("must evaluate to {expected} but got {found}")]
    ResultType {
        /// What the caller needs.
        expected: &'static str,
        /// The type of the expression.
        found: String,
    },
}

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuntimeError {
    /// An operation failed. `&&`, `||`, `all` and `exists` may absorb this.
    #[error("{0}")]
    Failed(String),
    /// The expression cost more than one may.
    #[error("operation cancelled: actual cost limit exceeded")]
    CostLimit,
}

impl RuntimeError {
    pub(crate) fn no_such_overload() -> Self {
        "no such overload".into()
    }
}

impl From<String> for RuntimeError {
    fn from(message: String) -> Self {
        Self::Failed(message)
    }
}

impl From<&str> for RuntimeError {
    fn from(message: &str) -> Self {
        Self::Failed(message.to_owned())
    }
}

pub(crate) type Result<T, E = RuntimeError> = std::result::Result<T, E>;

/// One error in the source.
#[derive(Debug)]
pub(crate) struct Issue {
    /// In bytes. A limit that the whole expression exceeds has none.
    offset: Option<usize>,
    message: String,
}

/// cel-go's limits on how much of a bad expression is shown.
const MAX_ISSUES: usize = 100;
const MAX_SNIPPET_BYTES: usize = 16_384;

impl Issue {
    pub(crate) fn at(offset: usize, message: impl Into<String>) -> Self {
        Self { offset: Some(offset), message: message.into() }
    }

    pub(crate) fn of_whole(message: impl Into<String>) -> Self {
        Self { offset: None, message: message.into() }
    }

    fn render(&self, source: &str) -> String {
        let Some((before, after)) = self.offset.and_then(|at| source.split_at_checked(at)) else {
            return format!("ERROR: <input>:-1:0: {}", self.message);
        };
        let left = before.rsplit('\n').next().unwrap_or_default();
        let right = after.split('\n').next().unwrap_or_default();
        let (line, column) = (before.matches('\n').count() + 1, left.chars().count() + 1);
        let heading = format!("ERROR: <input>:{line}:{column}: {}", self.message);
        if source.is_empty() || left.len() + right.len() > MAX_SNIPPET_BYTES {
            return heading;
        }
        let dots: String = left.chars().map(|c| if c.is_ascii() { '.' } else { '．' }).collect();
        let caret = if right.starts_with(|c: char| !c.is_ascii()) { '＾' } else { '^' };
        let snippet = format!("{left}{right}").replace('\t', " ");
        format!("{heading}\n | {snippet}\n | {dots}{caret}")
    }
}

impl CompileError {
    pub(crate) fn from_issues(mut issues: Vec<Issue>, source: &str) -> Self {
        let left_out = issues.len().saturating_sub(MAX_ISSUES);
        issues.truncate(MAX_ISSUES);
        issues.sort_by_key(|issue| issue.offset);
        let mut lines: Vec<_> = issues.iter().map(|issue| issue.render(source)).collect();
        if left_out > 0 {
            lines.push(format!("{left_out} more errors were truncated"));
        }
        Self::Issues(lines.join("\n"))
    }
}
