//! Builds nodes from the parser's events, with aliases and merge keys as kubectl takes them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, options};

use super::dialect::{self, Checker};
use super::{InvalidYaml, scalar};
use crate::manifest::node::{Content, MOST_LEVELS, Node};
use crate::manifest::text::line_at;

/// A node counts as one, and a scalar as one more for so many bytes.
const BYTES_PER_NODE: usize = 16;

/// The documents of a stream that begins on `first_line`. Aliases use up the `room`, in nodes.
pub(super) fn documents(
    text: &str,
    first_line: u64,
    room: &mut usize,
) -> Result<Vec<Node>, InvalidYaml> {
    let masked = dialect::mask(text);
    let mut composer = Composer {
        parser: Parser::new_from_str_with_options(
            &masked,
            options! { emit_anchor_events: true, emit_comments: false },
        ),
        checker: Checker::new(&masked),
        text: &masked,
        is_masked: matches!(masked, Cow::Owned(_)),
        lines_before: first_line - 1,
        anchors: HashMap::new(),
        room,
    };
    let mut documents = Vec::new();
    while let Some((event, line)) = composer.next()? {
        if event.is_node() {
            documents.push(composer.node(event, line, 0)?.0);
        }
    }
    Ok(documents)
}

/// How large a node is, with its aliases written out.
#[derive(Clone, Copy)]
struct Extent {
    nodes: usize,
    levels: usize,
}

impl Extent {
    const EMPTY_COLLECTION: Self = Self { nodes: 1, levels: 1 };

    fn include(&mut self, child: Self) {
        self.nodes += child.nodes;
        self.levels = self.levels.max(child.levels + 1);
    }
}

struct Composer<'t> {
    parser: Parser<'t, StrInput<'t>>,
    checker: Checker<'t>,
    text: &'t str,
    is_masked: bool,
    lines_before: u64,
    anchors: HashMap<usize, (Content, Extent)>,
    room: &'t mut usize,
}

impl<'t> Composer<'t> {
    fn next(&mut self) -> Result<Option<(Event<'t>, u64)>, InvalidYaml> {
        while let Some(next) = self.parser.next() {
            let (event, span) = next.map_err(|error| self.syntax_error(&error))?;
            if let Some((offset, cause)) = self.checker.fault(&event, &span) {
                return Err(InvalidYaml::new(
                    self.lines_before + line_at(self.text, offset),
                    cause,
                ));
            }
            if !matches!(event, Event::Anchor(..)) {
                return Ok(Some((event, self.lines_before + span.start.line() as u64)));
            }
        }
        Ok(None)
    }

    /// The next child of a collection, unless that ends.
    fn next_child(&mut self) -> Result<Option<(Event<'t>, u64)>, InvalidYaml> {
        Ok(self.next()?.filter(|(event, _)| event.is_node()))
    }

    fn node(
        &mut self,
        event: Event<'t>,
        line: u64,
        depth: usize,
    ) -> Result<(Node, Extent), InvalidYaml> {
        let too_deep =
            || InvalidYaml::new(line, format!("it nests more than {MOST_LEVELS} levels deep"));
        let anchor = event.anchor_id();
        let (content, extent) = match event {
            Event::Scalar(text, style, _, tag) => {
                let text = if self.is_masked { dialect::unmask(&text) } else { text.into_owned() };
                let extent = Extent { nodes: 1 + text.len() / BYTES_PER_NODE, levels: 0 };
                let value = scalar::resolve(text, style == ScalarStyle::Plain, tag.as_deref());
                (Content::Scalar(value.map_err(|cause| InvalidYaml::new(line, cause))?), extent)
            }
            Event::Alias(id) => self.alias(id, line)?,
            _ if depth == MOST_LEVELS => return Err(too_deep()),
            Event::SequenceStart(..) => self.sequence(depth)?,
            _ => self.mapping(depth)?,
        };
        if depth + extent.levels > MOST_LEVELS {
            return Err(too_deep());
        }
        if let Some(id) = anchor {
            self.anchors.insert(id, (content.clone(), extent));
        }
        Ok((Node { line, content }, extent))
    }

