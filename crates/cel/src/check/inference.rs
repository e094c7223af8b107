//! Infers the types that signatures and empty literals leave open, by unification.

use std::cell::Cell;

use crate::types::Type;

/// A short expression can have a huge type, as `{x: x}` doubles that of `x`.
const MAX_STEPS: u32 = 1_000_000;
const MAX_DEPTH: u32 = 260;

#[derive(Default)]
pub(super) struct Inference {
    bindings: Vec<Option<Type>>,
    /// The bindings that the current attempt replaced.
    undo: Vec<(usize, Option<Type>)>,
    steps: Cell<u32>,
}

impl Inference {
    /// Whether it has given up. All its answers are then meaningless.
    pub(super) fn is_exhausted(&self) -> bool {
        self.steps.get() >= MAX_STEPS
    }

    /// Makes that many variables, and returns the number of the first.
    pub(super) fn allocate(&mut self, count: usize) -> usize {
        let first = self.bindings.len();
        self.bindings.resize(first + count, None);
        first
    }

    pub(super) fn fresh(&mut self) -> Type {
        Type::Variable(self.allocate(1))
    }

    /// With all that is known of its variables.
    pub(super) fn resolve(&self, ty: &Type) -> Type {
        self.substitute(ty, false, 0)
    }

    /// The same, and `dyn` for the others.
    pub(super) fn finish(&self, ty: &Type) -> Type {
        self.substitute(ty, true, 0)
    }

    /// Makes the types of each pair agree. If one pair cannot, nothing is learned from the others.
    pub(super) fn unify<'a>(
        &mut self,
        pairs: impl IntoIterator<Item = (&'a Type, &'a Type)>,
    ) -> bool {
        let all_agree = pairs.into_iter().all(|(left, right)| self.agree(left, right, 0));
        while let Some((variable, before)) = self.undo.pop() {
            if !all_agree {
                self.bindings[variable] = before;
            }
        }
        all_agree
    }

    fn step(&self, depth: u32) -> bool {
        let steps = if depth > MAX_DEPTH { MAX_STEPS } else { self.steps.get().saturating_add(1) };
        self.steps.set(steps);
        !self.is_exhausted()
    }

    fn substitute(&self, ty: &Type, is_final: bool, depth: u32) -> Type {
        match ty {
            Type::Variable(variable) => match &self.bindings[*variable] {
                Some(_) if !self.step(depth) => Type::Error,
                Some(bound) => self.substitute(bound, is_final, depth + 1),
                None if is_final => Type::Dyn,
                None => ty.clone(),
            },
            _ if ty.parameters().next().is_some() && !self.step(depth) => Type::Error,
            _ => ty.map_parameters(|inner| self.substitute(inner, is_final, depth + 1)),
        }
    }

    fn agree(&mut self, left: &Type, right: &Type, depth: u32) -> bool {
        match (left, right) {
            (Type::Variable(first), Type::Variable(second)) if first == second => true,
            (Type::Variable(first), Type::Variable(second)) if self.bindings[*second].is_none() => {
                self.bind(*second, left, depth) || self.bind(*first, right, depth)
            }
            (other, Type::Variable(variable)) | (Type::Variable(variable), other) => {
                self.bind(*variable, other, depth)
            }
            (Type::Dyn | Type::Error, _) | (_, Type::Dyn | Type::Error) => true,
            (Type::Null, other) | (other, Type::Null) => is_nullable(other),
            _ if left.name() != right.name() => false,
            (Type::Meta(_), _) => true,
            _ => left
                .parameters()
                .zip(right.parameters())
                .all(|(left, right)| self.step(depth) && self.agree(left, right, depth + 1)),
        }
    }

    fn bind(&mut self, variable: usize, ty: &Type, depth: u32) -> bool {
        let (binding, was_bound) = match self.bindings[variable].clone() {
            None => (ty.clone(), false),
            Some(bound) if self.step(depth) && self.agree(ty, &bound, depth + 1) => {
                (more_general(ty.clone(), bound), true)
            }
            Some(_) => return false,
        };
        if self.mentions(&binding, variable, depth) {
            return was_bound;
        }
        self.undo.push((variable, self.bindings[variable].replace(binding)));
        true
    }

    fn mentions(&self, ty: &Type, variable: usize, depth: u32) -> bool {
        let descend = |inner| !self.step(depth) || self.mentions(inner, variable, depth + 1);
        match ty {
            Type::Variable(other) => {
                *other == variable || self.bindings[*other].as_ref().is_some_and(descend)
            }
            _ => ty.parameters().any(descend),
        }
    }
}

fn is_nullable(ty: &Type) -> bool {
    use Type::{Duration, Null, Object, Opaque, Optional, Timestamp};
    matches!(ty, Null | Object(_) | Opaque(_) | Optional(_) | Duration | Timestamp)
}

/// Of two types that agree, the one that says less.
pub(super) fn more_general(first: Type, second: Type) -> Type {
    if says_no_more(&first, &second) { first } else { second }
}

fn says_no_more(first: &Type, second: &Type) -> bool {
    match (first, second) {
        (Type::Dyn | Type::Variable(_), _) | (Type::Meta(_), Type::Meta(_)) => true,
        _ => {
            first.name() == second.name()
                && first.parameters().zip(second.parameters()).all(|(a, b)| says_no_more(a, b))
        }
    }
}
