//! The parameters of a request.

use std::collections::HashMap;
use std::str::FromStr;

use rollcall_api::{FieldValidation, RequestContext, SelectionPredicate, WriteOptions};
use rollcall_objects::ResourceVersion;
use rollcall_objects::status::StatusError;
use serde_json::Value;

use crate::api_resource::ApiResource;
use crate::response::Result;

pub(crate) struct Query(HashMap<String, String>);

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
    pub(crate) fn with(&self, context: &'a RequestContext) -> WriteOptions<'a> {
        let Self { dry_run, field_validation, field_manager, .. } = *self;
        WriteOptions { dry_run, field_validation, field_manager, context: Some(context) }
    }
}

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

    pub(crate) fn filter(
        &self,
        resource: &ApiResource,
        namespace: &str,
    ) -> Result<SelectionPredicate> {
        let (labels, fields) = (self.text("labelSelector"), self.text("fieldSelector"));
        match &resource.custom {
            Some(custom) => SelectionPredicate::of_custom(custom, namespace, labels, fields),
            None => SelectionPredicate::new(resource.kind, namespace, labels, fields),
        }
    }

    pub(crate) fn options(&self) -> Result<RequestOptions<'static>> {
        let dry_run = self.choice("dryRun", &["All"])? == "All";
        let field_validation =
            match self.choice("fieldValidation", &["Ignore", "Strict", "Warn"])? {
                "Ignore" => FieldValidation::Ignore,
                "Strict" => FieldValidation::Strict,
                _ => FieldValidation::Warn,
            };
        let given = ["fieldManager", "fieldValidation"].map(|name| (name, self.text(name)));
        let given = given.into_iter().filter(|(_, text)| !text.is_empty()).collect();
        Ok(RequestOptions { dry_run, field_validation, field_manager: None, given })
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
