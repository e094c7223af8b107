//! The type checker. It resolves names and overloads, and gives each node its type.

mod inference;
pub(crate) mod literals;

use inference::{Inference, more_general};

use crate::error::Issue;
use crate::library;
use crate::syntax::{Call, Comprehension, Element, Expr, Fold, Kind, Literal, OptMap, Selection};
use crate::types::Type;

/// The variables of an environment.
pub(crate) type Globals<'a> = &'a [(&'static str, Type)];

/// Returns the errors that it finds.
pub(crate) fn check(expr: &mut Expr, globals: Globals) -> Vec<Issue> {
    let inference = Inference::default();
    let mut checker = Checker { globals, locals: Vec::new(), inference, issues: Vec::new() };
    checker.check(expr);
    checker.finish(expr);
    if checker.inference.is_exhausted() {
        return vec![Issue::of_whole("the types of the expression are too complex to check")];
    }
    checker.issues
}

pub(crate) fn undeclared(offset: usize, name: &str) -> Issue {
    Issue::at(offset, format!("undeclared reference to '{name}' (in container '')"))
}

fn mismatch(offset: usize, expected: &Type, found: &Type) -> Issue {
    Issue::at(offset, format!("expected type '{expected}' but found '{found}'"))
}

struct Checker<'a> {
    globals: Globals<'a>,
    locals: Vec<(String, Type)>,
    inference: Inference,
    issues: Vec<Issue>,
}

impl Checker<'_> {
    fn check(&mut self, expr: &mut Expr) -> Type {
        let offset = expr.offset;
        if let Some((kind, ty)) = expr.qualified_name().and_then(|name| self.look_up(name)) {
            (expr.kind, expr.ty) = (kind, ty.clone());
            return ty;
        }
        let ty = match &mut expr.kind {
            Kind::Literal(literal) => type_of(literal),
            Kind::Global(name) => self.fail(undeclared(offset, name)),
            Kind::Local(_) | Kind::TypeName(_) => expr.ty.clone(),
            Kind::Select(operand, field, selection) => {
                let operand = self.check(operand);
                self.select(offset, &operand, field, *selection)
            }
            Kind::Call(call) => self.call(offset, call),
            Kind::And(operands) | Kind::Or(operands) => self.logical(operands),
            Kind::Conditional(parts) => {
                let types = parts.each_mut().map(|part| self.check(part));
                self.apply(offset, "_?_:_", false, &types).0
            }
            Kind::List(items) => self.list(items),
            Kind::Map(entries) => self.map(entries),
            Kind::Comprehension(comprehension) => self.comprehension(offset, comprehension),
            Kind::OptMap(opt_map) => self.opt_map(offset, opt_map),
        };
        expr.ty = self.inference.resolve(&ty);
        expr.ty.clone()
    }

    fn finish(&self, expr: &mut Expr) {
        expr.ty = self.inference.finish(&expr.ty);
        expr.children().into_iter().for_each(|child| self.finish(child));
    }

    fn fail(&mut self, issue: Issue) -> Type {
        self.issues.push(issue);
        Type::Error
    }

    fn look_up(&self, name: String) -> Option<(Kind, Type)> {
        if let Some(slot) = self.locals.iter().rposition(|(local, _)| *local == name) {
            return Some((Kind::Local(slot), self.inference.resolve(&self.locals[slot].1)));
        }
        if let Some((_, ty)) = self.globals.iter().find(|(global, _)| *global == name) {
            return Some((Kind::Global(name), ty.clone()));
        }
        Type::named(&name).map(|ty| (Kind::TypeName(name), Type::Meta(ty.into())))
    }

    fn select(&mut self, offset: usize, operand: &Type, field: &str, selection: Selection) -> Type {
        let (target, is_optional) = match operand {
            Type::Optional(inner) => (&**inner, true),
            other => (other, selection == Selection::Optional),
        };
        let undefined = || Issue::at(offset, format!("undefined field '{field}'"));
        let selected = match target {
            Type::Map(_, value) => Type::clone(value),
            Type::Object(object) => match object.field(field).and_then(|it| it.ty.clone()) {
                Some(ty) => ty,
                None => self.fail(undefined()),
            },
            Type::Dyn | Type::Error | Type::Variable(_) => {
                self.inference.unify([(&Type::Dyn, target)]);
                Type::Dyn
            }
            Type::Opaque(name) if name.starts_with("kubernetes.") => {
                self.fail(Issue::at(offset, format!("unexpected failed resolution of '{name}'")))
            }
            _ => {
                self.fail(Issue::at(
                    offset,
                    format!("type '{target}' does not support field selection"),
                ));
                Type::Dyn
            }
        };
        match selection {
            Selection::Presence => Type::Bool,
            _ if is_optional => Type::optional(selected),
            _ => selected,
        }
    }

    fn call(&mut self, offset: usize, call: &mut Call) -> Type {
        // In `sets.contains(a, b)`, what stands before the dot is part of the function's name.
        let prefix = call.args.first().filter(|_| call.is_member).and_then(Expr::qualified_name);
        let qualified = prefix.map(|prefix| format!("{prefix}.{}", call.name));
        if let Some(name) = qualified.filter(|name| !library::overloads(name).is_empty()) {
            (call.name, call.is_member) = (name, false);
            call.args.remove(0);
        }
        let mut types = Vec::new();
        for arg in &mut call.args {
            types.push(self.check(arg));
        }
        let (result, overloads) = self.apply(offset, &call.name, call.is_member, &types);
        call.overloads = overloads;
        result
    }

    /// The result of a function, and its overloads that take such arguments.
    fn apply(
        &mut self,
        offset: usize,
        name: &str,
        is_member: bool,
        args: &[Type],
    ) -> (Type, Vec<&'static library::Overload>) {
        let declared = library::overloads(name);
        if declared.is_empty() {
            return (self.fail(undeclared(offset, name)), Vec::new());
        }
        let (mut result, mut fitting) = (None, Vec::new());
        for overload in declared {
            if overload.is_member != is_member || overload.parameters.len() != args.len() {
                continue;
            }
            let first = self.inference.allocate(overload.type_variables);
            let parameters: Vec<_> =
                overload.parameters.iter().map(|it| shift(it, first)).collect();
            if self.inference.unify(args.iter().zip(&parameters)) {
                let ty = self.inference.resolve(&shift(&overload.result, first));
                result = Some(if result.is_none_or(|other| other == ty) { ty } else { Type::Dyn });
                fitting.push(overload);
            }
        }
        let result = result.unwrap_or_else(|| {
            let mut types = args.iter().map(|ty| self.inference.finish(ty).to_string());
            let target = if is_member { types.next().map(|ty| ty + ".") } else { None };
            let (target, rest) = (target.unwrap_or_default(), types.collect::<Vec<_>>().join(", "));
            let message =
                format!("found no matching overload for '{name}' applied to '{target}({rest})'");
            self.fail(Issue::at(offset, message))
        });
        (result, fitting)
    }

    fn logical<'e>(&mut self, operands: impl IntoIterator<Item = &'e mut Expr>) -> Type {
        let mut result = Type::Bool;
        for operand in operands {
            let ty = self.check(operand);
            if !self.inference.unify([(&ty, &Type::Bool)]) {
                result = self.fail(mismatch(operand.offset, &Type::Bool, &ty));
            }
        }
        result
    }

    fn list(&mut self, items: &mut [Element]) -> Type {
        let mut common = None;
        for item in items {
            let ty = self.element(item);
            common = Some(self.join(common, ty));
        }
        Type::list(common.unwrap_or_else(|| self.inference.fresh()))
    }

    fn map(&mut self, entries: &mut [(Expr, Element)]) -> Type {
        let (mut keys, mut values) = (None, None);
        for (key, value) in entries {
            let (key, value) = (self.check(key), self.element(value));
            (keys, values) = (Some(self.join(keys, key)), Some(self.join(values, value)));
        }
        let [key, value] = [keys, values].map(|ty| ty.unwrap_or_else(|| self.inference.fresh()));
        Type::map(key, value)
    }

    fn element(&mut self, element: &mut Element) -> Type {
        match self.check(&mut element.value) {
            Type::Optional(inner) if element.is_optional => Type::clone(&inner),
            ty if element.is_optional && ty != Type::Dyn => {
                self.fail(mismatch(element.value.offset, &Type::optional(ty.clone()), &ty))
            }
            ty => ty,
        }
    }

    fn join(&mut self, so_far: Option<Type>, next: Type) -> Type {
        match so_far {
            None => next,
            Some(ty) if self.inference.unify([(&ty, &next)]) => more_general(ty, next),
            Some(_) => Type::Dyn,
        }
    }

    /// The types of a range's keys or indices, and of its values.
    fn range(&mut self, range: &mut Expr) -> [Type; 2] {
        match self.check(range) {
            Type::List(item) => [Type::Int, Type::clone(&item)],
            Type::Map(key, value) => [Type::clone(&key), Type::clone(&value)],
            ty @ (Type::Dyn | Type::Error | Type::Variable(_)) => {
                self.inference.unify([(&Type::Dyn, &ty)]);
                [Type::Dyn, Type::Dyn]
            }
            ty => {
                let message = format!(
                    "expression of type '{ty}' cannot be range of a comprehension (must be list, map, or dynamic)"
                );
                [self.fail(Issue::at(range.offset, message)), Type::Error]
            }
        }
    }

    /// cel-go expands macros into operators, so an error in one is worded as that operator's.
    fn comprehension(&mut self, offset: usize, comprehension: &mut Comprehension) -> Type {
        let Comprehension { fold, range, variables, filter, body } = comprehension;
        let types = self.range(range);
        let key = types[0].clone();
        let skips_index = variables.len() == 1 && matches!(range.ty, Type::List(_));
        let outer = self.locals.len();
        self.locals
            .extend(variables.iter().cloned().zip(types.into_iter().skip(skips_index.into())));

        let filter = filter.as_mut().map(|filter| self.check(filter));
        let result = match fold {
            Fold::All | Fold::Exists => {
                self.logical([body]);
                Type::Bool
            }
            Fold::ExistsOne => {
                let types = [self.check(body), Type::Int, Type::Int];
                self.apply(offset, "_?_:_", false, &types);
                Type::Bool
            }
            Fold::List => Type::list(self.check(body)),
            Fold::MapValues => Type::map(key, self.check(body)),
            Fold::MapEntries => {
                let map = Type::map(self.inference.fresh(), self.inference.fresh());
                let types = [map.clone(), self.check(body)];
                self.apply(offset, "cel.@mapInsert", false, &types);
                map
            }
        };
        if let Some(filter) = filter {
            self.apply(offset, "_?_:_", false, &[filter, result.clone(), result.clone()]);
        }
        self.locals.truncate(outer);
        result
    }

    fn opt_map(&mut self, offset: usize, opt_map: &mut OptMap) -> Type {
        let target = [self.check(&mut opt_map.target)];
        self.apply(offset, "hasValue", true, &target);
        let (inner, _) = self.apply(offset, "value", true, &target);
        self.locals.push((opt_map.variable.clone(), inner));
        let body = self.check(&mut opt_map.body);
        self.locals.pop();
        let some = if opt_map.is_flat { body } else { Type::optional(body) };
        let types = [Type::Bool, some, Type::optional(self.inference.fresh())];
        self.apply(offset, "_?_:_", false, &types).0
    }
}

fn type_of(literal: &Literal) -> Type {
    match literal {
        Literal::Null => Type::Null,
        Literal::Bool(_) => Type::Bool,
        Literal::Int(_) => Type::Int,
        Literal::Uint(_) => Type::Uint,
        Literal::Double(_) => Type::Double,
        Literal::String(_) => Type::String,
        Literal::Bytes(_) => Type::Bytes,
    }
}

/// Renumbers the variables of a signature, for one use of it.
fn shift(ty: &Type, first: usize) -> Type {
    match ty {
        Type::Variable(number) => Type::Variable(first + number),
        _ => ty.map_parameters(|inner| shift(inner, first)),
    }
}
