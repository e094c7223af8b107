//! The users of a control plane: their tokens and kubeconfigs.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

#[derive(Clone, Copy)]
pub(crate) enum User {
    Admin,
    /// Authenticates, but no role is bound to it.
    Nobody,
    /// The user of `deploy/rbac.yaml`.
    Rollcall,
    /// The same user with another UID, so that the audit log tells two copies apart.
    Twin,
    /// An administrator whom the audit log follows: the manager in a benchmark.
    Measured,
}

impl User {
    pub(super) fn uid(self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Nobody => "nobody",
            Self::Rollcall => "rollcall",
            Self::Twin => "twin",
            Self::Measured => "measured",
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Twin => Self::Rollcall.uid(),
            _ => self.uid(),
        }
    }

    fn group(self) -> &'static str {
        match self {
            Self::Admin | Self::Measured => "system:masters",
            _ => "nobodies",
        }
    }

    pub(super) fn kubeconfig(self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.kubeconfig", self.uid()))
    }
}

/// Writes each user's kubeconfig into `folder`, and returns the API server's token file.
pub(super) fn write(folder: &Path, port: u16, authority: &Path) -> Result<PathBuf> {
    let mut tokens = String::new();
    for user in [User::Admin, User::Nobody, User::Rollcall, User::Twin, User::Measured] {
        let (name, token) = (user.name(), random_token()?);
        tokens += &format!("{token},{name},{},{}\n", user.uid(), user.group());
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "xtask",
            "contexts": [{"name": "xtask", "context": {"cluster": "xtask", "user": name}}],
            "users": [{"name": name, "user": {"token": token}}],
            "clusters": [{"name": "xtask", "cluster": {
                "server": format!("https://127.0.0.1:{port}"),
                "certificate-authority": authority,
            }}],
        });
        fs::write(user.kubeconfig(folder), format!("{kubeconfig:#}"))?;
    }
    let token_file = folder.join("tokens.csv");
    fs::write(&token_file, tokens)?;
    Ok(token_file)
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
