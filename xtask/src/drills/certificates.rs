//! Certificates and keys of many kinds, made by `openssl`. kubectl says which must work.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::managers::{Rollcall, command, edited_kubeconfig};
use super::workloads::canary;
use crate::control_plane::{LONG_LEASE, User, output_of};
use crate::e2e::namespace::{Namespace, becomes};

const P256: &str = "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256";
const P521: &str = "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-521";
/// SEC 1, after a block of parameters.
const P521_SEC1: &str = "ecparam -genkey -name secp521r1";
const ED25519: &str = "genpkey -algorithm ED25519";
const RSA_PKCS1: &str = "genrsa -traditional 2048";
const RSA_1024: &str = "genrsa 1024";
const AUTHORITY: &str = "-addext basicConstraints=critical,CA:TRUE";
const CLIENT: &str = "-addext extendedKeyUsage=clientAuth";
/// With no extension, it is X.509 v1.
const V1: &str = "";

/// The name, the key, the issuer and more options of each certificate.
type CertificateSpec = (&'static str, &'static str, Option<&'static str>, &'static str);

const AUTHORITIES: [CertificateSpec; 5] = [
    ("ca", P256, None, AUTHORITY),
    ("ca-p521", P521, None, AUTHORITY),
    ("ca-v1", RSA_1024, None, V1),
    ("impostor/ca", P256, None, AUTHORITY),
    ("other", P256, None, AUTHORITY),
];
const CLIENTS: [CertificateSpec; 6] = [
    ("plain", P256, Some("ca"), CLIENT),
    ("v1", RSA_PKCS1, Some("ca"), V1),
    ("p521", P521, Some("ca"), CLIENT),
    ("sec1", P521_SEC1, Some("ca"), CLIENT),
    ("ed25519", ED25519, Some("ca"), CLIENT),
    ("small", RSA_1024, Some("ca"), CLIENT),
];
/// The server shows each to a client that asks for `<name>.test`.
const SERVERS: [CertificateSpec; 9] = [
    ("usual", P256, Some("ca"), ""),
    ("sha512", ED25519, Some("ca"), "-sha512"),
    ("large", P521, Some("ca-p521"), ""),
    ("weak", RSA_1024, Some("ca-v1"), ""),
    ("own", P256, None, AUTHORITY),
    ("marked", P256, Some("ca"), AUTHORITY),
    ("misnamed", P256, None, AUTHORITY),
    ("for-clients", P256, None, CLIENT),
    ("forged", P256, Some("impostor/ca"), AUTHORITY),
];
/// The server, the certificate that is trusted, and whether that must work.
const TRUST: [(&str, &str, bool); 12] = [
    ("sha512", "ca", true),
    ("large", "ca-p521", true),
    ("weak", "ca-v1", true),
    ("own", "own", true),
    ("marked", "ca", true),
    ("usual", "usual", true),
    ("usual", "other", false),
    ("own", "other", false),
    ("large", "ca", false),
    ("misnamed", "misnamed", false),
    ("for-clients", "for-clients", false),
    ("forged", "ca", false),
];

struct Folder(PathBuf);

pub(super) async fn it_accepts_what_kubectl_does(ns: &Namespace<'_>) -> Result<()> {
    let plane = &ns.cluster.plane;
    let folder = Folder(plane.kubeconfig(User::Rollcall).with_file_name("pki"));
    plane.start_api_server_with(&folder.fill().await?)?;
    plane.until_serving().await?;

    let of_clients = CLIENTS.map(|(client, ..)| (client, ("usual", "ca", true)));
    let mut wrong = Vec::new();
    for (client, (server, trusted, must_work)) in
        of_clients.into_iter().chain(TRUST.map(|case| ("plain", case)))
    {
        let kubeconfig = folder.kubeconfig(ns, client, server, trusted)?;
        let (mut kubectl, mut rollcall) = (plane.kubectl(), command(ns, &kubeconfig)?);
        kubectl.args(["get", "--raw=/api/v1/pods", "--kubeconfig"]).arg(&kubeconfig);
        rollcall.arg("--dry-run");
        for (program, command) in [("kubectl", kubectl), ("rollcall", rollcall)] {
            let error = output_of(command).await.err().map(|error| error.to_string());
            let is_right = match &error {
                None => must_work,
                Some(error) => !must_work && error.contains("certificate"),
            };
            if !is_right {
                wrong.push(format!("{program} as {client} at {server} by {trusted}: {error:?}"));
            }
        }
    }
    ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
    a_rotated_certificate_is_used(ns, &folder).await
}

