//! Finds the fields that a JSON body names twice. Parsing it as a `Value` keeps only the last.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

/// As many as a real server reports.
const MAX_REPORTED: usize = 100;

/// Their paths, such as `spec.containers[0].name`.
pub(crate) fn find(json: &[u8]) -> serde_json::Result<Vec<String>> {
    let mut found = Vec::new();
    Search { path: &mut String::new(), found: &mut found }
        .deserialize(&mut serde_json::Deserializer::from_slice(json))?;
    Ok(found)
}

struct Search<'a> {
    path: &'a mut String,
    found: &'a mut Vec<String>,
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> DeserializeSeed<'de> for Search<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! pass_over {
    ($($method:ident($($value:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $value)?) -> Result<(), E> {
            Ok(())
        })*
    };
}

impl<'de> Visitor<'de> for Search<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    pass_over!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (Self { path, found }, mut index) = (self, 0);
        let length = path.len();
        loop {
            *path += &format!("[{index}]");
            let item = items.next_element_seed(Search { path, found })?;
            path.truncate(length);
            if item.is_none() {
                return Ok(());
            }
            index += 1;
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (Self { path, found }, mut seen) = (self, HashSet::new());
        let length = path.len();
        while let Some(Name(name)) = fields.next_key()? {
            path.extend([if length == 0 { "" } else { "." }, &name]);
            if !seen.insert(name) && found.len() < MAX_REPORTED {
                found.push(path.clone());
            }
            fields.next_value_seed(Search { path, found })?;
            path.truncate(length);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_counts_twice_only_within_one_object() {
        let json = br#"{"a": [{"b": 1}, {"b": null, "\u0062": 2.5}], "c": {"a": "x"}, "a": true}"#;
        assert_eq!(super::find(json).unwrap(), ["a[1].b", "a"]);
    }
}
