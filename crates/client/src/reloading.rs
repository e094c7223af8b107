//! Tokens, certificates and keys, whose files may be replaced while we run.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

/// Where a kubeconfig keeps some bytes.
#[derive(Debug)]
pub(crate) enum DataSource {
    Inline(Vec<u8>),
    File(PathBuf),
}

impl DataSource {
    /// From the fields `<field>-data` and `<field>`, of which the first wins.
    pub(crate) fn of(
        field: &str,
        data: Option<&str>,
        path: Option<&str>,
    ) -> Result<Option<Self>, String> {
        let Some(data) = data.filter(|data| !data.is_empty()) else {
            return Ok(path.map(|path| Self::File(path.into())));
        };
        let bytes = BASE64_STANDARD.decode(data.replace(['\r', '\n'], ""));
        Ok(Some(Self::Inline(bytes.map_err(|_| format!("{field}-data is not base64"))?)))
    }

    pub(crate) fn read(&self) -> Result<Cow<'_, [u8]>, String> {
        match self {
            Self::Inline(bytes) => Ok(bytes.into()),
            Self::File(path) => std::fs::read(path)
                .map(Cow::Owned)
                .map_err(|cause| format!("cannot read {path:?}: {cause}")),
        }
    }
}

type Parse<T, const N: usize> = fn(&[Vec<u8>; N]) -> Result<T, String>;

/// A value that follows its sources. They are read at each use, since the old credential may be
/// revoked as soon as the new one is in place.
#[derive(Debug)]
pub(crate) struct Reloading<T, const N: usize> {
    sources: [DataSource; N],
    parse: Parse<T, N>,
    last: Mutex<([Vec<u8>; N], T)>,
}

impl<T: Clone, const N: usize> Reloading<T, N> {
    /// The `fallback` serves until the sources can be used. Without one, they must be usable now.
    pub(crate) fn new(
        sources: [DataSource; N],
        parse: Parse<T, N>,
        fallback: Option<T>,
    ) -> Result<Self, String> {
        let mut contents = [const { Vec::new() }; N];
        let value = read_into(&mut contents, &sources).and_then(|_| parse(&contents));
        let value = value.or_else(|cause| fallback.ok_or(cause))?;
        Ok(Self { sources, parse, last: Mutex::new((contents, value)) })
    }

    pub(crate) fn current(&self) -> T {
        let (contents, value) = &mut *self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let reloaded = read_into(contents, &self.sources)
            .and_then(|has_changed| has_changed.then(|| (self.parse)(contents)).transpose());
        match reloaded {
            Ok(Some(new)) => *value = new,
            Ok(None) => {}
            // In mid-rotation a file is empty or missing, or a key does not fit its certificate.
            Err(cause) => tracing::debug!("keeping the last credential: {cause}"),
        }
        value.clone()
    }
}

/// Says whether anything changed. A failure changes nothing.
fn read_into(contents: &mut [Vec<u8>], sources: &[DataSource]) -> Result<bool, String> {
    let read: Vec<_> = sources.iter().map(DataSource::read).collect::<Result<_, _>>()?;
    let changed = contents.iter_mut().zip(read).filter(|(old, new)| old[..] != new[..]);
    Ok(changed.map(|(old, new)| *old = new.into_owned()).count() > 0)
}
