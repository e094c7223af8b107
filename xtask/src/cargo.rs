//! Runs cargo from within `cargo xtask`.

use std::env;

use tokio::process::Command;

/// The repository's root.
pub(crate) const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Cargo, without the variables that describe this package. Build scripts watch them, so each
/// change between `cargo build` and `cargo xtask` would compile TLS and all above it again.
pub(crate) fn command() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo.kill_on_drop(true);
    cargo
}
