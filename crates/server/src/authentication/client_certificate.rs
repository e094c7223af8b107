//! The user that a client certificate names.

use std::collections::BTreeMap;
use std::sync::Arc;

use ring::digest::{SHA256, digest};
use rollcall_api::UserInfo;
use rollcall_objects::Time;
use rollcall_tls::ClientVerifier;
use tokio_rustls::rustls::pki_types::{CertificateDer, UnixTime};
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::rfc4519::{COMMON_NAME, ORGANIZATION_NAME};

use super::claims::CREDENTIAL_ID;
use super::{hex, with_implied_group};

/// The attribute in which Kubernetes looks for a user's UID.
const UID: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.57683.2");

/// What became of a connection's certificate.
pub(crate) enum CertifiedUser {
    /// A connection may outlast its certificate.
    Until(Time, Arc<UserInfo>),
    Refused,
}

impl CertifiedUser {
    /// The common name is the user's, and the organizations are the groups.
    pub(crate) fn of(chain: &[CertificateDer<'_>], verifier: &ClientVerifier) -> Self {
        let Some((certificate, der)) = verifier.verify(chain, UnixTime::now()).zip(chain.first())
        else {
            return Self::Refused;
        };
        let fields = certificate.tbs_certificate();
        let values = |oid| {
            let attributes = fields.subject().iter().filter(move |attribute| attribute.oid == oid);
            attributes
                .map(|attribute| String::from_utf8_lossy(attribute.value.value()).into_owned())
        };
        let Some(username) = values(COMMON_NAME).last().filter(|name| !name.is_empty()) else {
            return Self::Refused;
        };
        let id = format!("X509SHA256={}", hex(digest(&SHA256, der).as_ref()));
        let user = UserInfo {
            username,
            uid: values(UID).next().unwrap_or_default(),
            groups: values(ORGANIZATION_NAME).collect(),
            extra: BTreeMap::from([(CREDENTIAL_ID.to_owned(), vec![id])]),
        };
        let expiry = Time::default() + fields.validity().not_after.to_unix_duration();
        Self::Until(expiry, with_implied_group(user))
    }

    pub(super) fn at(&self, now: Time) -> Option<Arc<UserInfo>> {
        match self {
            Self::Until(expiry, user) if now <= *expiry => Some(Arc::clone(user)),
            _ => None,
        }
    }
}
