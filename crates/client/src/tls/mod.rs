//! TLS that accepts the certificates and keys that Go's does, and so kubectl's.
//!
//! It is rustls with ring. The keys and signatures that ring lacks go to RustCrypto's crates.

mod keys;
mod signatures;
mod verifier;

use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use rustls::client::Resumption;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore};

pub(crate) use self::verifier::Verifier;

pub(crate) fn client_config(
    verifier: Arc<Verifier>,
    certificate: Option<Arc<CertifiedKey>>,
) -> Result<ClientConfig, rustls::Error> {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, on which no API server insists"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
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

/// Pairs a PEM chain with its PEM key. It is for the server to judge the chain.
pub(crate) fn client_certificate(chain: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>, String> {
    let chain = certificates(chain);
    let leaf = chain.first().ok_or("the client certificate holds no PEM certificate")?;
    let key = PrivateKeyDer::from_pem_slice(key)
        .map_err(|_| "the client key holds no PEM private key, or an encrypted one")?;
    let key = keys::load(&key).ok_or(
        "the client key is not RSA of 1024 to 8192 bits, Ed25519, or ECDSA on P-256, P-384 or P-521",
    )?;
    // Only as a trust anchor does rustls read an X.509 v1 certificate.
    let mut parsed = RootCertStore::empty();
    parsed.add(leaf.clone()).map_err(|cause| format!("the client certificate: {cause}"))?;
    let fits = |public_key: &[u8]| {
        parsed.roots.iter().all(|leaf| public_key.ends_with(&leaf.subject_public_key_info))
    };
    if key.public_key().is_some_and(|public_key| !fits(&public_key)) {
        return Err("the client key does not belong to the client certificate".to_owned());
    }
    Ok(Arc::new(CertifiedKey::new(chain, key)))
}

/// A PEM bundle without the keys that it may hold, so that it can be published.
pub(crate) fn certificates_only(pem: &[u8]) -> String {
    let block = |der: &CertificateDer<'_>| {
        let lines: String =
            der.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
        format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
    };
    certificates(pem).iter().map(block).collect()
}

/// Like Go, it passes over whatever else the text holds.
fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}
