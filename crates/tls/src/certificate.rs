//! Go's checks of single certificates, where they differ from webpki's.

use rustls::CertificateError;
use rustls::pki_types::UnixTime;
use x509_cert::Certificate;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::rfc5280::ANY_EXTENDED_KEY_USAGE;
use x509_cert::der::{Any, Decode, Encode};
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints};

use crate::signatures::ALGORITHMS;

/// webpki looks only at a root's name and key. Go also wants it in date, and allowed to sign.
pub(crate) fn may_issue(root: &[u8], now: UnixTime) -> bool {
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

pub(crate) fn is_authority(certificate: &Certificate) -> bool {
    let constraints = certificate.tbs_certificate().get_extension();
    matches!(constraints, Ok(Some((_, BasicConstraints { ca: true, .. }))))
}

pub(crate) fn check_issuer(root: &[u8], leaf: &Certificate) -> Option<()> {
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

pub(crate) fn check_dates_and_purpose(
    leaf: &Certificate,
    purpose: ObjectIdentifier,
    now: UnixTime,
) -> Result<(), CertificateError> {
    check_dates(leaf, now)?;
    let purposes = leaf.tbs_certificate().get_extension();
    let purposes = purposes.map_err(|_| CertificateError::BadEncoding)?;
    let is_fit = purposes.is_none_or(|(_, ExtendedKeyUsage(purposes))| {
        purposes.contains(&purpose) || purposes.contains(&ANY_EXTENDED_KEY_USAGE)
    });
    if is_fit { Ok(()) } else { Err(CertificateError::InvalidPurpose) }
}
