//! Signs and verifies JSON Web Tokens, with the keys that kube-apiserver takes.

use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::digest::{SHA256, digest};
use rollcall_tls::{certificates, signing_key, verify_signature};
use serde_json::{Value, json};
use tokio_rustls::rustls::SignatureScheme;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer};
use tokio_rustls::rustls::sign::SigningKey;
use x509_cert::Certificate;
use x509_cert::der::asn1::UintRef;
use x509_cert::der::oid::db::rfc5912::{RSA_ENCRYPTION, SECP_256_R_1, SECP_384_R_1, SECP_521_R_1};
use x509_cert::der::{Decode, Encode};
use x509_cert::spki::SubjectPublicKeyInfoRef;

const KINDS_OF_KEY: &str = "RSA, or ECDSA on P-256, P-384 or P-521";

/// The key that signs tokens, and the keys whose tokens are accepted.
pub struct TokenKeys {
    signer: Arc<dyn SigningKey>,
    signers_public_key: PublicKey,
    accepted: Vec<PublicKey>,
}

#[derive(Clone)]
struct PublicKey {
    /// Its `SubjectPublicKeyInfo`.
    der: Vec<u8>,
    scheme: SignatureScheme,
    /// For ECDSA, the length of each of the two numbers in a signature.
    width: Option<usize>,
    /// As a JSON Web Key.
    jwk: Value,
}

/// A token whose signature has yet to be checked.
pub(super) struct Unverified<'a> {
    pub(super) payload: Vec<u8>,
    signed: &'a str,
    signature: Vec<u8>,
}

impl<'a> Unverified<'a> {
    pub(super) fn parse(token: &'a str) -> Option<Self> {
        let (signed, signature) = token.rsplit_once('.')?;
        let payload = BASE64.decode(signed.split_once('.')?.1).ok()?;
        Some(Self { payload, signed, signature: BASE64.decode(signature).ok()? })
    }
}

impl TokenKeys {
    /// One new key.
    pub fn generate() -> Result<Self, String> {
        let key = rcgen::KeyPair::generate().map_err(|cause| cause.to_string())?.serialize_pem();
        Self::from_pem(key.as_bytes(), key.as_bytes())
    }

    /// From a private key, and a bundle of public keys, private keys or certificates.
    pub fn from_pem(signing: &[u8], accepted: &[u8]) -> Result<Self, String> {
        let signer = PrivateKeyDer::from_pem_slice(signing).ok().and_then(|key| signing_key(&key));
        let public_key = signer.as_ref().and_then(|key| PublicKey::parse(&key.public_key()?));
        let (signer, signers_public_key) = signer
            .zip(public_key)
            .ok_or(format!("the signing key is not a PEM private key of {KINDS_OF_KEY}"))?;

        let public =
            SubjectPublicKeyInfoDer::pem_slice_iter(accepted).flatten().map(|key| key.to_vec());
        let private = PrivateKeyDer::pem_slice_iter(accepted)
            .flatten()
            .filter_map(|key| Some(signing_key(&key)?.public_key()?.to_vec()));
        let certified = certificates(accepted).into_iter().filter_map(|der| {
            Certificate::from_der(&der)
                .ok()?
                .tbs_certificate()
                .subject_public_key_info()
                .to_der()
                .ok()
        });
        let all = public.chain(private).chain(certified);
        let accepted: Vec<_> = all.filter_map(|der| PublicKey::parse(&der)).collect();
        match accepted.is_empty() {
            true => Err(format!("the key file holds no PEM key or certificate of {KINDS_OF_KEY}")),
            false => Ok(Self { signer, signers_public_key, accepted }),
        }
    }

    pub(super) fn sign(&self, claims: &Value) -> Result<String, String> {
        let PublicKey { scheme, width, jwk, .. } = &self.signers_public_key;
        let header = json!({"alg": jwk["alg"], "kid": jwk["kid"]});
        let signed = [&header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let signer = self.signer.choose_scheme(&[*scheme]);
        let signer = signer.ok_or("the key cannot sign tokens; RSA needs 2048 to 4096 bits")?;
        let mut signature = signer.sign(signed.as_bytes()).map_err(|cause| cause.to_string())?;
        // TLS puts ECDSA's two numbers in DER, and a token puts them side by side.
        if let Some(width) = *width {
            let numbers =
                Vec::<UintRef<'_>>::from_der(&signature).map_err(|cause| cause.to_string())?;
            let padded = |number: &UintRef<'_>| {
                let digits = number.as_bytes();
                [&vec![0; width.saturating_sub(digits.len())], digits].concat()
            };
            signature = numbers.iter().flat_map(padded).collect();
        }
        Ok(format!("{signed}.{}", BASE64.encode(signature)))
    }

