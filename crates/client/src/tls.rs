//! The certificates that a kubeconfig names.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use rollcall_tls::{ServerVerifier, certificates};
use rustls::pki_types::CertificateDer;

use crate::reloading::{DataSource, Reloading};

/// Trusts the kubeconfig's certificate authority, and no other.
pub(crate) fn trusting(authority: DataSource) -> Result<ServerVerifier, String> {
    let parse = |[pem]: &[Vec<u8>; 1]| match certificates(pem) {
        found if found.is_empty() => {
            Err("the certificate authority holds no PEM certificate".to_owned())
        }
        found => Ok(found.into()),
    };
    let authority = Reloading::new([authority], parse, None)?;
    Ok(ServerVerifier::trusting(move || authority.current()))
}

/// Trusts this machine's authorities.
pub(crate) fn trusting_system() -> ServerVerifier {
    ServerVerifier::trusting(|| rustls_native_certs::load_native_certs().certs.into())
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
