//! Reads what `-f` names: files, folders, and `-` for standard input.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use rollcall_objects::manifest::{LoadError, Manifest};

use crate::terminal;

const MOST_BYTES: u64 = 1 << 30;
const EXTENSIONS: [&str; 3] = [".json", ".yaml", ".yml"];
/// A file that marks a folder as a tool's input, and the command that makes manifests of it.
const TEMPLATE_MARKERS: [(&str, &str); 3] = [
    ("Chart.yaml", "helm template"),
    ("kustomization.yaml", "kubectl kustomize"),
    ("kustomization.yml", "kubectl kustomize"),
];

/// What some paths hold.
#[derive(Default)]
pub(crate) struct Manifests {
    pub(crate) files: Vec<Manifest>,
    /// They name the subfolders that were skipped, and the files that are not UTF-8.
    pub(crate) warnings: Vec<String>,
}

/// Reads folders as kubectl does: in order of name, hidden entries too, and through no link to a
/// folder.
pub(crate) fn read(paths: &[PathBuf], is_recursive: bool) -> Result<Manifests, LoadError> {
    let mut manifests = Manifests::default();
    for path in paths {
        if path == Path::new("-") {
            let input = io::stdin().as_fd().try_clone_to_owned().map(File::from);
            manifests.files.push(read_file("standard input".to_owned(), input)?);
        } else if path.is_dir() {
            manifests.read_folder(path, is_recursive)?;
        } else {
            manifests.files.push(read_file(name_of(path), File::open(path))?);
        }
    }
    manifests.warnings.extend(manifests.files.iter().filter_map(Manifest::encoding_warning));
    Ok(manifests)
}

impl Manifests {
    fn read_folder(&mut self, folder: &Path, is_recursive: bool) -> Result<(), LoadError> {
        let mut listing = Listing::default();
        listing.add(folder, is_recursive)?;
        let skipped = [
            ("subfolders were skipped, and -R reads them", &listing.subfolders),
            ("links to folders were skipped, as kubectl skips them", &listing.links),
        ];
        let warnings = skipped.into_iter().filter(|(_, paths)| !paths.is_empty());
        let warnings = warnings.map(|(what, paths)| format!("{what}: {}", paths.join(", ")));
        if listing.files.is_empty() {
            let hints: String = warnings.map(|warning| format!("; {warning}")).collect();
            return Err(unreadable(
                folder,
                format!("it holds no .yaml, .yml or .json file{hints}"),
            ));
        }
        self.warnings.extend(warnings);
        for file in &listing.files {
            self.files.push(read_file(name_of(file), File::open(file))?);
        }
        Ok(())
    }
}

/// The files of a folder, and the folders in it that are skipped.
#[derive(Default)]
struct Listing {
    files: Vec<PathBuf>,
    subfolders: Vec<String>,
    links: Vec<String>,
}

impl Listing {
    fn add(&mut self, folder: &Path, is_recursive: bool) -> Result<(), LoadError> {
        let is_marked = |(marker, _): &(&str, &str)| folder.join(marker).exists();
        if let Some((marker, command)) = TEMPLATE_MARKERS.into_iter().find(is_marked) {
            return Err(unreadable(
                folder,
                format!("it holds a {marker}; pipe {command} into -f -"),
            ));
        }
        let entries = fs::read_dir(folder).and_then(|entries| {
            entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()
        });
        let mut entries = entries.map_err(|cause| unreadable(folder, cause))?;
        entries.sort();
        for path in entries {
            let name = name_of(&path);
            match path.is_dir() {
                true if path.is_symlink() => self.links.push(name),
                true if is_recursive => self.add(&path, is_recursive)?,
                true => self.subfolders.push(name),
                false if EXTENSIONS.iter().any(|end| name.ends_with(end)) => self.files.push(path),
                false => {}
            }
        }
        Ok(())
    }
}

fn read_file(name: String, file: io::Result<File>) -> Result<Manifest, LoadError> {
    match file.and_then(content) {
        Ok(Some(bytes)) => Ok(Manifest { name, bytes }),
        Ok(None) => {
            Err(LoadError::of_file(name, "it is larger than 1 GiB, the limit for one file"))
        }
        Err(cause) => Err(LoadError::of_file(name, format!("cannot read it: {cause}"))),
    }
}

/// None past the limit. Only a pipe has to be read to learn that.
fn content(file: File) -> io::Result<Option<Vec<u8>>> {
    let size = file.metadata()?.len();
    if size > MOST_BYTES {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= MOST_BYTES).then_some(bytes))
}

fn name_of(path: &Path) -> String {
    terminal::plain(&path.to_string_lossy())
}

fn unreadable(folder: &Path, cause: impl Display) -> LoadError {
    LoadError::of_file(name_of(folder), format!("cannot read it: {cause}"))
}