    /// Each key has one algorithm, so the token's header has no say in it.
    pub(super) fn has_signed(&self, token: &Unverified<'_>) -> bool {
        self.accepted.iter().any(|key| {
            key.signature_for_tls(&token.signature).is_some_and(|signature| {
                verify_signature(&key.der, key.scheme, token.signed.as_bytes(), &signature)
            })
        })
    }

    /// The accepted keys, as JSON Web Keys.
    pub(crate) fn published(&self) -> impl Iterator<Item = &Value> {
        self.accepted.iter().map(|key| &key.jwk)
    }
}

impl PublicKey {
    fn parse(der: &[u8]) -> Option<Self> {
        let info = SubjectPublicKeyInfoRef::from_der(der).ok()?;
        let bytes = info.subject_public_key.as_bytes()?;
        let (scheme, width, mut jwk) = match info.algorithm.oids().ok()? {
            (RSA_ENCRYPTION, _) => {
                let numbers: [_; 2] = Vec::<UintRef<'_>>::from_der(bytes).ok()?.try_into().ok()?;
                let [n, e] = numbers.map(|number| BASE64.encode(number.as_bytes()));
                let jwk = json!({"kty": "RSA", "alg": "RS256", "n": n, "e": e});
                (SignatureScheme::RSA_PKCS1_SHA256, None, jwk)
            }
            (_, curve) => {
                let (scheme, algorithm, curve, width) = match curve? {
                    SECP_256_R_1 => (SignatureScheme::ECDSA_NISTP256_SHA256, "ES256", "P-256", 32),
                    SECP_384_R_1 => (SignatureScheme::ECDSA_NISTP384_SHA384, "ES384", "P-384", 48),
                    SECP_521_R_1 => (SignatureScheme::ECDSA_NISTP521_SHA512, "ES512", "P-521", 66),
                    _ => return None,
                };
                let point = bytes.strip_prefix(&[4])?.split_at_checked(width)?;
                let [x, y] = <[_; 2]>::from(point).map(|number| BASE64.encode(number));
                let jwk = json!({"kty": "EC", "alg": algorithm, "crv": curve, "x": x, "y": y});
                (scheme, Some(width), jwk)
            }
        };
        (jwk["use"], jwk["kid"]) = (json!("sig"), json!(BASE64.encode(digest(&SHA256, der))));
        Some(Self { der: der.to_vec(), scheme, width, jwk })
    }

    fn signature_for_tls(&self, signature: &[u8]) -> Option<Vec<u8>> {
        let Some(width) = self.width else { return Some(signature.to_vec()) };
        let (r, s) = signature.split_at_checked(width).filter(|(_, s)| s.len() == width)?;
        vec![UintRef::new(r).ok()?, UintRef::new(s).ok()?].to_der().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unchanged_token_of_an_accepted_key_is_verified() {
        let (ours, theirs) = (TokenKeys::generate().unwrap(), TokenKeys::generate().unwrap());
        let is_verified = |token: &str| ours.has_signed(&Unverified::parse(token).unwrap());
        let sign = |keys: &TokenKeys, subject: u32| keys.sign(&json!({"sub": subject})).unwrap();
        // One signature in 128 has a number that needs padding.
        assert!((0..500).all(|subject| is_verified(&sign(&ours, subject))));
        assert!(!is_verified(&sign(&theirs, 0)));

        let (first, second) = (sign(&ours, 1), sign(&ours, 2));
        let (signed, signature) =
            (first.rsplit_once('.').unwrap().0, second.rsplit_once('.').unwrap().1);
        assert!(!is_verified(&format!("{signed}.{signature}")));
        assert!(!is_verified(&format!("{signed}.")));
    }
}
