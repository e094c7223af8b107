//! `networking.k8s.io`.

pub(super) mod addresses;
pub(super) mod ingress;
pub(super) mod ingress_class;
pub(super) mod network_policy;

use crate::validation::{FieldPath, format};

/// A reference to an object of any kind.
fn typed_reference(reference: &FieldPath<'_>) {
    reference.get("apiGroup").conforms_if_present(format::dns_subdomain);
    reference.get("kind").require_conforming(format::path_segment);
    reference.get("name").require_conforming(format::path_segment);
}
