//! Cuts a list in kubectl's layout at its items, and parses those on every core.
//!
//! ```yaml
//! items:
//! - kind: Pod    # each item begins in the first column
//! - kind: Node   # the last stays with the rest of the list
//! kind: List
//! ```
//!
//! A cut inside a quoted text or brackets leaves a piece that is not YAML, and so is noticed.

use std::borrow::Cow;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::{Item, ItemReader, List};
use crate::codec::to_json;
use crate::manifest::node::{Content, Node, offset_in};
use crate::manifest::split;
use crate::manifest::text::line_at;
use crate::manifest::yaml::has_mask;

const KEY: &str = "items:";
const DASH: &str = "- ";
/// How many items a thread takes at a time.
const BATCH: usize = 32;

/// None unless the chunk is such a list, with several items and no alias.
pub(in crate::manifest) fn of_yaml<R: ItemReader>(
    chunk: &str,
    first_line: u64,
) -> Option<List<'static, R::Object>> {
    let (pieces, head, tail) = cut(chunk)?;
    // The parser takes a lone CR for the end of a line, and `cut` does not.
    if chunk.split('\r').skip(1).any(|rest| !rest.starts_with('\n')) {
        return None;
    }
    let (rest, key_line) = ([head, tail].concat(), first_line + line_at(head, head.len()) - 2);
    let document = split::document(&rest, first_line, &mut 0).ok()??;
    // The line may be part of a text, or a later key may replace it.
    items_of(&document).filter(|(line, _)| *line == key_line)?;
    let json = to_json(&document);
    // Whether masks are used is decided for a document as a whole.
    if has_mask(chunk) || has_mask(json.get()) {
        return None;
    }
    let list = List::<R::Object>::new(Vec::new(), json)?;
    Some(List { items: read_all::<R>(&pieces)?, ..list })
}

/// Every item but the last, and the text before and after those.
fn cut(chunk: &str) -> Option<(Vec<&str>, &str, &str)> {
    let is_key = |line: &&str| matches!(line.strip_prefix(KEY), Some("\n" | "\r\n"));
    let mut lines = chunk.split_inclusive('\n').skip_while(|line| !is_key(line)).skip(1).peekable();
    lines.peek().filter(|first| first.starts_with(DASH))?;
    let unindented = lines.filter(|line| !line.starts_with([' ', '\n', '\r']));
    let starts: Vec<_> = unindented
        .take_while(|line| line.starts_with(DASH))
        .map(|line| offset_in(chunk, line))
        .collect();
    let &[first, .., last] = &*starts else { return None };
    let pieces = starts.windows(2).map(|pair| &chunk[pair[0]..pair[1]]);
    Some((pieces.collect(), &chunk[..first], &chunk[last..]))
}

fn read_all<R: ItemReader>(pieces: &[&str]) -> Option<Vec<Item<'static, R::Object>>> {
    let (batches, next): (Vec<_>, _) = (pieces.chunks(BATCH).collect(), AtomicUsize::new(0));
    let work = || {
        let (mut reader, mut done) = (R::default(), Vec::new());
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(batch) = batches.get(index) else { return Some(done) };
            let items: Option<Vec<_>> =
                batch.iter().map(|piece| read(piece, &mut reader)).collect();
            let Some(items) = items else {
                next.store(batches.len(), Ordering::Relaxed);
                return None;
            };
            done.push((index, items));
        }
    };
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(batches.len());
    let mut done = thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let others: Vec<_> =
            (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
        let mut done = work()?;
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Some(done)
    })?;
    done.sort_by_key(|(index, _)| *index);
    Some(done.into_iter().flat_map(|(_, items)| items).collect())
}

/// An item is parsed between a key and a further item, so that it begins and ends as in the whole.
fn read<R: ItemReader>(piece: &str, reader: &mut R) -> Option<Item<'static, R::Object>> {
    let document = split::document(&[KEY, "\n", piece, DASH].concat(), 1, &mut 0).ok()??;
    let (_, [item, _]) = items_of(&document)? else { return None };
    let json = Some(to_json(item)).filter(|json| !has_mask(json.get()))?;
    Some(match reader.read(json.get()) {
        Some((object, _)) => Item::Read(object),
        None => Item::Unread(Cow::Owned(json)),
    })
}

/// A document's items, and the line of their key.
fn items_of(document: &Node) -> Option<(u64, &[Node])> {
    let Node { line, content: Content::Sequence(items) } = document.field("items")? else {
        return None;
    };
    Some((*line, items))
}
