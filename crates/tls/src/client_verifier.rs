//! Checks a client's certificate.
//!
//! As in kube-apiserver, the handshake only proves that the client holds the certificate's key. The
//! chain is judged afterwards, so that a stranger gets a 401 and may still use a token.

use rustls::client::danger::HandshakeSignatureValid;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, SignatureScheme};
use webpki::{EndEntityCert, KeyUsage, anchor_from_trusted_cert};
use x509_cert::Certificate;
use x509_cert::der::oid::db::rfc5280::ID_KP_CLIENT_AUTH;
use x509_cert::der::{Decode, Encode};

use crate::certificate::{check_dates_and_purpose, check_issuer, may_issue};
use crate::signatures::{ALGORITHMS, verify_signature};

/// Trusts the clients for which some authorities vouch.
#[derive(Debug)]
pub struct ClientVerifier {
    trusted: Vec<CertificateDer<'static>>,
    names: Vec<DistinguishedName>,
}

impl ClientVerifier {
    /// For these authorities.
    pub fn trusting(trusted: Vec<CertificateDer<'static>>) -> Self {
        let anchors = trusted.iter().flat_map(anchor_from_trusted_cert);
        let names = anchors.map(|anchor| DistinguishedName::in_sequence(&anchor.subject)).collect();
        Self { trusted, names }
    }

    /// The first certificate of a chain, if it is trusted, in date, and meant for a client.
    pub fn verify(&self, chain: &[CertificateDer<'_>], now: UnixTime) -> Option<Certificate> {
        let (leaf, intermediates) = chain.split_first()?;
        let certificate = Certificate::from_der(leaf).ok()?;
        check_dates_and_purpose(&certificate, ID_KP_CLIENT_AUTH, now).ok()?;
        let issuers = || self.trusted.iter().filter(|root| may_issue(root, now));
        // webpki reads no X.509 v1 certificate, which is what `openssl x509 -req` long made.
        let is_issued_directly = self.trusted.contains(leaf)
            || certificate.tbs_certificate().extensions().is_none()
                && issuers().any(|root| check_issuer(root, &certificate).is_some());
        let has_path = |leaf: EndEntityCert<'_>| {
            let roots: Vec<_> = issuers().flat_map(anchor_from_trusted_cert).collect();
            let usage = KeyUsage::client_auth();
            leaf.verify_for_usage(ALGORITHMS.all, &roots, intermediates, now, usage, None, None)
                .is_ok()
        };
        (is_issued_directly || EndEntityCert::try_from(leaf).is_ok_and(has_path))
            .then_some(certificate)
    }
}

impl ClientCertVerifier for ClientVerifier {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.names
    }

    fn verify_client_cert(
        &self,
        _leaf: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let public_key = public_key_of(leaf)?;
        match verify_signature(&public_key, signed.scheme, message, signed.signature()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let public_key = public_key_of(leaf)?.into();
        rustls::crypto::verify_tls13_signature_with_raw_key(
            message,
            &public_key,
            signed,
            &ALGORITHMS,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        ALGORITHMS.supported_schemes()
    }
}

fn public_key_of(certificate: &[u8]) -> Result<Vec<u8>, CertificateError> {
    Certificate::from_der(certificate)
        .and_then(|parsed| parsed.tbs_certificate().subject_public_key_info().to_der())
        .or(Err(CertificateError::BadEncoding))
}

#[cfg(test)]
mod tests {
    use rcgen::ExtendedKeyUsagePurpose::{ClientAuth, ServerAuth};
    use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair, date_time_ymd};

    use super::*;

    #[test]
    fn a_client_needs_a_certificate_of_our_authority_that_is_in_date_and_for_clients() {
        let authority = || {
            let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            (params.self_signed(&key).unwrap(), Issuer::new(params, key))
        };
        let ((root, ours), (_, stranger)) = (authority(), authority());
        let verifier = ClientVerifier::trusting(vec![root.into()]);
        for (issuer, purposes, last_year, is_trusted) in [
            (&ours, vec![ClientAuth], 4000, true),
            (&ours, vec![], 4000, true),
            (&ours, vec![ServerAuth], 4000, false),
            (&ours, vec![ClientAuth], 1980, false),
            (&stranger, vec![ClientAuth], 4000, false),
            (&stranger, vec![], 4000, false),
        ] {
            let mut leaf = CertificateParams::default();
            leaf.extended_key_usages.clone_from(&purposes);
            leaf.not_after = date_time_ymd(last_year, 1, 1);
            let leaf = leaf.signed_by(&KeyPair::generate().unwrap(), issuer).unwrap();
            let verdict = verifier.verify(&[leaf.into()], UnixTime::now());
            assert_eq!(verdict.is_some(), is_trusted, "{purposes:?} until {last_year}");
        }
    }
}
