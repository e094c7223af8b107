//! The objects of manifests, each with the kind that the in-memory API knows it as.

mod assumptions;
mod prerequisites;

pub(crate) use self::prerequisites::Prerequisites;
use rollcall_api::{CustomKind, Fields};
use rollcall_objects::Kind;
use rollcall_objects::manifest::{Document, LoadError, Manifest, Origin};
use serde_json::Value;

pub(crate) struct Entry<'a> {
    pub(crate) kind: Kind,
    pub(crate) object: Value,
    pub(crate) origin: Origin<'a>,
}

#[derive(Default)]
pub(crate) struct Contents<'a> {
    pub(crate) entries: Vec<Entry<'a>>,
    pub(crate) warnings: Vec<String>,
}

impl<'a> Contents<'a> {
    pub(crate) fn read(files: &'a [Manifest]) -> Result<Self, LoadError> {
        let (mut contents, documents, mut custom) =
            (Self::default(), Document::read(files)?, Vec::new());
        for definition in
            documents.iter().filter(|it| it.kind == Kind::CUSTOM_RESOURCE_DEFINITION.name())
        {
            custom.extend(CustomKind::all_of(&definition.object()?).into_iter().map(|it| it.kind));
        }
        documents.into_iter().try_for_each(|document| contents.add(document, &custom))?;
        contents.assume_references();
        Ok(contents)
    }

    fn add(&mut self, document: Document<'a>, custom: &[Kind]) -> Result<(), LoadError> {
        let (object, Document { api_version, kind: name, origin, .. }) =
            (document.object()?, document);
        let (api_version, name) = (&*api_version, &*name);
        let kind = Kind::built_in(api_version, name)
            .filter(|kind| kind.resource().is_some_and(|it| it.verbs.contains(&"watch")));
        let unknown = || format!("the sandbox has no kind {name:?} in version {api_version:?}");
        let defined = || {
            custom.iter().copied().find(|it| it.name() == name && it.api_version() == api_version)
        };
        match kind.or_else(defined).ok_or_else(unknown) {
            Ok(kind) => self.entries.push(Entry { kind, object, origin }),
            // A dump holds whatever its cluster had, and the rest of it is still of use.
            Err(cause) if is_from_dump(&object) => {
                let warning = format!("{}: left objects out, as {cause}", origin.file.name);
                if !self.warnings.contains(&warning) {
                    self.warnings.push(warning);
                }
            }
            Err(cause) => return Err(origin.error("kind", cause)),
        }
        Ok(())
    }
}

pub(crate) fn is_from_dump(object: &Value) -> bool {
    !object["metadata"]["uid"].text().is_empty()
}
