//! The signatures that we can check. ring checks none by P-521, none by ECDSA over SHA-512, and
//! none by RSA below 2048 bits.

use p521::ecdsa::signature::hazmat::PrehashVerifier;
use rsa::pkcs1::DecodeRsaPublicKey;
use rustls::SignatureScheme as Scheme;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};
use sha2::{Digest, Sha256, Sha384, Sha512};
use webpki::{RawPublicKeyEntity, ring};

/// Takes a public key, a message and a signature.
type Verify = fn(&[u8], &[u8], &[u8]) -> Option<()>;

#[derive(Debug)]
struct Algorithm {
    key: AlgorithmIdentifier,
    signature: AlgorithmIdentifier,
    verify: Verify,
}

macro_rules! ecdsa {
    ($curve:ident, $key:ident, $digest:ident, $signature:ident) => {
        &Algorithm {
            key: alg_id::$key,
            signature: alg_id::$signature,
            verify: |key, message, signature| {
                let key = $curve::ecdsa::VerifyingKey::from_sec1_bytes(key).ok()?;
                let signature = $curve::ecdsa::Signature::from_der(signature).ok()?;
                key.verify_prehash(&$digest::digest(message), &signature).ok()
            },
        }
    };
}

macro_rules! rsa {
    ($usual:ident, $verify:ident, $digest:ident, $signature:ident) => {
        &Algorithm {
            key: alg_id::RSA_ENCRYPTION,
            signature: alg_id::$signature,
            verify: |key, message, signature| {
                ring::$usual.verify_signature(key, message, signature).ok().or_else(|| {
                    let key = rsa::PublicKey::from_pkcs1_der(key).ok()?;
                    key.$verify::<$digest>(message, signature).ok()
                })
            },
        }
    };
}

type Any = &'static dyn SignatureVerificationAlgorithm;

static P256_SHA512: Any = ecdsa!(p256, ECDSA_P256, Sha512, ECDSA_SHA512);
static P384_SHA512: Any = ecdsa!(p384, ECDSA_P384, Sha512, ECDSA_SHA512);
static P521_SHA256: Any = ecdsa!(p521, ECDSA_P521, Sha256, ECDSA_SHA256);
static P521_SHA384: Any = ecdsa!(p521, ECDSA_P521, Sha384, ECDSA_SHA384);
static P521_SHA512: Any = ecdsa!(p521, ECDSA_P521, Sha512, ECDSA_SHA512);
static PKCS1_SHA256: Any =
    rsa!(RSA_PKCS1_2048_8192_SHA256, pkcs1v15_verify, Sha256, RSA_PKCS1_SHA256);
static PKCS1_SHA384: Any =
    rsa!(RSA_PKCS1_2048_8192_SHA384, pkcs1v15_verify, Sha384, RSA_PKCS1_SHA384);
static PKCS1_SHA512: Any =
    rsa!(RSA_PKCS1_2048_8192_SHA512, pkcs1v15_verify, Sha512, RSA_PKCS1_SHA512);
static PSS_SHA256: Any =
    rsa!(RSA_PSS_2048_8192_SHA256_LEGACY_KEY, pss_verify, Sha256, RSA_PSS_SHA256);
static PSS_SHA384: Any =
    rsa!(RSA_PSS_2048_8192_SHA384_LEGACY_KEY, pss_verify, Sha384, RSA_PSS_SHA384);
static PSS_SHA512: Any =
    rsa!(RSA_PSS_2048_8192_SHA512_LEGACY_KEY, pss_verify, Sha512, RSA_PSS_SHA512);

pub(crate) static ALGORITHMS: WebPkiSupportedAlgorithms = WebPkiSupportedAlgorithms {
    all: &[
        ring::ECDSA_P256_SHA256,
        ring::ECDSA_P256_SHA384,
        P256_SHA512,
        ring::ECDSA_P384_SHA256,
        ring::ECDSA_P384_SHA384,
        P384_SHA512,
        P521_SHA256,
        P521_SHA384,
        P521_SHA512,
        ring::ED25519,
        PKCS1_SHA256,
        PKCS1_SHA384,
        PKCS1_SHA512,
        ring::RSA_PKCS1_2048_8192_SHA256_ABSENT_PARAMS,
        ring::RSA_PKCS1_2048_8192_SHA384_ABSENT_PARAMS,
        ring::RSA_PKCS1_2048_8192_SHA512_ABSENT_PARAMS,
        PSS_SHA256,
        PSS_SHA384,
        PSS_SHA512,
    ],
    // TLS 1.3 takes the first of each row. In TLS 1.2 a scheme names only the digest.
    mapping: &[
        (
            Scheme::ECDSA_NISTP256_SHA256,
            &[ring::ECDSA_P256_SHA256, ring::ECDSA_P384_SHA256, P521_SHA256],
        ),
        (
            Scheme::ECDSA_NISTP384_SHA384,
            &[ring::ECDSA_P384_SHA384, ring::ECDSA_P256_SHA384, P521_SHA384],
        ),
        (Scheme::ECDSA_NISTP521_SHA512, &[P521_SHA512, P256_SHA512, P384_SHA512]),
        (Scheme::ED25519, &[ring::ED25519]),
        (Scheme::RSA_PSS_SHA256, &[PSS_SHA256]),
        (Scheme::RSA_PSS_SHA384, &[PSS_SHA384]),
        (Scheme::RSA_PSS_SHA512, &[PSS_SHA512]),
        (Scheme::RSA_PKCS1_SHA256, &[PKCS1_SHA256]),
        (Scheme::RSA_PKCS1_SHA384, &[PKCS1_SHA384]),
        (Scheme::RSA_PKCS1_SHA512, &[PKCS1_SHA512]),
    ],
};

/// Whether the key in a DER `SubjectPublicKeyInfo` signed a message.
pub fn verify_signature(
    public_key: &[u8],
    scheme: Scheme,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let public_key = public_key.into();
    let Ok(key) = RawPublicKeyEntity::try_from(&public_key) else { return false };
    let rows = ALGORITHMS.mapping.iter().filter(|(known, _)| *known == scheme);
    rows.flat_map(|(_, algorithms)| *algorithms)
        .any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
}

impl SignatureVerificationAlgorithm for Algorithm {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        (self.verify)(public_key, message, signature).ok_or(InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.key
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.signature
    }
}
