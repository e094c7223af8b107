//! A kind that clients can ask for, built in or custom.

use std::sync::Arc;

use rollcall_api::{Api, CustomKind};
use rollcall_objects::Kind;
use rollcall_objects::schema::Schema;

pub(crate) const CUSTOM_VERBS: [&str; 8] =
    ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];

#[derive(Clone)]
pub(crate) struct ApiResource {
    pub(crate) kind: Kind,
    pub(crate) verbs: &'static [&'static str],
    pub(crate) custom: Option<Arc<CustomKind>>,
}

/// The versions of custom kinds that are served, each group's preferred one first.
pub(crate) fn custom_kinds(api: &Api) -> Vec<Arc<CustomKind>> {
    let mut all: Vec<_> = api.custom_kinds().filter(|it| it.is_served).cloned().collect();
    all.sort_by_key(|it| it.kind.group());
    all
}

impl ApiResource {
    pub(crate) fn built_in(api_version: &str, plural: &str) -> Option<Self> {
        let resource =
            Schema::get().resource(api_version, plural).filter(|_| !plural.contains('/'))?;
        Some(Self { kind: resource.as_kind(), verbs: &resource.verbs, custom: None })
    }

    pub(crate) fn custom(api: &Api, api_version: &str, plural: &str) -> Option<Self> {
        let is_named = |kind: Kind| kind.plural() == plural && kind.api_version() == api_version;
        let custom = api.custom_kinds().find(|it| it.is_served && is_named(it.kind))?;
        Some(Self { kind: custom.kind, verbs: &CUSTOM_VERBS, custom: Some(Arc::clone(custom)) })
    }

    /// Whether it is a custom kind whose definition has since changed or gone.
    pub(crate) fn is_outdated(&self, api: &Api) -> bool {
        self.custom
            .as_ref()
            .is_some_and(|own| !api.custom_kinds().any(|current| Arc::ptr_eq(own, current)))
    }

    pub(crate) fn has_subresource(&self, name: &str) -> bool {
        match &self.custom {
            Some(custom) => {
                name == "status" && custom.has_status || name == "scale" && custom.scale.is_object()
            }
            None => Schema::get()
                .resource(self.kind.api_version(), &format!("{}/{name}", self.kind.plural()))
                .is_some(),
        }
    }
}
