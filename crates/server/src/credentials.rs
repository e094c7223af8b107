//! A certificate and a token that last as long as the process.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use tokio_rustls::rustls;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

/// The server's TLS certificate, and the token of its one user.
pub struct Credentials {
    /// The PEM certificate that clients must trust.
    pub authority: String,
    /// The bearer token that they must send.
    pub token: String,
    pub(crate) tls: Arc<ServerConfig>,
}

/// Why credentials could not be generated.
#[derive(Debug, thiserror::Error)]
pub enum CredentialsError {
    /// The operating system gives no randomness.
    #[error("the system has no source of random numbers")]
    Randomness,
    /// A certificate cannot be made.
    #[error(transparent)]
    Certificate(#[from] rcgen::Error),
    /// TLS does not accept it.
    #[error(transparent)]
    Tls(#[from] rustls::Error),
}

impl Credentials {
    /// New ones, for 127.0.0.1.
    pub fn generate() -> Result<Self, CredentialsError> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "rollcall sandbox authority");
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let (authority_key, key) = (KeyPair::generate()?, KeyPair::generate()?);
        let pem = authority.self_signed(&authority_key)?.pem();

        let mut server = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
        server.distinguished_name.push(DnType::CommonName, "rollcall sandbox");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        server.use_authority_key_identifier_extension = true;
        let certificate = server.signed_by(&key, &Issuer::new(authority, authority_key))?;
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, which loopback can do without"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.into()],
                PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
            )?;

        let random = ring::rand::generate::<[u8; 32]>(&SystemRandom::new())
            .or(Err(CredentialsError::Randomness))?;
        let token = random
            .expose()
            .iter()
            .fold("rollcall-".to_owned(), |text, byte| format!("{text}{byte:02x}"));
        Ok(Self { authority: pem, token, tls: Arc::new(tls) })
    }

    /// Compares digests, so that the time taken says nothing of the token.
    pub(crate) fn authenticate(&self, authorization: &str) -> bool {
        let (scheme, token) = authorization.split_once(' ').unwrap_or_default();
        let [given, own] = [token, &self.token].map(|it| digest(&SHA256, it.as_bytes()));
        scheme.eq_ignore_ascii_case("bearer") && given.as_ref() == own.as_ref()
    }
}
