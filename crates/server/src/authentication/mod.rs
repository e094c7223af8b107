//! Finds out who sends a request: by a client certificate, or else by a bearer token.

mod claims;
mod client_certificate;
pub(crate) mod impersonation;
mod jwt;
mod service_account;
mod static_tokens;

use std::collections::HashSet;
use std::sync::Arc;

use ring::rand::{SecureRandom, SystemRandom};
use rollcall_api::UserInfo;
use rollcall_objects::status::StatusError;
use rollcall_tls::ClientVerifier;

pub(crate) use self::claims::{BoundObjects, ObjectReference};
pub(crate) use self::client_certificate::CertifiedUser;
pub use self::jwt::TokenKeys;
pub use self::service_account::TokenIssuer;
pub use self::static_tokens::StaticTokens;
use crate::live::LiveWorld;
use crate::response::Result;

const ANONYMOUS: &str = "system:anonymous";
const AUTHENTICATED: &str = "system:authenticated";
const UNAUTHENTICATED: &str = "system:unauthenticated";

/// The credentials that a server accepts.
pub struct Authenticator {
    /// The authorities of client certificates.
    pub client_authorities: Option<Arc<ClientVerifier>>,
    /// Tokens that never expire.
    pub tokens: StaticTokens,
    /// Issues and checks the tokens of ServiceAccounts.
    pub service_accounts: TokenIssuer,
    /// What becomes of a request with no credentials.
    pub anonymous: Anonymous,
}

/// Which requests without credentials are those of `system:anonymous`. The others get a 401.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anonymous {
    /// All of them.
    Everywhere,
    /// Those for `/healthz`, `/livez`, `/readyz` and `/version`, even with bad credentials.
    OnPublicPaths,
    /// None.
    Nowhere,
}

/// A token that is good.
pub(crate) struct Authenticated {
    pub(crate) user: Arc<UserInfo>,
    /// Those of the audiences asked for that it is meant for.
    pub(crate) audiences: Vec<String>,
}

/// What a request presents.
pub(crate) struct Presented<'a> {
    pub(crate) certificate: Option<&'a CertifiedUser>,
    /// The `Authorization` header.
    pub(crate) authorization: &'a str,
    pub(crate) path: &'a str,
}

impl Authenticator {
    pub(crate) async fn authenticate(
        &self,
        Presented { certificate, authorization, path }: Presented<'_>,
        live: &LiveWorld,
    ) -> Result<Arc<UserInfo>> {
        if let Some(user) = certificate.and_then(|certificate| certificate.at(live.now())) {
            return Ok(user);
        }
        let mut words = authorization.trim().split(' ');
        let token =
            words.next().filter(|scheme| scheme.eq_ignore_ascii_case("bearer")).and(words.next());
        let token = token.filter(|token| !token.is_empty());
        if let Some(token) = token {
            match self.authenticate_token(token, &[], live).await {
                Ok(Authenticated { user, .. }) => return Ok(user),
                Err(cause) => tracing::debug!("a token was refused: {cause}"),
            }
        }
        let is_anonymous = match self.anonymous {
            Anonymous::Everywhere => certificate.is_none() && token.is_none(),
            Anonymous::OnPublicPaths => {
                matches!(path, "/healthz" | "/livez" | "/readyz" | "/version" | "/version/")
            }
            Anonymous::Nowhere => false,
        };
        if !is_anonymous {
            return Err(StatusError::new(401, "Unauthorized", "Unauthorized"));
        }
        Ok(with_implied_group(UserInfo { username: ANONYMOUS.to_owned(), ..UserInfo::default() }))
    }

    /// Checks a token for some audiences, or with none for the server's own.
    pub(crate) async fn authenticate_token(
        &self,
        token: &str,
        audiences: &[String],
        live: &LiveWorld,
    ) -> Result<Authenticated, String> {
        const INVALID: &str = "invalid bearer token";
        let own = &self.service_accounts.audiences;
        let wanted = if audiences.is_empty() { own } else { audiences };
        let audiences = intersection(own, wanted);
        if let Some(user) = self.tokens.user_of(token).filter(|_| !audiences.is_empty()) {
            return Ok(Authenticated { user, audiences });
        }
        let now = live.now();
        let Some(claims) = self.service_accounts.verify(token) else {
            return Err(INVALID.to_owned());
        };
        let verdict = live.read(|api| claims?.authenticate(wanted, own, api, now)).await;
        verdict.map_err(|cause| format!("[{INVALID}, {cause}]"))
    }
}

/// Every user is in `system:authenticated` or in `system:unauthenticated`.
fn with_implied_group(mut user: UserInfo) -> Arc<UserInfo> {
    let implied = if user.username == ANONYMOUS { UNAUTHENTICATED } else { AUTHENTICATED };
    if !user.is_in(implied) && !user.is_in(UNAUTHENTICATED) {
        user.groups.push(implied.to_owned());
    }
    Arc::new(user)
}

fn intersection(audiences: &[String], wanted: &[String]) -> Vec<String> {
    let wanted: HashSet<_> = wanted.iter().collect();
    audiences.iter().filter(|audience| wanted.contains(audience)).cloned().collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |text, byte| format!("{text}{byte:02x}"))
}

/// Bytes that nobody can guess.
fn random_bytes<const N: usize>() -> Result<[u8; N], String> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).or(Err("the system has no source of random numbers"))?;
    Ok(bytes)
}
