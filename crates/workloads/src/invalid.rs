//! Objects that the server accepted and that cannot be run.

use rollcall_engine::Event;
use rollcall_objects::pod::PodTemplate;
use rollcall_objects::{InvalidPercent, LabelSelector, Text};

use crate::Waiting;
use crate::waiting::Decision;

/// Why a workload is left exactly as it is.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each has its message")]
pub enum Invalid {
    #[error("spec.selector is empty, and would take every pod in the namespace")]
    EmptySelector,
    #[error("spec.selector does not select the labels of spec.template")]
    SelectorMissesTemplate,
    #[error(
        "spec.selector depends on the label {0}, which the controller sets; remove it from the selector"
    )]
    SelectorOnHash(&'static str),
    #[error("the update strategy {0:?} is unknown to this version of rollcall")]
    Strategy(Text),
    #[error("the completionMode {0:?} is unknown to this version of rollcall")]
    CompletionMode(Text),
    #[error("rollingUpdate: {0}")]
    Limit(#[from] InvalidPercent),
    #[error("spec.template: {0}")]
    PodTemplate(#[from] serde_json::Error),
}

impl Invalid {
    /// Without this check, a workload could release or create pods for ever.
    pub(crate) fn check_selector(
        selector: &LabelSelector,
        template: &PodTemplate,
    ) -> Result<(), Self> {
        if selector.is_empty() {
            Err(Self::EmptySelector)
        } else {
            Self::check_match(selector, template)
        }
    }

    /// Like [`Self::check_selector`], for a kind that the server lets select every pod.
    pub(crate) fn check_match(
        selector: &LabelSelector,
        template: &PodTemplate,
    ) -> Result<(), Self> {
        if selector.matches(template.labels()) { Ok(()) } else { Err(Self::SelectorMissesTemplate) }
    }

    /// Without this check, whatever is made for the template would at once be released.
    pub(crate) fn check_hash(
        selector: &LabelSelector,
        template: &PodTemplate,
        label: &'static str,
        hash: &str,
    ) -> Result<(), Self> {
        let is_selected = selector.matches(&template.labels().with(label, hash));
        if is_selected { Ok(()) } else { Err(Self::SelectorOnHash(label)) }
    }

    /// The decision to say so, and to do nothing else.
    pub(crate) fn into_decision(self) -> Decision {
        let reason =
            if matches!(self, Self::EmptySelector) { "SelectingAll" } else { "InvalidSpec" };
        Decision {
            warning: Some(Event::warning(reason, format!("Left as it is: {self}"))),
            waiting: Some(Waiting::Invalid(self.to_string())),
            ..Decision::default()
        }
    }
}
