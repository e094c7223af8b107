//! Certificates, keys and signing requests, in fields that hold PEM as base64.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use pem::Pem;
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use serde_json::Value;
use x509_cert::der::asn1::{AnyRef, BitStringRef};
use x509_cert::der::oid::db::{rfc4519, rfc5912 as oid, rfc8410};
use x509_cert::der::{self, Decode, Encode, Reader, SliceReader};
use x509_cert::name::Name;
use x509_cert::spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};

use crate::Fields;

/// The bytes of a field, whose base64 was checked when the object was decoded.
pub(crate) fn decoded(field: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(field.text()).unwrap_or_default()
}

/// Malformed PEM counts as none.
fn blocks(field: &Value) -> Vec<Pem> {
    pem::parse_many(decoded(field)).unwrap_or_default()
}

/// What certificates and signing requests have in common. Only this much is parsed, since Go takes
/// much that a strict parser of the whole would refuse.
struct Signed<'a> {
    content: AnyRef<'a>,
    algorithm: AlgorithmIdentifierRef<'a>,
    signature: BitStringRef<'a>,
    key: SubjectPublicKeyInfoRef<'a>,
}

impl<'a> Signed<'a> {
    fn parse(block: &'a Pem) -> der::Result<Self> {
        let mut parts = SliceReader::new(AnyRef::from_der(block.contents())?.value())?;
        let content: AnyRef<'a> = parts.decode()?;
        let (algorithm, signature) = (parts.decode()?, parts.decode()?);
        let mut fields = SliceReader::new(content.value())?;
        loop {
            if let Ok(key) = SubjectPublicKeyInfoRef::from_der(fields.tlv_bytes()?) {
                return Ok(Self { content, algorithm, signature, key });
            }
        }
    }

    /// How to check the signature, if `ring` can.
    fn verifier(&self) -> Option<(&'static dyn VerificationAlgorithm, &'static str)> {
        const RSA: &str = "crypto/rsa: verification error";
        const ECDSA: &str = "x509: ECDSA verification failure";
        Some(match (self.algorithm.oid, self.key.algorithm.parameters_oid().ok()) {
            (oid::SHA_256_WITH_RSA_ENCRYPTION, _) => {
                (&signature::RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY, RSA)
            }
            (oid::SHA_384_WITH_RSA_ENCRYPTION, _) => (&signature::RSA_PKCS1_2048_8192_SHA384, RSA),
            (oid::SHA_512_WITH_RSA_ENCRYPTION, _) => {
                (&signature::RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY, RSA)
            }
            (oid::ECDSA_WITH_SHA_256, Some(oid::SECP_256_R_1)) => {
                (&signature::ECDSA_P256_SHA256_ASN1, ECDSA)
            }
            (oid::ECDSA_WITH_SHA_384, Some(oid::SECP_256_R_1)) => {
                (&signature::ECDSA_P256_SHA384_ASN1, ECDSA)
            }
            (oid::ECDSA_WITH_SHA_256, Some(oid::SECP_384_R_1)) => {
                (&signature::ECDSA_P384_SHA256_ASN1, ECDSA)
            }
            (oid::ECDSA_WITH_SHA_384, Some(oid::SECP_384_R_1)) => {
                (&signature::ECDSA_P384_SHA384_ASN1, ECDSA)
            }
            (rfc8410::ID_ED_25519, _) => {
                (&signature::ED25519, "x509: Ed25519 verification failure")
            }
            _ => return None,
        })
    }
}

/// Checks a signing request, and says whether its signature is of a kind that could be checked.
pub(crate) fn check_request(field: &Value) -> Result<bool, String> {
    let block =
        blocks(field).into_iter().next().filter(|block| block.tag() == "CERTIFICATE REQUEST");
    let block = block.ok_or("PEM block type must be CERTIFICATE REQUEST")?;
    let malformed = |error: der::Error| format!("asn1: structure error: {error}");
    let request = Signed::parse(&block).map_err(malformed)?;
    let Some((algorithm, failure)) = request.verifier() else { return Ok(false) };
    let key = UnparsedPublicKey::new(algorithm, request.key.subject_public_key.raw_bytes());
    let content = request.content.to_der().map_err(malformed)?;
    key.verify(&content, request.signature.raw_bytes()).map(|()| true).map_err(|_| failure.into())
}

