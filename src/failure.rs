//! How a command's failure is told: as a sentence, and under `-o json` as JSON too.

use std::ffi::OsString;

use anyhow::Error;
use rollcall_objects::manifest::{Fault, LoadError};
use serde_json::json;

use crate::{process, terminal};

/// Tells of an error that ends a command.
pub(crate) fn report(error: &Error) {
    let message = format!("{error:#}");
    process::tell(format_args!("error: {message}"));
    print_json(&message, faults(error));
}

/// Ends the process for a command line that clap refuses, or that asks for help.
pub(crate) fn exit_for_usage(error: &clap::Error) -> ! {
    if error.use_stderr() {
        let text = error.to_string();
        let sentence = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        print_json(&sentence.split_whitespace().collect::<Vec<_>>().join(" "), &[]);
    }
    error.exit()
}

fn faults(error: &Error) -> &[Fault] {
    let load_error = error.chain().find_map(|cause| match cause.downcast_ref() {
        Some(rollcall_forecast::Error::Manifest(error)) => Some(error),
        _ => cause.downcast_ref::<LoadError>(),
    });
    load_error.map_or(&[], |error| &error.0)
}

/// It is one line, so that it can follow those of `explain --watch`.
fn print_json(message: &str, faults: &[Fault]) {
    if !asks_for_json(&std::env::args_os().skip(1).collect::<Vec<_>>()) {
        return;
    }
    let Fault { file, line, field, .. } = faults.first().cloned().unwrap_or_default();
    let error =
        json!({"message": message, "file": file, "line": line, "field": field, "faults": faults});
    if let Err(cause) = terminal::print(&terminal::json(&json!({"error": error}).to_string())) {
        process::tell(format_args!("error: {cause:#}"));
    }
}

/// It reads the words themselves, since clap gives none of a command line that it refuses.
fn asks_for_json(words: &[OsString]) -> bool {
    let is_among =
        |word: &OsString, spellings: &[&str]| spellings.iter().any(|known| word == known);
    let is_apart = |pair: &[OsString]| is_among(&pair[0], &["-o", "--output"]) && pair[1] == "json";
    words.first().is_some_and(|command| is_among(command, &["plan", "explain"]))
        && (words.windows(2).any(is_apart)
            || words.iter().any(|word| is_among(word, &["-ojson", "-o=json", "--output=json"])))
}
