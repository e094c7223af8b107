//! What a ServiceAccount's token says, and whether that still holds.

use std::time::Duration;

use rollcall_api::authz::quoted;
use rollcall_api::{Api, UserInfo};
use rollcall_objects::rbac::{service_account_groups, service_account_username};
use rollcall_objects::{Key, Kind, Time};
use serde::{Deserialize, Serialize};

use super::{Authenticated, intersection, with_implied_group};

/// The key in a user's `extra` that tells one credential from another.
pub(super) const CREDENTIAL_ID: &str = "authentication.kubernetes.io/credential-id";
/// A token outlasts its expiry, and the deletion time of its objects, by this much.
const LEEWAY: Duration = Duration::from_secs(60);
const INVALIDATED: &str = "service account token has been invalidated";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Claims {
    pub(super) iss: String,
    aud: Audiences,
    nbf: Option<i64>,
    exp: Option<i64>,
    jti: Option<String>,
    #[serde(rename = "kubernetes.io")]
    bound: BoundObjects,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Audiences {
    One(String),
    Many(Vec<String>),
}

impl Default for Audiences {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

/// The objects with which a token dies. Beside a pod, the node is only for information.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BoundObjects {
    pub(crate) namespace: String,
    pub(crate) serviceaccount: ObjectReference,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pod: Option<ObjectReference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) secret: Option<ObjectReference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) node: Option<ObjectReference>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ObjectReference {
    pub(crate) name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) uid: String,
}

#[derive(Deserialize)]
struct Deletable {
    metadata: Deletion,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Deletion {
    deletion_timestamp: Option<Time>,
}

impl Claims {
    /// A token that names no audience is for the server's `own`.
    pub(super) fn authenticate(
        self,
        wanted: &[String],
        own: &[String],
        api: &Api,
        now: Time,
    ) -> Result<Authenticated, String> {
        let meant_for = match &self.aud {
            Audiences::One(audience) => std::slice::from_ref(audience),
            Audiences::Many(audiences) if audiences.is_empty() => own,
            Audiences::Many(audiences) => audiences,
        };
        let audiences = intersection(meant_for, wanted);
        if audiences.is_empty() {
            let (meant_for, wanted) = (quoted(meant_for), quoted(wanted));
            return Err(format!(
                "token audiences {meant_for} is invalid for the target audiences {wanted}"
            ));
        }
        let time = |seconds: i64| Time::from_unix_ms(seconds.saturating_mul(1000));
        if self.nbf.is_some_and(|start| time(start).since(now) > LEEWAY) {
            return Err("service account token is not valid yet".to_owned());
        }
        if self.exp.is_some_and(|expiry| now.since(time(expiry)) > LEEWAY) {
            return Err("service account token has expired".to_owned());
        }
        self.bound.check(api, now)?;
        Ok(Authenticated { user: with_implied_group(self.user()), audiences })
    }

    fn user(self) -> UserInfo {
        let BoundObjects { namespace, serviceaccount, pod, node, .. } = self.bound;
        let described = [("pod", pod), ("node", node)].into_iter().flat_map(|(noun, object)| {
            let ObjectReference { name, uid } = object.unwrap_or_default();
            [("name", name), ("uid", uid)].map(|(field, value)| {
                (format!("authentication.kubernetes.io/{noun}-{field}"), value)
            })
        });
        let id = self.jti.map(|id| (CREDENTIAL_ID.to_owned(), format!("JTI={id}")));
        let extra = described.filter(|(_, value)| !value.is_empty()).chain(id);
        UserInfo {
            username: service_account_username(&namespace, &serviceaccount.name),
            uid: serviceaccount.uid,
            groups: service_account_groups(&namespace).into(),
            extra: extra.map(|(key, value)| (key, vec![value])).collect(),
        }
    }
}

impl BoundObjects {
    fn check(&self, api: &Api, now: Time) -> Result<(), String> {
        let look_up = |kind: Kind, name: &str| {
            let key = Key::new(if kind.is_namespaced() { &*self.namespace } else { "" }, name);
            let object = api.get(kind, &key)?;
            let is_deleted = match object.json.parse::<Deletable>() {
                Ok(Deletable { metadata }) => {
                    metadata.deletion_timestamp.is_some_and(|time| now.since(time) > LEEWAY)
                }
                Err(_) => true,
            };
            Some((object.identity().uid, is_deleted))
        };
        let ObjectReference { name, uid: claimed } = &self.serviceaccount;
        match look_up(Kind::SERVICE_ACCOUNT, name) {
            None => return Err(format!("serviceaccounts {name:?} not found")),
            Some((uid, _)) if *uid != **claimed => {
                return Err(format!(
                    "service account UID ({uid}) does not match claim ({claimed})"
                ));
            }
            Some((_, true)) => {
                return Err(format!("service account {}/{name} has been deleted", self.namespace));
            }
            Some(_) => {}
        }
        for (noun, kind, reference) in [
            ("secret", Kind::SECRET, self.secret.as_ref()),
            ("pod", Kind::POD, self.pod.as_ref()),
            ("node", Kind::NODE, self.node.as_ref().filter(|_| self.pod.is_none())),
        ] {
            let Some(ObjectReference { name, uid: claimed }) = reference else { continue };
            match look_up(kind, name) {
                Some((uid, _)) if *uid != **claimed => {
                    return Err(format!(
                        "{noun} UID ({uid}) does not match service account {noun} ref claim ({claimed})"
                    ));
                }
                None | Some((_, true)) => return Err(INVALIDATED.to_owned()),
                Some(_) => {}
            }
        }
        Ok(())
    }
}
