//! The `pod-security.kubernetes.io` labels of a namespace.

use std::fmt;

use rollcall_objects::Labels;
use rollcall_objects::status::StatusCause;

const PREFIX: &str = "pod-security.kubernetes.io/";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    #[default]
    Privileged,
    Baseline,
    Restricted,
}

impl Level {
    const ALL: [Self; 3] = [Self::Privileged, Self::Baseline, Self::Restricted];

    fn name(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}

/// A level, as one version of Kubernetes defined it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Standard {
    pub(super) level: Level,
    /// None for the latest.
    pub(super) minor: Option<u64>,
}

impl Standard {
    /// Whether it has the rules that came with Kubernetes 1.`minor`.
    pub(super) fn is_since(self, minor: u64) -> bool {
        self.minor.is_none_or(|own| own >= minor)
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.minor {
            None => write!(f, "{}:latest", self.level.name()),
            Some(minor) => write!(f, "{}:v1.{minor}", self.level.name()),
        }
    }
}

/// What a namespace asks for. There is no audit log, so the labels of `audit` are only checked.
#[derive(Default)]
pub(super) struct NamespacePolicy {
    pub(super) enforce: Standard,
    pub(super) warn: Standard,
    /// What is wrong with its labels.
    pub(super) errors: Vec<StatusCause>,
}

impl NamespacePolicy {
    pub(super) fn read(labels: &Labels) -> Self {
        let mut policy = Self::default();
        if !labels.iter().any(|(key, _)| key.starts_with(PREFIX)) {
            return policy;
        }
        let label = |name: &str| labels.get(&format!("{PREFIX}{name}")).map(|value| &**value);
        let level = |name| label(name).map(parse_level);
        let minor = |name| label(name).map(|value| parse_version(value).unwrap_or_default());
        for mode in ["enforce", "audit", "warn"] {
            let version = format!("{mode}-version");
            policy.errors.extend(label(mode).and_then(|value| error(mode, value, parse_level)));
            policy
                .errors
                .extend(label(&version).and_then(|value| error(&version, value, parse_version)));
        }
        // A level that makes no sense refuses the most, and warns the least.
        if let Some(enforced) = level("enforce") {
            policy.enforce.level = enforced.unwrap_or(Level::Restricted);
        }
        policy.enforce.minor = minor("enforce-version").flatten();
        match level("warn") {
            Some(warned) => policy.warn.level = warned.unwrap_or_default(),
            // So the author of a workload is told that its pods will be refused.
            None if matches!(level("enforce"), Some(Ok(_))) => policy.warn = policy.enforce,
            None => {}
        }
        policy.warn.minor = minor("warn-version").unwrap_or(policy.warn.minor);
        policy
    }
}

type Parsed<T> = Result<T, &'static str>;

fn parse_level(text: &str) -> Parsed<Level> {
    let level = Level::ALL.into_iter().find(|level| level.name() == text);
    level.ok_or("must be one of privileged, baseline, restricted")
}

fn parse_version(text: &str) -> Parsed<Option<u64>> {
    let minor = text.strip_prefix("v1.").and_then(|minor| minor.parse::<u64>().ok());
    let minor = minor.filter(|minor| format!("v1.{minor}") == text);
    if minor.is_some() || text == "latest" {
        Ok(minor)
    } else {
        Err(r#"must be "latest" or "v1.x""#)
    }
}

fn error<T>(name: &str, value: &str, parse: fn(&str) -> Parsed<T>) -> Option<StatusCause> {
    Some(StatusCause {
        message: format!("Invalid value: {value:?}: {}", parse(value).err()?),
        reason: "FieldValueInvalid".into(),
        field: format!("metadata.labels[{PREFIX}{name}]"),
    })
}
