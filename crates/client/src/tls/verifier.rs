//! Checks the server's certificate.
//!
//! Beyond what webpki accepts, Go accepts a serving certificate that is itself among the trusted
//! ones, and one that is marked as an authority, as `openssl req -x509` marks all that it makes.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::oid::db::rfc5280::{ANY_EXTENDED_KEY_USAGE, ID_KP_SERVER_AUTH};
use x509_cert::der::{Any, Decode, Encode};
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints};

use super::certificates;
use super::signatures::ALGORITHMS;
use crate::reloading::{DataSource, Reloading};

#[derive(Debug)]
pub(crate) enum Verifier {
    /// Trusts the kubeconfig's certificate authority, and no other.
    Authority(Reloading<Arc<[CertificateDer<'static>]>, 1>),
    /// Trusts this machine's authorities.
    System,
    /// For `insecure-skip-tls-verify`.
    Insecure,
}

impl Verifier {
    pub(crate) fn trusting(authority: DataSource) -> Result<Self, String> {
        let parse = |[pem]: &[Vec<u8>; 1]| match certificates(pem) {
            found if found.is_empty() => {
                Err("the certificate authority holds no PEM certificate".to_owned())
            }
            found => Ok(found.into()),
        };
        Reloading::new([authority], parse, None).map(Self::Authority)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let trusted = match self {
            Self::Authority(authority) => authority.current(),
            Self::System => rustls_native_certs::load_native_certs().certs.into(),
            Self::Insecure => return Ok(ServerCertVerified::assertion()),
        };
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
                check_dates_and_purpose(&certificate, now).map_err(Error::from)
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
        match self {
            Self::Insecure => Ok(HandshakeSignatureValid::assertion()),
            _ => verify_tls12_signature(message, leaf, signature, &ALGORITHMS),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self {
            Self::Insecure => Ok(HandshakeSignatureValid::assertion()),
            _ => verify_tls13_signature(message, leaf, signature, &ALGORITHMS),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        ALGORITHMS.supported_schemes()
    }
}

/// webpki looks only at a root's name and key. Go also wants it in date, and allowed to sign.
fn may_issue(root: &[u8], now: UnixTime) -> bool {
    // Some old public roots break rules of the format that only this parser holds them to.
    let Ok(root) = Certificate::from_der(root) else { return true };
    let fields = root.tbs_certificate();
    let may_sign = fields
        .get_extension::<KeyUsage>()
        .is_ok_and(|usage| usage.is_none_or(|(_, usage)| usage.key_cert_sign()));
    (is_authority(&root) || fields.extensions().is_none())
        && may_sign
        && check_dates(&root, now).is_ok()
}

fn is_authority(certificate: &Certificate) -> bool {
    let constraints = certificate.tbs_certificate().get_extension();
    matches!(constraints, Ok(Some((_, BasicConstraints { ca: true, .. }))))
}

fn check_issuer(root: &[u8], leaf: &Certificate) -> Option<()> {
    let root = Certificate::from_der(root).ok()?;
    let (issuer, signed) = (root.tbs_certificate(), leaf.tbs_certificate());
    // Only webpki can apply name constraints.
    let is_unconstrained = matches!(issuer.get_extension::<NameConstraints>(), Ok(None));
    (is_unconstrained && issuer.subject() == signed.issuer()).then_some(())?;

    let key = issuer.subject_public_key_info();
    let [key_id, signature_id] = [&key.algorithm, leaf.signature_algorithm()].map(Any::encode_from);
    let (key_id, signature_id) = (key_id.ok()?, signature_id.ok()?);
    let algorithm = ALGORITHMS.all.iter().find(|algorithm| {
        *algorithm.public_key_alg_id() == *key_id.value()
            && *algorithm.signature_alg_id() == *signature_id.value()
    })?;
    let (key, signature) = (key.subject_public_key.as_bytes()?, leaf.signature().as_bytes()?);
    algorithm.verify_signature(key, &signed.to_der().ok()?, signature).ok()
}

fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let (validity, now) = (certificate.tbs_certificate().validity(), now.as_secs());
    if now < validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet)
    } else if now > validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}

fn check_dates_and_purpose(leaf: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    check_dates(leaf, now)?;
    let purposes = leaf.tbs_certificate().get_extension();
    let purposes = purposes.map_err(|_| CertificateError::BadEncoding)?;
    let may_serve = purposes.is_none_or(|(_, ExtendedKeyUsage(purposes))| {
        purposes.contains(&ID_KP_SERVER_AUTH) || purposes.contains(&ANY_EXTENDED_KEY_USAGE)
    });
    if may_serve { Ok(()) } else { Err(CertificateError::InvalidPurpose) }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair, date_time_ymd};

    use super::*;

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
            let verifier = Verifier::trusting(DataSource::Inline(root.pem().into())).unwrap();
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
        let verifier = Verifier::trusting(DataSource::Inline(certificate.pem().into())).unwrap();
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
