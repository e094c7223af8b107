//! The notation of the libraries' tables.
//!
//! `string.(int) -> bool` is a member of `string`, and `(string) -> int` a global function.
//! Semicolons part several signatures. `A` and `B` are type variables. A signature that ends in
//! `for int|double` stands for one with each of these types in the place of `T`.

use super::{Function, Overload, authorizer};
use crate::types::Type;

/// These have one implementation for all their overloads in cel-go, as operators do.
const UNGUARDED: [&str; 5] = ["size", "contains", "startsWith", "endsWith", "matches"];

pub(super) fn expand(function: &Function) -> Vec<(String, Overload)> {
    let mut overloads = Vec::new();
    for name in function.names.split_whitespace() {
        for signature in function.signatures.split(';') {
            let (signature, choices) = signature.split_once(" for ").unwrap_or((signature, ""));
            for choice in choices.split('|') {
                overloads.push((name.to_owned(), overload(function, name, signature, choice)));
            }
        }
    }
    overloads
}

fn overload(function: &Function, name: &str, signature: &str, choice: &str) -> Overload {
    let words = signature.split(|c: char| !c.is_ascii_alphabetic()).filter(|it| !it.is_empty());
    let words: Vec<_> = words.map(|word| if word == "T" { choice } else { word }).collect();
    let type_variables = ["A", "B"].iter().filter(|variable| words.contains(variable)).count();
    let mut words = words.into_iter();
    let mut parameters: Vec<_> = std::iter::from_fn(|| read_type(&mut words)).collect();
    Overload {
        is_member: signature.contains(".("),
        result: parameters.pop().unwrap_or(Type::Error),
        parameters,
        type_variables,
        tariff: function.tariff,
        run: function.run,
        checks_its_arguments: name.contains(['_', '@']) || UNGUARDED.contains(&name),
    }
}

/// Each constructor has a fixed number of parameters, so the punctuation is only for the reader.
fn read_type<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Type> {
    Some(match words.next()? {
        "A" => Type::Variable(0),
        "B" => Type::Variable(1),
        "dyn" => Type::Dyn,
        "duration" => Type::Duration,
        "timestamp" => Type::Timestamp,
        "list" => Type::list(read_type(words)?),
        "map" => Type::map(read_type(words)?, read_type(words)?),
        "optional" => Type::optional(read_type(words)?),
        "type" => Type::Meta(read_type(words)?.into()),
        "URL" => Type::Opaque("kubernetes.URL"),
        "Quantity" => Type::Opaque("kubernetes.Quantity"),
        "Semver" => Type::Opaque("kubernetes.Semver"),
        "Format" => Type::Opaque("kubernetes.NamedFormat"),
        "IP" => Type::Opaque("net.IP"),
        "CIDR" => Type::Opaque("net.CIDR"),
        "Authorizer" => Type::Opaque(authorizer::AUTHORIZER),
        "PathCheck" => Type::Opaque(authorizer::PATH_CHECK),
        "GroupCheck" => Type::Opaque(authorizer::GROUP_CHECK),
        "ResourceCheck" => Type::Opaque(authorizer::RESOURCE_CHECK),
        "Decision" => Type::Opaque(authorizer::DECISION),
        other => Type::named(other).unwrap_or(Type::Error),
    })
}

#[cfg(test)]
mod tests {
    use crate::library::OVERLOADS;

    #[test]
    fn every_signature_names_known_types() {
        for (name, overloads) in OVERLOADS.iter() {
            for ty in overloads.iter().flat_map(|it| it.parameters.iter().chain([&it.result])) {
                assert!(!ty.to_string().contains("!error!"), "{name}: {ty}");
            }
        }
    }
}
