//! How a server proves who it is, and whom it believes.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use tokio_rustls::rustls::ServerConfig;

use crate::Authenticator;

/// A certificate to serve, in PEM.
pub struct ServingCertificate {
    /// The certificate, and those that vouch for it.
    pub chain: String,
    /// Its private key.
    pub key: String,
}

impl ServingCertificate {
    /// A new one for loopback, and the certificate of its new authority.
    pub fn generate() -> Result<(Self, String), rcgen::Error> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "rollcall sandbox authority");
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let (authority_key, key) = (KeyPair::generate()?, KeyPair::generate()?);
        let root = authority.self_signed(&authority_key)?.pem();

        let mut server =
            CertificateParams::new(["127.0.0.1", "::1", "localhost"].map(String::from))?;
        server.distinguished_name.push(DnType::CommonName, "rollcall sandbox");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        server.use_authority_key_identifier_extension = true;
        let chain = server.signed_by(&key, &Issuer::new(authority, authority_key))?.pem();
        Ok((Self { chain, key: key.serialize_pem() }, root))
    }
}

/// A server's TLS, and its users.
pub struct Credentials {
    pub(crate) tls: Arc<ServerConfig>,
    pub(crate) authenticator: Authenticator,
}

impl Credentials {
    /// Without `offers_http2`, clients must use HTTP/1.1.
    pub fn new(
        ServingCertificate { chain, key }: &ServingCertificate,
        authenticator: Authenticator,
        offers_http2: bool,
    ) -> Result<Self, String> {
        let certificate = rollcall_tls::certified_key("serving", chain.as_bytes(), key.as_bytes())?;
        let mut tls =
            rollcall_tls::server_config(certificate, authenticator.client_authorities.clone())
                .map_err(|cause| cause.to_string())?;
        tls.alpn_protocols.extend(offers_http2.then(|| b"h2".to_vec()));
        tls.alpn_protocols.extend([b"http/1.1".to_vec(), b"http/1.0".to_vec()]);
        Ok(Self { tls: Arc::new(tls), authenticator })
    }
}
