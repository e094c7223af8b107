//! The parameters of a request.

use std::collections::HashMap;
use std::str::FromStr;
use std::time::Duration;

use rollcall_api::SelectionPredicate;
use rollcall_objects::status::StatusError;
use rollcall_objects::{ResourceVersion, parse_duration};

use crate::api_resource::ApiResource;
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

    /// How long the client gives a request.
    pub(crate) fn timeout(&self) -> Option<Duration> {
        let nanos = u64::try_from(parse_duration(self.text("timeout"))?).ok()?;
        (nanos > 0).then(|| Duration::from_nanos(nanos))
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
        let custom_fields =
            resource.custom.as_ref().map_or(&[][..], |custom| &custom.selectable_fields);
        SelectionPredicate::new(resource.kind, custom_fields, namespace, labels, fields)
    }
}
