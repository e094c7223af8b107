//! The options of a request, checked as the real server checks them.

use rollcall_api::{FieldValidation, Fields, RequestContext, WriteOptions};
use rollcall_objects::DeleteOptions;
use rollcall_objects::status::{StatusCause, StatusError};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::query::Query;
use crate::response::Result;

const MAX_MANAGER_BYTES: usize = 128;

/// What a request says of how to carry out a write.
#[derive(Clone)]
pub(crate) struct RequestOptions<'a> {
    pub(crate) dry_run: bool,
    pub(crate) field_validation: FieldValidation,
    pub(crate) field_manager: Option<&'a str>,
    /// The options as the client gave them, for webhooks and policies.
    pub(crate) given: Value,
}

impl<'a> RequestOptions<'a> {
    /// `kind` is what errors call them, such as `CreateOptions`.
    pub(crate) fn read(kind: &str, query: &'a Query, user_agent: &'a str) -> Result<Self> {
        let dry_run = read_dry_run(
            kind,
            &Value::from_iter(Some(query.text("dryRun")).filter(|text| !text.is_empty())),
        )?;
        let field_validation = match query.text("fieldValidation") {
            "" | "Warn" => FieldValidation::Warn,
            "Ignore" => FieldValidation::Ignore,
            "Strict" => FieldValidation::Strict,
            other => {
                return Err(unsupported(
                    kind,
                    "fieldValidation",
                    &json!(other),
                    &["", "Ignore", "Strict", "Warn"],
                ));
            }
        };
        if query.text("fieldManager").len() > MAX_MANAGER_BYTES {
            let message = format!("Too long: may not be more than {MAX_MANAGER_BYTES} bytes");
            return Err(invalid(kind, "FieldValueTooLong", "fieldManager", message));
        }
        let manager =
            [query.text("fieldManager"), user_agent].into_iter().find(|name| !name.is_empty());
        let given = ["fieldManager", "fieldValidation"].map(|name| (name, query.text(name)));
        let given = given.into_iter().filter(|(_, text)| !text.is_empty()).collect();
        Ok(Self { dry_run, field_validation, field_manager: manager.or(Some("unknown")), given })
    }

    /// Adds the options of a deletion, which are its body or a field of an Eviction.
    pub(crate) fn for_deletion(mut self, mut given: Value) -> Result<(DeleteOptions, Self)> {
        const KIND: &str = "DeleteOptions";
        self.given = given
            .entries()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name, value.clone()))
            .collect();
        self.dry_run |= read_dry_run(KIND, &given["dryRun"])?;
        let policy = &given["propagationPolicy"];
        if !policy.is_null() && !given["orphanDependents"].is_null() {
            let message = format!(
                "Invalid value: {policy}: orphanDependents and deletionPropagation cannot be both set"
            );
            return Err(invalid(KIND, "FieldValueInvalid", "propagationPolicy", message));
        }
        if !policy.is_null() && !matches!(policy.text(), "Foreground" | "Background" | "Orphan") {
            return Err(unsupported(
                KIND,
                "propagationPolicy",
                policy,
                &["Foreground", "Background", "Orphan", "nil"],
            ));
        }
        if let Some(grace) = given.get_mut("gracePeriodSeconds").filter(|grace| grace.int() != 0) {
            *grace = grace.int().clamp(1, u32::MAX.into()).into();
        }
        let undecodable = |cause| StatusError::bad_request(format!("{KIND} is invalid: {cause}"));
        Ok((DeleteOptions::deserialize(given).map_err(undecodable)?, self))
    }

    pub(crate) fn with(&self, context: &'a RequestContext) -> WriteOptions<'a> {
        let Self { dry_run, field_validation, field_manager, .. } = *self;
        WriteOptions { dry_run, field_validation, field_manager, context: Some(context) }
    }
}

/// Refuses options of a list or a watch that do not go together.
pub(crate) fn check_list_options(query: &Query) -> Result<()> {
    const MATCH: &str = "resourceVersionMatch";
    let (version, matching) = (query.text("resourceVersion"), query.text(MATCH));
    let (is_watch, names_initial_events) =
        (query.flag("watch"), !query.text("sendInitialEvents").is_empty());
    let (field, cause) = match matching {
        _ if !is_watch && names_initial_events => {
            ("sendInitialEvents", "sendInitialEvents is forbidden for list")
        }
        _ if names_initial_events && matching != "NotOlderThan" => {
            (MATCH, "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan")
        }
        "" => return Ok(()),
        _ if is_watch && !names_initial_events => (
            MATCH,
            "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided",
        ),
        _ if !query.text("continue").is_empty() => {
            (MATCH, "resourceVersionMatch is forbidden when continue is provided")
        }
        _ if !is_watch && version.is_empty() => {
            (MATCH, "resourceVersionMatch is forbidden unless resourceVersion is provided")
        }
        "Exact" if version == "0" => {
            (MATCH, "resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"")
        }
        "Exact" | "NotOlderThan" => return Ok(()),
        other => {
            return Err(unsupported(
                "ListOptions",
                MATCH,
                &json!(other),
                &["Exact", "NotOlderThan", ""],
            ));
        }
    };
    Err(forbidden("ListOptions", field, cause))
}

pub(crate) fn forbidden(kind: &str, field: &str, cause: &str) -> StatusError {
    invalid(kind, "FieldValueForbidden", field, format!("Forbidden: {cause}"))
}

fn read_dry_run(kind: &str, stages: &Value) -> Result<bool> {
    if stages.items().iter().any(|stage| stage != "All") {
        return Err(unsupported(kind, "dryRun", stages, &["All"]));
    }
    Ok(!stages.items().is_empty())
}

fn unsupported(kind: &str, field: &str, value: &Value, choices: &[&str]) -> StatusError {
    let choices: Vec<_> = choices.iter().map(|choice| format!("{choice:?}")).collect();
    invalid(
        kind,
        "FieldValueNotSupported",
        field,
        format!("Unsupported value: {value}: supported values: {}", choices.join(", ")),
    )
}

fn invalid(kind: &str, reason: &str, field: &str, message: String) -> StatusError {
    StatusError::invalid_as(
        "meta.k8s.io",
        kind,
        "",
        vec![StatusCause { reason: reason.into(), message, field: field.into() }],
    )
}
