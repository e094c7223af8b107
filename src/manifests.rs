//! Reads what `-f` names: files, folders, and `-` for standard input.

use std::fs;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rollcall_objects::manifest::Manifest;

const MOST_BYTES: u64 = 1 << 30;
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

pub(crate) fn read(paths: &[PathBuf]) -> Result<Vec<Manifest>> {
    let mut manifests = Vec::new();
    for path in paths {
        if path == Path::new("-") {
            manifests.push(read_one("standard input".to_owned(), Ok(std::io::stdin()))?);
            continue;
        }
        let files = if path.is_dir() {
            in_folder(path).with_context(|| format!("cannot read {path:?}"))?
        } else {
            vec![path.clone()]
        };
        for file in files {
            manifests.push(read_one(
                file.to_string_lossy().escape_debug().to_string(),
                File::open(file),
            )?);
        }
    }
    Ok(manifests)
}

/// Like kubectl, it does not look into folders within the folder.
fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    for (marker, command) in
        [("Chart.yaml", "helm template"), ("kustomization.yaml", "kubectl kustomize")]
    {
        ensure!(!folder.join(marker).exists(), "it holds a {marker}; pipe {command} into -f -");
    }
    let mut files =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| {
        file.is_file()
            && file.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known))
    });
    ensure!(
        !files.is_empty(),
        "it holds no .yaml, .yml or .json file; folders within it must be named too"
    );
    files.sort();
    Ok(files)
}

fn read_one(name: String, source: std::io::Result<impl Read>) -> Result<Manifest> {
    let mut bytes = Vec::new();
    source
        .and_then(|it| it.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= MOST_BYTES, "{name} is larger than 1 GiB");
    Ok(Manifest { name, bytes })
}
