//! Images of one layer, made from files at hand and given to containerd without a registry.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::execute;
use super::tools::Tools;

/// What holds each pod's namespaces.
pub(super) const PAUSE: &str = "pause:1";
/// Web servers. Each answers with the name of its image.
pub(super) const WEB: [&str; 2] = ["web:1", "web:2"];
pub(super) const WEB_PORT: u16 = 8080;
const ROLLCALL: &str = concat!("rollcall:", env!("CARGO_PKG_VERSION"));

pub(super) async fn import_all(tools: &Tools) -> Result<()> {
    let busybox = tools.find("busybox")?;
    let shell = [(&*busybox, "busybox")];
    import(PAUSE, &shell, json!({"Entrypoint": ["/busybox", "sleep", "1000d"]})).await?;
    for image in WEB {
        let page = tempfile::NamedTempFile::new()?;
        fs::write(&page, image)?;
        let server = ["/busybox", "httpd", "-f", "-h", "/www", "-p", &WEB_PORT.to_string()];
        let files = [shell[0], (page.path(), "www/index.html")];
        import(image, &files, json!({"Entrypoint": server})).await?;
    }

    // As `deploy/Dockerfile` makes it, with only the libraries that it needs in place of Debian.
    let rollcall = tools.find("rollcall")?;
    let libraries = execute("ldd", [&rollcall]).await?;
    let libraries = libraries.split_whitespace().filter_map(|word| {
        let within_image = word.strip_prefix('/')?;
        Some((Path::new(word), within_image))
    });
    let files: Vec<_> = libraries.chain([(&*rollcall, "usr/local/bin/rollcall")]).collect();
    let config =
        json!({"Entrypoint": ["rollcall"], "User": "65532:65532", "Env": ["PATH=/usr/local/bin"]});
    import(ROLLCALL, &files, config).await
}

/// Each file is given by its path here and its path in the image. The archive is as `docker save`
/// writes it.
async fn import(name: &str, files: &[(&Path, &str)], config: Value) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name).display().to_string();
    for (from, to) in files {
        let to = path(&format!("root/{to}"));
        execute("install", [Path::new("-D"), from, to.as_ref()]).await?;
    }
    execute("tar", ["-cf", &path("layer.tar"), "-C", &path("root"), "."]).await?;
    let sum = execute("sha256sum", [path("layer.tar")]).await?;
    let digest = sum.split(' ').next().context("sha256sum printed nothing")?;
    let architecture = execute("dpkg", ["--print-architecture"]).await?;
    let image = json!({
        "os": "linux",
        "architecture": architecture.trim(),
        "config": config,
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{digest}")]},
    });
    let manifest = json!([{"Config": "image.json", "RepoTags": [name], "Layers": ["layer.tar"]}]);
    fs::write(path("image.json"), image.to_string())?;
    fs::write(path("manifest.json"), manifest.to_string())?;
    let archive = path("image.tar");
    let members = ["manifest.json", "image.json", "layer.tar"];
    execute("tar", ["-cf", &archive, "-C", &path("")].into_iter().chain(members)).await?;
    let import = ["--namespace=k8s.io", "images", "import", "--snapshotter=native", &archive];
    execute("ctr", import).await.map(drop)
}
