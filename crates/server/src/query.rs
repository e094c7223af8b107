//! The parameters of a request.

use std::collections::HashMap;
use std::str::FromStr;

use rollcall_api::{SelectionPredicate, WriteOptions};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, ResourceVersion};

use crate::response::Result;

pub(crate) struct Query(HashMap<String, String>);

impl Query {
    pub(crate) fn parse(query: &str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).into_owned().collect())
    }

    /// Empty if it is absent.
    pub(crate) fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |value| value)
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub(crate) fn number<N: FromStr>(&self, name: &str) -> Result<Option<N>> {
        let text = Some(self.text(name)).filter(|text| !text.is_empty());
        let invalid = |text| {
            StatusError::bad_request(format!("{name}={text:?} is not a whole number of 0 or more"))
        };
        text.map(|text| text.parse().map_err(|_| invalid(text))).transpose()
    }

    /// None if any version will do.
    pub(crate) fn version(&self) -> Result<Option<ResourceVersion>> {
        Ok(self.number("resourceVersion")?.filter(|number| *number > 0).map(ResourceVersion))
    }

    pub(crate) fn filter(&self, kind: Kind, namespace: &str) -> Result<SelectionPredicate> {
        SelectionPredicate::new(
            kind,
            namespace,
            self.text("labelSelector"),
            self.text("fieldSelector"),
        )
    }

    pub(crate) fn options(&self) -> Result<WriteOptions<'static>> {
        let dry_run = self.choice("dryRun", &["All"])? == "All";
        let strict = self.choice("fieldValidation", &["Ignore", "Strict", "Warn"])? == "Strict";
        Ok(WriteOptions { dry_run, strict, field_manager: None })
    }

    fn choice(&self, name: &str, choices: &[&str]) -> Result<&str> {
        match self.text(name) {
            value if value.is_empty() || choices.contains(&value) => Ok(value),
            value => Err(StatusError::new(
                422,
                "Invalid",
                format!("{name}: Unsupported value: {value:?}: supported values: {choices:?}"),
            )),
        }
    }
}
