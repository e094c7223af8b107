//! TLS that accepts the certificates and keys that Go's does, and so kubectl's and kube-apiserver's.
//!
//! It is rustls with ring. The keys and signatures that ring lacks go to RustCrypto's crates.

mod certificate;
mod client_verifier;
mod keys;
mod server_verifier;
mod signatures;

use std::sync::Arc;

use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

pub use self::client_verifier::ClientVerifier;
pub use self::keys::signing_key;
pub use self::server_verifier::ServerVerifier;
pub use self::signatures::verify_signature;

/// For a client, with or without a certificate of its own.
pub fn client_config(
    verifier: Arc<ServerVerifier>,
    certificate: Option<Arc<CertifiedKey>>,
) -> Result<ClientConfig, rustls::Error> {
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    let mut config = match certificate.map(SingleCertAndKey::from) {
        Some(certificate) => builder.with_client_cert_resolver(Arc::new(certificate)),
        None => builder.with_no_client_auth(),
    };
    // A resumed session would skip the check against an authority that has been replaced.
    config.resumption = Resumption::disabled();
    Ok(config)
}

/// For a server. With a verifier, it asks clients for a certificate.
pub fn server_config(
    certificate: Arc<CertifiedKey>,
    verifier: Option<Arc<ClientVerifier>>,
) -> Result<ServerConfig, rustls::Error> {
    let builder =
        ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let builder = match verifier {
        Some(verifier) => builder.with_client_cert_verifier(verifier),
        None => builder.with_no_client_auth(),
    };
    Ok(builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(certificate))))
}

/// Pairs a PEM chain with its PEM key. It is for the peer to judge the chain. Errors call them the
/// certificate and the key of `whose`, such as `client`.
pub fn certified_key(whose: &str, chain: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>, String> {
    let chain = certificates(chain);
    let leaf = chain.first().ok_or(format!("the {whose} certificate holds no PEM certificate"))?;
    let key = PrivateKeyDer::from_pem_slice(key)
        .map_err(|_| format!("the {whose} key holds no PEM private key, or an encrypted one"))?;
    let key = signing_key(&key).ok_or(format!(
        "the {whose} key is not RSA of 1024 to 8192 bits, Ed25519, or ECDSA on P-256, P-384 or P-521"
    ))?;
    // Only as a trust anchor does rustls read an X.509 v1 certificate.
    let mut parsed = RootCertStore::empty();
    parsed.add(leaf.clone()).map_err(|cause| format!("the {whose} certificate: {cause}"))?;
    let fits = |public_key: &[u8]| {
        parsed.roots.iter().all(|leaf| public_key.ends_with(&leaf.subject_public_key_info))
    };
    if key.public_key().is_some_and(|public_key| !fits(&public_key)) {
        return Err(format!("the {whose} key does not belong to the {whose} certificate"));
    }
    Ok(Arc::new(CertifiedKey::new(chain, key)))
}

/// The certificates in a PEM bundle. Like Go, it passes over whatever else the text holds.
pub fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

fn provider() -> Arc<CryptoProvider> {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, on which no Kubernetes program insists"
    )]
    Arc::new(rustls::crypto::ring::default_provider())
}
