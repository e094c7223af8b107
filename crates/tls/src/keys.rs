//! Private keys. ring takes no P-521, no RSA outside 2048 to 4096 bits, and no ECDSA key that
//! comes without its public half.

use std::fmt;
use std::sync::Arc;

use p521::ecdsa::signature::Signer as _;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::{DecodePrivateKey, Document, EncodePublicKey};
use rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer};
use rustls::sign::{Signer, SigningKey};
use rustls::{SignatureAlgorithm, SignatureScheme};
use sha2::Sha256;

type Sign = dyn Fn(&[u8]) -> Result<Vec<u8>, String> + Send + Sync;

/// A key of RustCrypto's, with the one scheme in which it signs.
#[derive(Clone)]
struct Key {
    algorithm: SignatureAlgorithm,
    scheme: SignatureScheme,
    public_key: Document,
    sign: Arc<Sign>,
}

macro_rules! ecdsa_key {
    ($der:expr, $curve:ident, $scheme:ident) => {
        $curve::SecretKey::from_der($der).ok().and_then(|secret| {
            let key = $curve::ecdsa::SigningKey::from(&secret);
            Some(Key {
                algorithm: SignatureAlgorithm::ECDSA,
                scheme: SignatureScheme::$scheme,
                public_key: secret.public_key().to_public_key_der().ok()?,
                sign: Arc::new(move |message| {
                    let signature: $curve::ecdsa::DerSignature =
                        key.try_sign(message).map_err(|cause| cause.to_string())?;
                    Ok(signature.as_bytes().to_vec())
                }),
            })
        })
    };
}

/// Reads a key in the form PKCS #1, PKCS #8 or SEC 1.
pub fn signing_key(key: &PrivateKeyDer<'_>) -> Option<Arc<dyn SigningKey>> {
    rustls::crypto::ring::sign::any_supported_type(key).ok().or_else(|| {
        let der = key.secret_der();
        let key = rsa_key(der)
            .or_else(|| ecdsa_key!(der, p256, ECDSA_NISTP256_SHA256))
            .or_else(|| ecdsa_key!(der, p384, ECDSA_NISTP384_SHA384))
            .or_else(|| ecdsa_key!(der, p521, ECDSA_NISTP521_SHA512))?;
        Some(Arc::new(key))
    })
}

fn rsa_key(der: &[u8]) -> Option<Key> {
    let key = rsa::PrivateKey::from_pkcs8_der(der).ok();
    let key = key.or_else(|| rsa::PrivateKey::from_pkcs1_der(der).ok())?;
    Some(Key {
        algorithm: SignatureAlgorithm::RSA,
        scheme: SignatureScheme::RSA_PSS_SHA256,
        public_key: rsa::PublicKey::from(&key).to_public_key_der().ok()?,
        sign: Arc::new(move |message| {
            key.pss_sign::<Sha256>(message).map_err(|cause| cause.to_string())
        }),
    })
}

impl SigningKey for Key {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&self.scheme).then(|| Box::new(self.clone()) as _)
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        Some(self.public_key.as_bytes().into())
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        self.algorithm
    }
}

impl Signer for Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        (self.sign)(message).map_err(rustls::Error::General)
    }

    fn scheme(&self) -> SignatureScheme {
        self.scheme
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scheme.fmt(formatter)
    }
}