/// The first certificate's user loses its rights once the files hold the second.
async fn a_rotated_certificate_is_used(ns: &Namespace<'_>, folder: &Folder) -> Result<()> {
    folder.issue(("rotating", P256, Some("ca"), CLIENT), "first", "").await?;
    ns.kubectl("create clusterrolebinding first --clusterrole=cluster-admin --user=first").await?;
    let may_list = async || Ok(ns.kubectl("auth can-i list nodes --as=first").await.is_ok());
    becomes("the first user's rights", may_list, true).await?;
    let kubeconfig = folder.kubeconfig(ns, "rotating", "usual", "ca")?;
    let copy = Rollcall::start(ns, "leader", &kubeconfig, &LONG_LEASE).await?;
    canary(ns, "before").await?;

    folder.issue(("rotating", P256, Some("ca"), CLIENT), "rollcall", "").await?;
    ns.kubectl("delete clusterrolebinding first").await?;
    becomes("the first user's rights", may_list, false).await?;
    canary(ns, "after").await?;
    copy.stop().await
}

impl Folder {
    /// Makes every certificate, and gives the API server's flags.
    async fn fill(&self) -> Result<Vec<String>> {
        fs::create_dir_all(self.0.join("impostor"))?;
        fs::write(self.0.join("empty.cnf"), "[req]\ndistinguished_name = none\n[none]\n")?;
        for recipe in AUTHORITIES {
            self.issue(recipe, recipe.0.trim_start_matches("impostor/"), "").await?;
        }
        for recipe in CLIENTS {
            self.issue(recipe, "rollcall", "").await?;
        }
        let described = self.openssl("x509 -noout -text -in v1.crt").await?;
        ensure!(described.contains("Version: 1"), "openssl made no v1 certificate: {described}");
        let mut flags = vec![format!("--client-ca-file={}", self.path("ca", "crt"))];
        for recipe @ (name, ..) in SERVERS {
            let host = if name == "misnamed" { "elsewhere" } else { name };
            self.issue(recipe, name, &format!("-addext subjectAltName=DNS:{host}.test")).await?;
            let [certificate, key] = ["crt", "key"].map(|ending| self.path(name, ending));
            flags.push(format!("--tls-sni-cert-key={certificate},{key}:{name}.test"));
        }
        Ok(flags)
    }

    async fn issue(
        &self,
        (name, key, issuer, more): CertificateSpec,
        subject: &str,
        names: &str,
    ) -> Result<()> {
        fs::write(self.path(name, "key"), self.openssl(key).await?)?;
        let issuer = issuer.map(|ca| format!("-CA {ca}.crt -CAkey {ca}.key")).unwrap_or_default();
        let request = format!(
            "req -config empty.cnf -days 2 -subj /CN={subject} -key {name}.key -out {name}.crt \
             {issuer} {more} {names}"
        );
        // From 3.2 on, only this option makes a v1 certificate, and before that it is unknown.
        if self.openssl(&format!("{request} -x509v1")).await.is_err() {
            self.openssl(&format!("{request} -x509")).await?;
        }
        Ok(())
    }

    async fn openssl(&self, arguments: &str) -> Result<String> {
        let mut openssl = Command::new("openssl");
        openssl.current_dir(&self.0).args(arguments.split_whitespace());
        output_of(openssl).await.context("this drill needs OpenSSL 3")
    }

    fn kubeconfig(
        &self,
        ns: &Namespace<'_>,
        client: &str,
        server: &str,
        trusted: &str,
    ) -> Result<PathBuf> {
        edited_kubeconfig(ns, "with-certificates", |kubeconfig| {
            let [certificate, key] = ["crt", "key"].map(|ending| self.path(client, ending));
            kubeconfig["users"][0]["user"] =
                json!({"client-certificate": certificate, "client-key": key});
            let cluster = &mut kubeconfig["clusters"][0]["cluster"];
            cluster["certificate-authority"] = json!(self.path(trusted, "crt"));
            cluster["tls-server-name"] = json!(format!("{server}.test"));
        })
    }

    fn path(&self, name: &str, ending: &str) -> String {
        self.0.join(format!("{name}.{ending}")).display().to_string()
    }
}
