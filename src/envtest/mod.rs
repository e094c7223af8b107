//! `rollcall envtest`, and rollcall as the two programs that controller-runtime's envtest starts.
//!
//! ```text
//!  DIR/etcd            -> rollcall   answers health checks, and stores nothing
//!  DIR/kube-apiserver  -> rollcall   the sandbox, configured by kube-apiserver's flags
//! ```

mod api_config;
pub(crate) mod api_server;
mod authentication;
pub(crate) mod etcd;
mod features;
mod flags;

use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to put them [default: a folder in ~/.cache/rollcall/envtest]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

/// Makes the folder, and prints its path. Any number of runs may do so at once.
pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let rollcall =
        env::current_exe().and_then(fs::canonicalize).context("cannot find rollcall's own file")?;
    // `go test` runs each package in its own folder, so the path must be absolute.
    let folder = match &args.folder {
        Some(folder) => {
            std::path::absolute(folder).with_context(|| format!("DIR is {folder:?}"))?
        }
        None => default_folder(&rollcall)?,
    };
    fs::create_dir_all(&folder).with_context(|| format!("cannot make the folder {folder:?}"))?;
    let links = [etcd::NAME, api_server::NAME].map(|name| folder.join(name));
    links.iter().try_for_each(|link| check_is_free(link, &rollcall))?;
    for link in links.iter().filter(|link| !fs::read_link(link).is_ok_and(|to| to == rollcall)) {
        put_link(&folder, link, &rollcall).with_context(|| format!("cannot make {link:?}"))?;
    }
    link_kubectl(&folder).with_context(|| format!("cannot link kubectl into {folder:?}"))?;
    terminal::print(&format!("{}\n", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}

/// Each installed rollcall has its own, so that two never take each other's place.
fn default_folder(rollcall: &Path) -> Result<PathBuf> {
    let absolute =
        |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let mut hasher = DefaultHasher::new();
    rollcall.hash(&mut hasher);
    let cache = cache
        .context("neither XDG_CACHE_HOME nor HOME is set; name a folder: rollcall envtest DIR")?;
    Ok(cache.join(format!("rollcall/envtest/{:016x}", hasher.finish())))
}

/// Only a link to some rollcall may be replaced. Anything else may be the real program.
fn check_is_free(link: &Path, rollcall: &Path) -> Result<()> {
    let is_ours = match fs::read_link(link) {
        Err(cause) => cause.kind() == ErrorKind::NotFound,
        Ok(target) => {
            let name = target.file_name().and_then(OsStr::to_str);
            target == rollcall || name.is_some_and(|name| name.contains("rollcall"))
        }
    };
    ensure!(is_ours, "{link:?} exists, and is not a link to rollcall; name another folder");
    Ok(())
}

/// By renaming, so that a suite that starts meanwhile never finds it missing.
fn put_link(folder: &Path, link: &Path, target: &Path) -> Result<()> {
    let draft = tempfile::Builder::new().make_in(folder, |path| symlink(target, path))?;
    Ok(draft.persist(link)?)
}

/// envtest runs `DIR/kubectl` for the suites that ask it to. One that is already there stays.
fn link_kubectl(folder: &Path) -> std::io::Result<()> {
    let is_program = |path: &PathBuf| {
        let is_executable =
            |file: fs::Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
        path.is_absolute() && fs::metadata(path).is_ok_and(is_executable)
    };
    let search_path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&search_path).map(|entry| entry.join("kubectl")).find(is_program);
    match found.map(|kubectl| symlink(kubectl, folder.join("kubectl"))) {
        Some(Err(cause)) if cause.kind() != ErrorKind::AlreadyExists => Err(cause),
        _ => Ok(()),
    }
}
