//! What can be known of a well-typed expression from its literals alone.

use super::mismatch;
use crate::error::{Issue, Result};
use crate::library::{Pattern, string_format, time};
use crate::syntax::{Call, Element, Expr, Kind};
use crate::types::Type;
use crate::{eval, go};

const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

/// Reports lists and maps of mixed types, and literal arguments that are malformed.
pub(crate) fn validate(expr: &mut Expr, mut allows_mixed: bool, issues: &mut Vec<Issue>) {
    match &expr.kind {
        Kind::List(items) if !allows_mixed => {
            issues.extend(outliers(items.iter().map(typed)).next())
        }
        Kind::Map(entries) if !allows_mixed => {
            issues.extend(outliers(entries.iter().map(|(key, _)| (key.offset, &key.ty))));
            issues.extend(outliers(entries.iter().map(|(_, value)| typed(value))));
        }
        Kind::Call(call) if call.name == "format" => {
            allows_mixed = true;
            issues.extend(format_arguments(expr.offset, call));
        }
        Kind::Call(call) => issues.extend(malformed_argument(call)),
        _ => {}
    }
    for child in expr.children() {
        validate(child, allows_mixed, issues);
    }
}

fn typed(element: &Element) -> (usize, &Type) {
    match &element.value.ty {
        Type::Optional(inner) if element.is_optional => (element.value.offset, inner),
        ty => (element.value.offset, ty),
    }
}

/// Those whose type is not that of the first.
fn outliers<'a>(mut types: impl Iterator<Item = (usize, &'a Type)>) -> impl Iterator<Item = Issue> {
    let first = types.next();
    types.filter_map(move |(offset, ty)| {
        first
            .filter(|(_, expected)| *expected != ty)
            .map(|(_, expected)| mismatch(offset, expected, ty))
    })
}

fn malformed_argument(call: &Call) -> Option<Issue> {
    let argument = call.args.get(usize::from(call.is_member))?;
    let text = argument.as_string_literal()?;
    let is_malformed = match &*call.name {
        "duration" => go::parse_duration(text).is_none(),
        "timestamp" => time::parse_timestamp(text).is_err(),
        "matches" => Pattern::new(text).is_err(),
        _ => false,
    };
    is_malformed.then(|| Issue::at(argument.offset, format!("invalid {} argument", call.name)))
}

fn format_arguments(offset: usize, call: &Call) -> Option<Issue> {
    let [template, Expr { kind: Kind::List(args), .. }] = &call.args[..] else { return None };
    let mut used = 0;
    for piece in string_format::pieces(template.as_string_literal()?, args.len()) {
        match piece {
            Err(message) => return Some(Issue::at(offset, message)),
            Ok(string_format::Piece::Text(_)) => {}
            Ok(string_format::Piece::Clause(clause)) => {
                let arg = &args.get(used)?.value;
                used += 1;
                if let Some(issue) = unformattable(&clause, arg) {
                    return Some(issue);
                }
            }
        }
    }
    let given = args.len();
    let message =
        format!("too many arguments supplied to string.format (expected {used}, got {given})");
    (given > used).then(|| Issue::at(offset, message))
}

/// The items of a literal list and the values of a literal map must suit the clause too.
fn unformattable(clause: &string_format::Clause, arg: &Expr) -> Option<Issue> {
    if let Some(message) = clause.refusal(arg.ty.name()) {
        return Some(Issue::at(arg.offset, message));
    }
    match &arg.kind {
        Kind::List(items) => items.iter().find_map(|item| unformattable(clause, &item.value)),
        Kind::Map(entries) => {
            entries.iter().find_map(|(_, entry)| unformattable(clause, &entry.value))
        }
        _ => None,
    }
}

/// Marks the constant parts, and prepares literal regular expressions. Fails if one of them does.
pub(crate) fn prepare(expr: &mut Expr) -> Result<()> {
    let mut has_constant_children = true;
    for child in expr.children() {
        prepare(child)?;
        has_constant_children &= child.is_constant;
    }
    match &mut expr.kind {
        Kind::Literal(_) | Kind::TypeName(_) | Kind::List(_) | Kind::Map(_) => {
            expr.is_constant = has_constant_children;
        }
        Kind::Call(call) if has_constant_children && CONVERSIONS.contains(&&*call.name) => {
            expr.is_constant = true;
            eval::constant(expr)?;
        }
        Kind::Call(call) if ["matches", "find", "findAll"].contains(&&*call.name) => {
            let literal = call.args.get(1).and_then(Expr::as_string_literal);
            call.pattern = literal.map(Pattern::new).transpose()?;
        }
        _ => {}
    }
    Ok(())
}
