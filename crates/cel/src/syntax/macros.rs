//! Calls that are syntax: `has`, the comprehensions, and `optMap`.

use super::{Comprehension, Expr, Fold, Kind, OptMap, Selection};
use crate::error::Issue;

/// The macro that has this name and this many arguments, or else a plain call.
pub(super) fn call(
    offset: usize,
    name: &str,
    target: Option<Expr>,
    mut args: Vec<Expr>,
) -> Result<Expr, Issue> {
    let Some(target) = target else {
        let is_has = name == "has" && args.len() == 1;
        return match args.pop_if(|_| is_has) {
            None => Ok(Expr::call(offset, name, false, args)),
            Some(Expr { kind: Kind::Select(operand, field, Selection::Value), .. }) => {
                Ok(Expr::new(offset, Kind::Select(operand, field, Selection::Presence)))
            }
            Some(other) => Err(Issue::at(other.offset, "invalid argument to has() macro")),
        };
    };

    let is_opt_map = matches!((name, args.len()), ("optMap" | "optFlatMap", 2));
    let comprehension = comprehension(name, args.len());
    let Some(mut body) = args.pop_if(|_| is_opt_map || comprehension.is_some()) else {
        args.insert(0, target);
        return Ok(Expr::call(offset, name, true, args));
    };
    let variable_count = comprehension.map_or(1, |(_, count)| count);
    let mut filter = args.split_off(variable_count).pop();
    let mut variables = variables(name, &args)?;

    let Some((fold, _)) = comprehension else {
        let (variable, is_flat) = (variables.remove(0), name == "optFlatMap");
        return Ok(Expr::new(
            offset,
            Kind::OptMap(OptMap { target, variable, body, is_flat }.into()),
        ));
    };
    if name == "filter" {
        filter = Some(std::mem::replace(&mut body, args.remove(0)));
    }
    let comprehension = Comprehension { fold, range: target, variables, filter, body };
    Ok(Expr::new(offset, Kind::Comprehension(comprehension.into())))
}

/// With the number of its variables.
fn comprehension(name: &str, arity: usize) -> Option<(Fold, usize)> {
    Some(match (name, arity) {
        ("all", 2 | 3) => (Fold::All, arity - 1),
        ("exists", 2 | 3) => (Fold::Exists, arity - 1),
        ("exists_one", 2 | 3) | ("existsOne", 3) => (Fold::ExistsOne, arity - 1),
        ("map", 2 | 3) | ("filter", 2) => (Fold::List, 1),
        ("transformList", 3 | 4) => (Fold::List, 2),
        ("transformMap", 3 | 4) => (Fold::MapValues, 2),
        ("transformMapEntry", 3 | 4) => (Fold::MapEntries, 2),
        _ => return None,
    })
}

fn variables(macro_name: &str, args: &[Expr]) -> Result<Vec<String>, Issue> {
    let mut names = Vec::new();
    for arg in args {
        let message = match (&arg.kind, macro_name) {
            (Kind::Global(name), _) if names.contains(name) => {
                format!("duplicate variable name: {name}")
            }
            (Kind::Global(name), _) if name == "__result__" => {
                "iteration variable overwrites accumulator variable".into()
            }
            (Kind::Global(name), _) => {
                names.push(name.clone());
                continue;
            }
            (_, "map" | "filter") => "argument is not an identifier".into(),
            (_, "optMap" | "optFlatMap") => {
                format!("{macro_name}() variable name must be a simple identifier")
            }
            _ => "argument must be a simple name".into(),
        };
        return Err(Issue::at(arg.offset, message));
    }
    Ok(names)
}
