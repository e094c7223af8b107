//! The sandbox's kubeconfig, which takes the place of no other and goes when the sandbox does.

use std::fs;
use std::fs::{File, Permissions, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use rollcall_objects::manifest::read_yaml;
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

/// The name of its cluster, its user and its context.
const NAME: &str = "rollcall";
/// The name of the file in a temporary folder.
pub(super) const TEMPORARY_NAME: &str = "kubeconfig";

pub(super) struct Kubeconfig {
    path: PathBuf,
    token: String,
    /// Locked, so that a second sandbox can tell that the file is in use.
    _file: File,
    temporary_folder: Option<TempDir>,
}

impl Kubeconfig {
    /// Writes it whole or not at all, and for its owner alone to read.
    pub(super) fn write(
        path: Option<&Path>,
        url: &str,
        authority: &str,
        token: &str,
    ) -> Result<Self> {
        let (path, temporary_folder) = match path {
            Some(path) => (std::path::absolute(path).context("--kubeconfig")?, None),
            None => {
                let private = Permissions::from_mode(0o700);
                let folder =
                    tempfile::Builder::new().prefix("rollcall-").permissions(private).tempdir();
                let folder = folder.context("cannot make a temporary folder")?;
                (folder.path().join(TEMPORARY_NAME), Some(folder))
            }
        };
        let file = check_is_free(&path).and_then(|()| put(&path, &text(url, authority, token)));
        let file = file.with_context(|| format!("cannot write the kubeconfig {path:?}"))?;
        Ok(Self { path, token: token.to_owned(), _file: file, temporary_folder })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn temporary_folder(&self) -> Option<&Path> {
        self.temporary_folder.as_ref().map(TempDir::path)
    }
}

impl Drop for Kubeconfig {
    fn drop(&mut self) {
        // The user may have added other clusters to it meanwhile.
        let is_still_ours = fs::read(&self.path)
            .is_ok_and(|bytes| sandbox_token(&bytes).as_ref() == Some(&self.token));
        if is_still_ours && let Err(cause) = fs::remove_file(&self.path) {
            crate::process::tell(format_args!("warning: cannot remove {:?}: {cause}", self.path));
        }
    }
}

fn check_is_free(path: &Path) -> Result<()> {
    const REMEDY: &str = "give --kubeconfig another path";
    // By its last two parts, so that no way of spelling the home folder matters.
    let resolved = path.parent().and_then(|it| it.canonicalize().ok()).zip(path.file_name());
    let mut spellings =
        [path.to_owned()].into_iter().chain(resolved.map(|(folder, name)| folder.join(name)));
    let is_default = spellings.any(|it| it.ends_with(".kube/config"));
    ensure!(!is_default, "it is kubectl's own, which rollcall never edits; {REMEDY}");
    match fs::symlink_metadata(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
        metadata => ensure!(metadata?.is_file(), "it is not a plain file; {REMEDY}"),
    }
    let bytes = fs::read(path)?;
    ensure!(
        bytes.is_empty() || sandbox_token(&bytes).is_some(),
        "it exists, and rollcall did not write it; {REMEDY}"
    );
    match File::open(path)?.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!("another `rollcall up` is using it; stop that, or {REMEDY}")
        }
        result => Ok(result?),
    }
}

fn put(path: &Path, text: &str) -> Result<File> {
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().try_lock()?;
    Ok(file.persist(path)?)
}

/// The token of a kubeconfig that holds a sandbox and nothing else, even if kubectl has rewritten it.
fn sandbox_token(bytes: &[u8]) -> Option<String> {
    let [config] = <[Value; 1]>::try_from(read_yaml(bytes).ok()?).ok()?;
    let only = |list: &str| {
        Some(&config[list][0]).filter(|entry| entry["name"] == NAME && config[list][1].is_null())
    };
    only("contexts")?;
    only("clusters")?["cluster"]["server"]
        .as_str()
        .filter(|url| url.starts_with("https://127.0.0.1:"))?;
    only("users")?["user"]["token"]
        .as_str()
        .filter(|token| token.starts_with("rollcall-"))
        .map(str::to_owned)
}

fn text(url: &str, authority: &str, token: &str) -> String {
    let authority = BASE64_STANDARD.encode(authority);
    format!(
        "\
# Written by `rollcall up`, and removed when it ends.
apiVersion: v1
kind: Config
current-context: {NAME}
contexts:
- name: {NAME}
  context:
    cluster: {NAME}
    user: {NAME}
clusters:
- name: {NAME}
  cluster:
    server: {url}
    certificate-authority-data: {authority}
users:
- name: {NAME}
  user:
    token: {token}
"
    )
}
