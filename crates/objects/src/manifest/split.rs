//! Cuts a file into documents as kubectl does: JSON values one after another, or YAML between `---`.

use std::ops::Range;

use serde_json::value::RawValue;

use super::list::{self, ItemReader, List};
use super::node::{Node, offset_in};
use super::text::line_at;
use super::yaml::{self, InvalidYaml};

const SEPARATOR: &str = "---";

/// One document, as JSON that is part of the text, or with its place in the text.
pub(super) enum Part<'t, T> {
    Json(&'t RawValue),
    Yaml(Node, Range<usize>),
    JsonList(List<'t, T>, Range<usize>),
    YamlList(List<'t, T>, Range<usize>),
}

/// The documents of a file that are not empty. YAML is parsed one document at a time, and with
/// `takes_lists_apart` one item at a time.
pub(super) fn parts<R: ItemReader>(
    text: &str,
    takes_lists_apart: bool,
) -> impl Iterator<Item = Result<Part<'_, R::Object>, InvalidYaml>> {
    let (mut values, mut json_error, mut start) = (Vec::new(), None, 0);
    let only_list = takes_lists_apart.then(|| list::of_json::<R>(text)).flatten();
    let only_list = only_list
        .map(|list| Part::JsonList(list, offset_in(text, text.trim())..text.trim_end().len()));
    if only_list.is_some() {
        start = text.len();
    } else if text.trim_start().starts_with('{') {
        for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
            match value {
                Ok(value) => values.push(value),
                Err(error) => json_error = Some(invalid_json(&error)),
            }
        }
        start = match (&json_error, &*values) {
            (Some(_), []) => 0,
            // After one object, the rest may be YAML.
            (Some(_), [only]) => offset_in(text, only.get()) + only.get().len(),
            _ => text.len(),
        };
    }
    let stream_error = json_error.take_if(|_| values.len() > 1);
    let is_all_json = values.is_empty();
    let (mut room, mut first_line, mut counted) = (yaml::room_for_aliases(text), 1, 0);
    let documents = chunks(text, start).filter_map(move |range| {
        let chunk = &text[range.clone()];
        first_line += line_at(&text[counted..], range.start - counted) - 1;
        counted = range.start;
        // Where neither reads it, the one that gets further has the likelier cause.
        let json_error = json_error.take().filter(|_| is_all_json);
        if takes_lists_apart && let Some(list) = list::of_yaml::<R>(chunk, first_line) {
            return Some(Ok(Part::YamlList(list, range)));
        }
        let document = document(chunk, first_line, &mut room).map_err(|error| {
            json_error
                .filter(|json| json.line >= error.line || is_meant_as_json(chunk))
                .unwrap_or(error)
        });
        Some(document.transpose()?.map(|node| Part::Yaml(node, range)))
    });
    let values = values.into_iter().filter(|value| value.get() != "null");
    values.map(Part::Json).chain(only_list).map(Ok).chain(stream_error.map(Err)).chain(documents)
}

fn is_meant_as_json(chunk: &str) -> bool {
    chunk.trim_start().trim_start_matches('{').trim_start().starts_with('"')
}

/// Each chunk but the first begins with a separator.
fn chunks(text: &str, mut start: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let end = start + rest.find("\n---").map_or(rest.len(), |offset| offset + 1);
        Some(std::mem::replace(&mut start, end)..end)
    })
}

/// The document in one chunk, unless that is empty.
pub(super) fn document(
    chunk: &str,
    first_line: u64,
    room: &mut usize,
) -> Result<Option<Node>, InvalidYaml> {
    let (body, line) = match chunk.strip_prefix(SEPARATOR) {
        Some(rest) => {
            let (remark, body) = rest.split_once('\n').unwrap_or((rest, ""));
            if !remark.trim().is_empty() && !remark.trim().starts_with('#') {
                return Err(InvalidYaml::new(
                    first_line,
                    "only a comment may follow --- on its line",
                ));
            }
            if first_line == 1 && remark.starts_with('#') {
                let cause =
                    "on a file's first line, kubectl needs a space between --- and a comment";
                return Err(InvalidYaml::new(first_line, cause));
            }
            (body, first_line + 1)
        }
        None => (chunk, first_line),
    };
    let mut documents = yaml::documents(body, line, room)?.into_iter();
    match (documents.next(), documents.next()) {
        (_, Some(second)) => {
            let cause = "kubectl would ignore this document; put a line of --- before it, and end lines with LF or CRLF";
            Err(InvalidYaml::new(second.line, cause))
        }
        (only, None) => Ok(only),
    }
}

fn invalid_json(error: &serde_json::Error) -> InvalidYaml {
    let cause = format!("invalid JSON at column {}: {}", error.column(), without_place(error));
    InvalidYaml::new(error.line() as u64, cause)
}

/// serde_json's message, without the line and column that it ends with.
pub(super) fn without_place(error: &serde_json::Error) -> String {
    let place = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&place).to_owned()
}
