//! The `authorizer` of CEL expressions.

use rollcall_cel::admission::{AccessCheck, AccessTarget, Authorizer, Decision};
use rollcall_objects::rbac::{Access, service_account_groups, service_account_username};

use crate::attributes::Attributes;
use crate::{UserInfo, authz};

impl Authorizer for Attributes<'_> {
    fn authorize(&self, AccessCheck { service_account, verb, target }: &AccessCheck) -> Decision {
        let account = service_account.as_ref().map(|(namespace, name)| UserInfo {
            username: service_account_username(namespace, name),
            groups: service_account_groups(namespace).into(),
            ..UserInfo::default()
        });
        let access = match target {
            AccessTarget::Path(path) => Access { verb, path: Some(path), ..Access::default() },
            AccessTarget::Resource(target) => Access {
                verb,
                path: None,
                group: &target.group,
                resource: &target.resource,
                subresource: &target.subresource,
                namespace: &target.namespace,
                name: &target.name,
            },
        };
        let user = account.as_ref().unwrap_or_else(|| self.user());
        let authz::Decision { is_allowed, reason } = authz::authorize(self.state, user, &access);
        Decision { allowed: is_allowed, reason, error: None }
    }
}
