//! Issues the tokens of ServiceAccounts, and publishes the keys that verify them.

use std::collections::BTreeSet;

use rollcall_api::Fields;
use rollcall_objects::Time;
use rollcall_objects::rbac::service_account_username;
use serde_json::{Value, json};

use super::claims::{BoundObjects, Claims};
use super::jwt::{TokenKeys, Unverified};
use super::{hex, random_bytes};

/// How the tokens of ServiceAccounts are made.
pub struct TokenIssuer {
    /// The names of accepted issuers. New tokens have the first.
    pub issuers: Vec<String>,
    /// A token must be meant for one of these, to be used on this server.
    pub audiences: Vec<String>,
    /// Where OpenID discovery says that the keys are.
    pub jwks_uri: String,
    /// A token that is asked to last longer gets this many seconds.
    pub max_seconds: Option<i64>,
    /// The keys.
    pub keys: TokenKeys,
}

impl TokenIssuer {
    /// The issuer for a server at this URL, whose name is also its audience.
    pub fn new(name: &str, server: &str, keys: TokenKeys) -> Self {
        Self {
            issuers: vec![name.to_owned()],
            audiences: vec![name.to_owned()],
            jwks_uri: format!("{server}/openid/v1/jwks"),
            max_seconds: None,
            keys,
        }
    }

    pub(crate) fn issue(
        &self,
        bound: &BoundObjects,
        audiences: &Value,
        now: Time,
        expiry: Time,
    ) -> Result<String, String> {
        let [now, expiry] = [now, expiry].map(|time| time.unix_ms() / 1000);
        let mut id = random_bytes::<16>()?;
        // The version and the variant of a random UUID.
        (id[6], id[8]) = (id[6] & 0x0f | 0x40, id[8] & 0x3f | 0x80);
        let id = [&id[..4], &id[4..6], &id[6..8], &id[8..10], &id[10..]].map(hex).join("-");
        self.keys.sign(&json!({
            "iss": self.issuers.first(),
            "sub": service_account_username(&bound.namespace, &bound.serviceaccount.name),
            "aud": audiences, "iat": now, "nbf": now, "exp": expiry, "jti": id,
            "kubernetes.io": bound,
        }))
    }

    /// What a token says, if its signature is good. None if it is not one of our issuers'.
    pub(super) fn verify(&self, token: &str) -> Option<Result<Claims, String>> {
        let token = Unverified::parse(token)?;
        let claims = serde_json::from_slice::<Claims>(&token.payload).ok()?;
        self.issuers.contains(&claims.iss).then(|| match self.keys.has_signed(&token) {
            true => Ok(claims),
            false => Err("invalid signature".to_owned()),
        })
    }

    /// `/.well-known/openid-configuration`.
    pub(crate) fn openid_configuration(&self) -> Value {
        let algorithms: BTreeSet<_> = self.keys.published().map(|key| key["alg"].text()).collect();
        json!({
            "issuer": self.issuers.first(),
            "jwks_uri": self.jwks_uri,
            "response_types_supported": ["id_token"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": algorithms,
        })
    }
}