    fn alias(&mut self, id: usize, line: u64) -> Result<(Content, Extent), InvalidYaml> {
        let refuse = |cause| InvalidYaml::new(line, cause);
        let (content, extent) =
            self.anchors.get(&id).ok_or_else(|| refuse("an alias is inside its own anchor"))?;
        *self.room = (self.room.checked_sub(extent.nodes))
            .ok_or_else(|| refuse("aliases expand the file to many times its size"))?;
        Ok((content.clone(), *extent))
    }

    fn sequence(&mut self, depth: usize) -> Result<(Content, Extent), InvalidYaml> {
        let (mut items, mut extent) = (Vec::new(), Extent::EMPTY_COLLECTION);
        while let Some((event, line)) = self.next_child()? {
            let (item, size) = self.node(event, line, depth + 1)?;
            extent.include(size);
            items.push(item);
        }
        Ok((Content::Sequence(Rc::new(items)), extent))
    }

    /// Of two values for a key the later one wins, even if `<<` brings it, unlike in YAML's specification.
    fn mapping(&mut self, depth: usize) -> Result<(Content, Extent), InvalidYaml> {
        let (mut fields, mut extent) = (Vec::new(), Extent::EMPTY_COLLECTION);
        while let Some((event, line)) = self.next_child()? {
            let is_merge = event.scalar() == Some(("<<", ScalarStyle::Plain));
            let (key, key_size) = self.node(event, line, depth + 1)?;
            let Some((event, _)) = self.next_child()? else { break };
            let (value, size) = self.node(event, line, depth + 1)?;
            extent.include(key_size);
            extent.include(size);
            if is_merge {
                merge(&mut fields, &value)?;
            } else {
                fields.push((name(key)?, value));
            }
        }
        Ok((Content::mapping(fields), extent))
    }

    fn syntax_error(&self, error: &ScanError) -> InvalidYaml {
        let mut nearby = self.text.lines().skip(error.marker().line().saturating_sub(2)).take(2);
        let advice = match error.kind() {
            _ if nearby.any(|line| line.contains('\u{a0}')) => {
                "; this line or the one above has a no-break space, U+00A0, which YAML does not take for a space"
            }
            ErrorKind::MappingValueNotAllowed => {
                "; check the indentation, and put a value that holds \": \" in quotes"
            }
            ErrorKind::ExpectedBlockMappingKey | ErrorKind::ExpectedBlockSequenceEntry => {
                "; check the indentation"
            }
            ErrorKind::UnknownAnchor => {
                "; an anchor holds only in its own document, and a value that begins with * needs quotes"
            }
            _ => "",
        };
        let (line, column) = (error.marker().line() as u64, error.marker().col() + 1);
        InvalidYaml::new(
            self.lines_before + line,
            format!("invalid YAML at column {column}: {}{advice}", error.info()),
        )
    }
}

fn name(key: Node) -> Result<String, InvalidYaml> {
    let cause = match key.content {
        Content::Scalar(value) => match scalar::key(value) {
            Some(name) => return Ok(name),
            None => "a key is null or missing; put it in quotes",
        },
        Content::Sequence(_) => "a list cannot be a key",
        Content::Mapping(_) => {
            "a mapping cannot be a key; if this is a {{ template }}, render it first"
        }
    };
    Err(InvalidYaml::new(key.line, cause))
}

/// Of a list of mappings, the first one wins.
fn merge(fields: &mut Vec<(String, Node)>, merged: &Node) -> Result<(), InvalidYaml> {
    let sources = match &merged.content {
        Content::Sequence(items) => items,
        _ => std::slice::from_ref(merged),
    };
    for source in sources.iter().rev() {
        let Content::Mapping(entries) = &source.content else {
            return Err(InvalidYaml::new(source.line, "<< takes a mapping, or a list of mappings"));
        };
        fields.extend(entries.iter().cloned());
    }
    Ok(())
}
