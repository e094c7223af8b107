//! An expression that is ready to run.

use crate::check::{self, Globals, literals};
use crate::error::CompileError;
use crate::syntax::{self, Expr, Kind};
use crate::types::Type;

#[derive(Debug)]
pub(crate) struct Program {
    pub(crate) root: Expr,
    /// The variables of the environment that it names.
    globals: Vec<String>,
}

impl Program {
    /// `accept` refuses a type of result that the caller cannot use, by naming one that it can.
    pub(crate) fn compile(
        source: &str,
        globals: Globals,
        accept: impl FnOnce(&Type) -> Result<(), &'static str>,
    ) -> Result<Self, CompileError> {
        let mut root =
            syntax::parse(source).map_err(|issues| CompileError::from_issues(issues, source))?;
        let mut issues = check::check(&mut root, globals);
        if issues.is_empty() {
            literals::validate(&mut root, false, &mut issues);
        }
        if !issues.is_empty() {
            return Err(CompileError::from_issues(issues, source));
        }
        accept(&root.ty).map_err(|expected| CompileError::ResultType {
            expected,
            found: full_name(&root.ty),
        })?;
        literals::prepare(&mut root).map_err(|error| CompileError::Constant(error.to_string()))?;

        let mut globals = Vec::new();
        collect_globals(&mut root, &mut globals);
        Ok(Self { root, globals })
    }

    pub(crate) fn uses(&self, global: &str) -> bool {
        self.globals.iter().any(|name| name == global)
    }
}

fn collect_globals(expr: &mut Expr, names: &mut Vec<String>) {
    match &expr.kind {
        Kind::Global(name) if !names.contains(name) => names.push(name.clone()),
        _ => expr.children().into_iter().for_each(|child| collect_globals(child, names)),
    }
}

/// Such as `list(google.protobuf.Duration)`, where the checker's messages say `list(duration)`.
fn full_name(ty: &Type) -> String {
    let parameters: Vec<_> = ty.parameters().map(full_name).collect();
    match parameters[..] {
        [] => ty.name().to_owned(),
        _ => format!("{}({})", ty.name(), parameters.join(", ")),
    }
}