/// The organizations in the subject of a signing request.
pub(crate) fn organizations(request: &Value) -> der::Result<Vec<String>> {
    let Some(block) = blocks(request).into_iter().next() else { return Ok(Vec::new()) };
    let mut fields = SliceReader::new(Signed::parse(&block)?.content.value())?;
    let (_version, subject): (AnyRef<'_>, Name) = (fields.decode()?, fields.decode()?);
    let names = subject.iter().filter(|attribute| attribute.oid == rfc4519::ORGANIZATION_NAME);
    Ok(names.map(|name| String::from_utf8_lossy(name.value.value()).into()).collect())
}

fn certificate(block: &Pem) -> Result<Signed<'_>, String> {
    Signed::parse(block).map_err(|_| "x509: malformed certificate".into())
}

/// One or more certificates, and no other PEM.
pub(crate) fn check_certificates(field: &Value) -> Result<(), String> {
    let blocks = blocks(field);
    if blocks.is_empty() {
        return Err("must contain at least one CERTIFICATE PEM block".into());
    }
    blocks.iter().try_for_each(|block| match block.tag() {
        "CERTIFICATE" if block.headers().iter().next().is_some() => {
            Err("no PEM block headers are permitted".into())
        }
        "CERTIFICATE" => certificate(block).map(drop),
        other => Err(format!("only CERTIFICATE PEM blocks are allowed, found {other:?}")),
    })
}

/// Words what is wrong with a certificate and its key as Go's `tls.X509KeyPair` does.
pub(crate) fn check_key_pair(certificates: &Value, key: &Value) -> Result<(), String> {
    let (certificates, keys) = (blocks(certificates), blocks(key));
    let tags = |blocks: &[Pem]| blocks.iter().map(Pem::tag).collect::<Vec<_>>().join(" ");
    let is_key = |block: &&Pem| block.tag().ends_with("PRIVATE KEY");
    let Some(leaf) = certificates.iter().find(|block| block.tag() == "CERTIFICATE") else {
        return Err(match &*certificates {
            [] => "tls: failed to find any PEM data in certificate input".into(),
            [only] if is_key(&only) => "tls: failed to find certificate PEM data in certificate input, but did find a private key; PEM inputs may have been switched".into(),
            others => format!("tls: failed to find \"CERTIFICATE\" PEM block in certificate input after skipping PEM blocks of the following types: [{}]", tags(others)),
        });
    };
    let Some(key) = keys.iter().find(is_key) else {
        return Err(match &*keys {
            [] => "tls: failed to find any PEM data in key input".into(),
            [only] if only.tag() == "CERTIFICATE" => {
                "tls: found a certificate rather than a key in the PEM for the private key".into()
            }
            others => format!(
                "tls: failed to find PEM block with type ending in \"PRIVATE KEY\" in key input after skipping PEM blocks of the following types: [{}]",
                tags(others)
            ),
        });
    };
    let public = certificate(leaf)?.key;
    AnyRef::from_der(key.contents()).map_err(|_| "tls: failed to parse private key")?;
    if lacks_public_part(key.contents(), &public) {
        return Err("tls: private key does not match public key".into());
    }
    Ok(())
}

/// An RSA private key has the modulus in it, and nearly every elliptic one has the public point.
fn lacks_public_part(private: &[u8], public: &SubjectPublicKeyInfoRef<'_>) -> bool {
    // These bytes are within either.
    let part = public.subject_public_key.raw_bytes().get(16..48);
    let has_room = private.len() > public.subject_public_key.raw_bytes().len() + 32;
    has_room && part.is_some_and(|part| !private.windows(part.len()).any(|window| window == part))
}
