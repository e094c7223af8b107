//! Checks the server's certificate.
//!
//! Beyond what webpki accepts, Go accepts a serving certificate that is itself among the trusted
//! ones, and one that is marked as an authority, as `openssl req -x509` marks all that it makes.

use std::fmt;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc5280::ID_KP_SERVER_AUTH;

use crate::certificate::{check_dates_and_purpose, check_issuer, is_authority, may_issue};
use crate::signatures::ALGORITHMS;

type Authorities = dyn Fn() -> Arc<[CertificateDer<'static>]> + Send + Sync;

/// Decides which servers a client trusts.
pub struct ServerVerifier(Option<Box<Authorities>>);

impl ServerVerifier {
    /// Trusts the authorities that this function gives at each handshake, and no other.
    pub fn trusting(
        authorities: impl Fn() -> Arc<[CertificateDer<'static>]> + Send + Sync + 'static,
    ) -> Self {
        Self(Some(Box::new(authorities)))
    }

    /// Trusts any server, for `insecure-skip-tls-verify`.
    pub fn insecure() -> Self {
        Self(None)
    }
}

impl fmt::Debug for ServerVerifier {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ServerVerifier").finish_non_exhaustive()
    }
}

impl ServerCertVerifier for ServerVerifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(authorities) = &self.0 else { return Ok(ServerCertVerified::assertion()) };
        let trusted = authorities();
        let (parsed, mut roots) = (ParsedCertificate::try_from(leaf)?, RootCertStore::empty());
        let issuers: Vec<_> = trusted.iter().filter(|root| may_issue(root, now)).collect();
        roots.add_parsable_certificates(issuers.iter().copied().cloned());
        let is_vouched_for = |certificate: &Certificate| {
            let has_issued = |root: &&CertificateDer<'_>| check_issuer(root, certificate).is_some();
            trusted.contains(leaf) || is_authority(certificate) && issuers.iter().any(has_issued)
        };
        verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &roots,
            intermediates,
            now,
            ALGORITHMS.all,
        )
        .or_else(|refusal| match Certificate::from_der(leaf) {
            Ok(certificate) if is_vouched_for(&certificate) => {
                check_dates_and_purpose(&certificate, ID_KP_SERVER_AUTH, now).map_err(Error::from)
            }
            // webpki would blame the mark, though that is not why we refuse it.
            Ok(certificate) if is_authority(&certificate) => {
                Err(CertificateError::UnknownIssuer.into())
            }
            _ => Err(refusal),
        })?;
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.0 {
            None => Ok(HandshakeSignatureValid::assertion()),
            _ => verify_tls12_signature(message, leaf, signature, &ALGORITHMS),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.0 {
            None => Ok(HandshakeSignatureValid::assertion()),
            _ => verify_tls13_signature(message, leaf, signature, &ALGORITHMS),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        ALGORITHMS.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair, date_time_ymd};

    use super::*;

    fn trusting(root: &rcgen::Certificate) -> ServerVerifier {
        let roots: Arc<[_]> = [root.der().clone()].into();
        ServerVerifier::trusting(move || Arc::clone(&roots))
    }

    #[test]
    fn only_an_authority_that_is_in_date_vouches_for_another_certificate() {
        let authority = IsCa::Ca(BasicConstraints::Unconstrained);
        for (is_ca, last_year, is_trusted) in
            [(authority, 4000, true), (authority, 1980, false), (IsCa::ExplicitNoCa, 4000, false)]
        {
            let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
            (params.is_ca, params.not_after) = (is_ca, date_time_ymd(last_year, 1, 1));
            let root = params.self_signed(&key).unwrap();
            let leaf = CertificateParams::new(["server.test".to_owned()]).unwrap();
            let leaf = leaf.signed_by(&KeyPair::generate().unwrap(), &Issuer::new(params, key));
            let verifier = trusting(&root);
            let (leaf, name) = (leaf.unwrap(), "server.test".try_into().unwrap());
            let verdict = verifier.verify_server_cert(leaf.der(), &[], &name, &[], UnixTime::now());
            assert_eq!(verdict.is_ok(), is_trusted, "{is_ca:?} until {last_year}");
        }
    }

    #[test]
    fn a_certificate_that_is_its_own_authority_holds_only_between_its_dates() {
        let mut params = CertificateParams::new(["server.test".to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        (params.not_before, params.not_after) =
            (date_time_ymd(1971, 1, 1), date_time_ymd(1972, 1, 1));
        let certificate = params.self_signed(&KeyPair::generate().unwrap()).unwrap();
        let verifier = trusting(&certificate);
        let refusal_on = |day: u64| {
            let now = UnixTime::since_unix_epoch(Duration::from_hours(24 * day));
            let name = "server.test".try_into().unwrap();
            verifier.verify_server_cert(certificate.der(), &[], &name, &[], now).err()
        };
        assert_eq!(
            [364, 500, 731].map(refusal_on),
            [
                Some(CertificateError::NotValidYet.into()),
                None,
                Some(CertificateError::Expired.into())
            ]
        );
    }
}
