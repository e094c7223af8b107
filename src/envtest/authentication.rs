//! kube-apiserver's flags for its certificate, and for the credentials that it accepts.

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use jiff::SignedDuration;
use rollcall_server::{
    Anonymous, Authenticator, ServingCertificate, StaticTokens, TokenIssuer, TokenKeys,
};
use rollcall_tls::{ClientVerifier, certificates};

use super::flags::{Flags, read};

/// The pair that the flags name, or else the one in `--cert-dir`, which is made if it is not there.
pub(super) fn serving_certificate(flags: &mut Flags) -> Result<ServingCertificate> {
    let folder = flags.text("cert-dir");
    let folder = match (flags.file("tls-cert-file")?, flags.file("tls-private-key-file")?, &folder)
    {
        (Some(chain), Some(key), _) => return Ok(ServingCertificate { chain, key }),
        (None, None, Some(folder)) => Path::new(folder),
        _ => bail!("give either --cert-dir, or both --tls-cert-file and --tls-private-key-file"),
    };
    let paths = ["apiserver.crt", "apiserver.key"].map(|name| folder.join(name));
    if !paths.iter().any(|path| path.exists()) {
        let (ServingCertificate { chain, key }, root) = ServingCertificate::generate()?;
        fs::create_dir_all(folder)
            .with_context(|| format!("--cert-dir: cannot make {folder:?}"))?;
        for ((path, text), mode) in paths.iter().zip([chain + &root, key]).zip([0o644, 0o600]) {
            let file = fs::File::options().write(true).create_new(true).mode(mode).open(path);
            file.and_then(|mut file| file.write_all(text.as_bytes()))
                .with_context(|| format!("--cert-dir: cannot write {path:?}"))?;
        }
    }
    let [chain, key] = paths.map(|path| read("cert-dir", &path.to_string_lossy()));
    Ok(ServingCertificate { chain: chain?, key: key? })
}

/// `url` is the server's own. `anonymous` holds unless `--anonymous-auth=false` is given.
pub(super) fn authenticator(
    flags: &mut Flags,
    client_authority: Option<&str>,
    url: &str,
    anonymous: Anonymous,
) -> Result<Authenticator> {
    let client_authorities = client_authority.map(|pem| certificates(pem.as_bytes()));
    ensure!(
        client_authorities.as_ref().is_none_or(|found| !found.is_empty()),
        "--client-ca-file holds no PEM certificate"
    );
    let tokens = StaticTokens::from_csv(&flags.file("token-auth-file")?.unwrap_or_default());
    Ok(Authenticator {
        client_authorities: client_authorities.map(ClientVerifier::trusting).map(Arc::new),
        tokens: tokens.map_err(Error::msg).context("--token-auth-file")?,
        service_accounts: token_issuer(flags, url)?,
        anonymous: match flags.switch("anonymous-auth")? {
            Some(false) => Anonymous::Nowhere,
            _ => anonymous,
        },
    })
}

fn token_issuer(flags: &mut Flags, url: &str) -> Result<TokenIssuer> {
    const ACCEPTED: &str = "service-account-key-file";
    const SIGNING: &str = "service-account-signing-key-file";
    let accepted = flags.all(ACCEPTED).into_iter().map(|path| read(ACCEPTED, &path));
    let accepted = accepted.collect::<Result<Vec<_>>>()?.join("\n");
    let keys = match flags.file(SIGNING)? {
        Some(key) if accepted.is_empty() => TokenKeys::from_pem(key.as_bytes(), key.as_bytes()),
        Some(key) => TokenKeys::from_pem(key.as_bytes(), accepted.as_bytes()),
        None if accepted.is_empty() => TokenKeys::generate(),
        None => bail!("--{ACCEPTED} needs --{SIGNING}"),
    };
    let keys = keys.map_err(Error::msg).with_context(|| format!("--{SIGNING} and --{ACCEPTED}"))?;

    let mut issuer = TokenIssuer::new(url, url, keys);
    let (names, audiences) = (flags.all("service-account-issuer"), flags.list("api-audiences"));
    if !names.is_empty() {
        (issuer.audiences, issuer.issuers) = (names.clone(), names);
    }
    if !audiences.is_empty() {
        issuer.audiences = audiences;
    }
    issuer.jwks_uri = flags.text("service-account-jwks-uri").unwrap_or(issuer.jwks_uri);
    let longest = flags.text("service-account-max-token-expiration").filter(|text| text != "0");
    let longest = longest.map(|text| text.parse::<SignedDuration>()).transpose();
    let longest = longest.context("--service-account-max-token-expiration")?;
    issuer.max_seconds = longest.map(|duration| duration.as_secs()).filter(|seconds| *seconds > 0);
    Ok(issuer)
}
