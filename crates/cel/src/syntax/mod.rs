//! From source text to a tree. The checker then fills in the tree's types and overloads.

mod lexer;
mod macros;
mod parser;

pub(crate) use parser::parse;

use crate::library::{Overload, Pattern};
use crate::types::Type;

#[derive(Debug)]
pub(crate) struct Expr {
    pub(crate) kind: Kind,
    /// Where an error in it is shown: the byte of its operator, bracket or first character.
    pub(crate) offset: usize,
    pub(crate) ty: Type,
    /// Whether cel-go computes it once, so that it costs nothing to run.
    pub(crate) is_constant: bool,
    height: usize,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Literal(Literal),
    /// A variable of the environment. Until it is checked, any name.
    Global(String),
    /// A variable of a macro, by its position among those in scope.
    Local(usize),
    TypeName(String),
    Select(Box<Expr>, String, Selection),
    Call(Box<Call>),
    /// `a && b && c`. Its first false operand decides it, even after one that failed.
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Conditional(Box<[Expr; 3]>),
    List(Vec<Element>),
    Map(Vec<(Expr, Element)>),
    Comprehension(Box<Comprehension>),
    OptMap(Box<OptMap>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(String),
    Bytes(Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Selection {
    /// `a.b`
    Value,
    /// `a.?b`
    Optional,
    /// `has(a.b)`
    Presence,
}

#[derive(Debug)]
pub(crate) struct Call {
    /// An operator has cel-go's name, such as `_+_`.
    pub(crate) name: String,
    /// Whether the first argument stands before a dot.
    pub(crate) is_member: bool,
    pub(crate) args: Vec<Expr>,
    /// Those that fit the arguments' types. There are several if one of them is `dyn`.
    pub(crate) overloads: Vec<&'static Overload>,
    /// Its regular expression, if that is a literal.
    pub(crate) pattern: Option<Pattern>,
}

/// An item of a list or a value of a map. One marked with `?` is left out if it has no value.
#[derive(Debug)]
pub(crate) struct Element {
    pub(crate) value: Expr,
    pub(crate) is_optional: bool,
}

/// A macro that visits each element of a list or a map.
#[derive(Debug)]
pub(crate) struct Comprehension {
    pub(crate) fold: Fold,
    pub(crate) range: Expr,
    /// One for an item or a key; or two, for an index or a key and its value.
    pub(crate) variables: Vec<String>,
    pub(crate) filter: Option<Expr>,
    pub(crate) body: Expr,
}

/// What a comprehension makes of its body's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fold {
    All,
    Exists,
    ExistsOne,
    List,
    MapValues,
    MapEntries,
}

/// `optMap` and `optFlatMap`.
#[derive(Debug)]
pub(crate) struct OptMap {
    pub(crate) target: Expr,
    pub(crate) variable: String,
    pub(crate) body: Expr,
    pub(crate) is_flat: bool,
}

impl Expr {
    fn new(offset: usize, kind: Kind) -> Self {
        let mut expr = Self { kind, offset, ty: Type::Dyn, is_constant: false, height: 1 };
        expr.height += expr.children().iter().map(|child| child.height).max().unwrap_or(0);
        expr
    }

    fn call(offset: usize, name: &str, is_member: bool, args: Vec<Self>) -> Self {
        let call = Call { name: name.into(), is_member, args, overloads: vec![], pattern: None };
        Self::new(offset, Kind::Call(call.into()))
    }

    pub(crate) fn children(&mut self) -> Vec<&mut Self> {
        match &mut self.kind {
            Kind::Literal(_) | Kind::Global(_) | Kind::Local(_) | Kind::TypeName(_) => vec![],
            Kind::Select(operand, ..) => vec![operand],
            Kind::Call(call) => call.args.iter_mut().collect(),
            Kind::And(operands) | Kind::Or(operands) => operands.iter_mut().collect(),
            Kind::Conditional(parts) => parts.iter_mut().collect(),
            Kind::List(items) => items.iter_mut().map(|item| &mut item.value).collect(),
            Kind::Map(entries) => {
                entries.iter_mut().flat_map(|(key, element)| [key, &mut element.value]).collect()
            }
            Kind::Comprehension(comprehension) => {
                let Comprehension { range, filter, body, .. } = &mut **comprehension;
                [Some(range), filter.as_mut(), Some(body)].into_iter().flatten().collect()
            }
            Kind::OptMap(opt_map) => vec![&mut opt_map.target, &mut opt_map.body],
        }
    }

    /// `a.b.c` as one name, which may be that of a variable, a type or a library.
    pub(crate) fn qualified_name(&self) -> Option<String> {
        match &self.kind {
            Kind::Global(name) => Some(name.clone()),
            Kind::Select(operand, field, Selection::Value) => {
                Some(operand.qualified_name()? + "." + field)
            }
            _ => None,
        }
    }

    pub(crate) fn as_string_literal(&self) -> Option<&str> {
        match &self.kind {
            Kind::Literal(Literal::String(text)) => Some(text),
            _ => None,
        }
    }
}
