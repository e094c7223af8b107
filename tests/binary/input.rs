//! What `-f` takes, and how it says what is wrong.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::sandbox::rollcall;

pub(crate) const WEB: &str = include_str!("../../examples/web.yaml");

/// A folder with these files in it.
pub(crate) fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

/// The exit code, standard output and standard error.
pub(crate) fn run(folder: impl AsRef<Path>, arguments: &str) -> (i32, String, String) {
    let output = rollcall().current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn subfolders_are_read_with_the_flag_and_named_without_it() {
    let folder = folder(&[("app/web.yaml", WEB), ("app/.db/bad.yml", "kind: Pod")]);
    symlink(".", folder.path().join("app/loop")).unwrap();
    let (code, _, warnings) = run(&folder, "up -f app -- true");
    assert_eq!(code, 0);
    assert_eq!(
        warnings,
        "warning: subfolders were skipped, and -R reads them: app/.db\n\
         warning: links to folders were skipped, as kubectl skips them: app/loop\n"
    );
    let (code, _, error) = run(&folder, "up -R -f app -- true");
    assert_eq!((code, &*error), (1, "error: app/.db/bad.yml:1: apiVersion: it is missing\n"));
}

#[test]
fn a_file_past_the_limit_is_refused_by_its_size() {
    let folder = folder(&[]);
    File::create(folder.path().join("huge.yaml")).unwrap().set_len((1 << 30) + 1).unwrap();
    let (code, _, error) = run(&folder, "up -f huge.yaml -- true");
    assert_eq!(
        (code, &*error),
        (1, "error: huge.yaml: it is larger than 1 GiB, the limit for one file\n")
    );
}

#[test]
fn a_wrong_type_in_an_existing_workload_has_its_line_in_text_and_in_json() {
    let folder = folder(&[("old.yaml", WEB), ("new.yaml", &WEB.replace("web:1", "1.5"))]);
    let (code, printed, sentence) = run(&folder, "plan --from old.yaml -f new.yaml -o json");
    let error = &printed.parse::<Value>().unwrap()["error"];
    assert_eq!(
        json!([code, error["file"], error["line"], error["field"]]),
        json!([1, "new.yaml", 21, "spec.template.spec.containers[0].image"])
    );
    assert_eq!(sentence, format!("error: {}\n", error["message"].as_str().unwrap()));
    assert_eq!(run(&folder, "up -f old.yaml -f new.yaml -- true").2, sentence);
}

#[test]
fn any_error_is_json_if_json_is_asked_for() {
    for (arguments, expected) in
        [("explain --kubeconfig absent --output=json", 1), ("plan --nodes x -o json", 2)]
    {
        let (code, printed, _) = run(".", arguments);
        assert_eq!(code, expected);
        assert!(printed.parse::<Value>().unwrap()["error"]["message"].is_string(), "{printed}");
    }
}
