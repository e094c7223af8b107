//! What must hold of any input. The property test and the fuzz target share it.

use super::{Document, LoadError, Manifest};

/// Reading a list item by item gives what reading it whole does: the objects, their lines, or the fault.
pub(crate) fn check(bytes: &[u8]) {
    let files = [Manifest { name: String::new(), bytes: bytes.to_vec() }];
    let describe = |documents: Result<Vec<Document<'_>>, LoadError>| {
        let describe = |document: Document<'_>| {
            let Document { api_version, kind, name, namespace, is_from_dump, json, origin } =
                document;
            let texts = [api_version, kind, name, namespace, json.into_owned()];
            (texts, is_from_dump, origin.error("metadata.name", ""))
        };
        documents.map(|all| all.into_iter().map(describe).collect::<Vec<_>>())
    };
    let (apart, whole) = (Document::read(&files), Document::read_whole(&files));
    assert_eq!(describe(apart), describe(whole), "{:?}", String::from_utf8_lossy(bytes));
}
