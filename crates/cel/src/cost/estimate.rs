//! The most that an expression can cost, for any value that its schema allows.
//!
//! The small constants are the costs of the operators that cel-go expands each macro into.

use super::path::{Path, Step};
use super::tariff::Arguments;
use super::{LIST, MAP, Size, Tariff, sum};
use crate::schema::Schema;
use crate::syntax::{Call, Comprehension, Expr, Fold, Kind, Literal, OptMap, Selection};
use crate::types::Type;

pub(crate) fn estimate(expr: &Expr, root: &Schema) -> u64 {
    Estimator { root, locals: Vec::new() }.estimate(expr).cost
}

#[derive(Clone, Default)]
struct Estimate<'a> {
    cost: u64,
    path: Path<'a>,
    /// As far as the expression itself tells. It takes precedence over the schema's.
    size: Option<Size>,
    /// For a variable of a macro, if the schema tells nothing.
    fallback_size: Option<Size>,
    /// The sizes of the keys and the values of a list or a map that the expression builds.
    entries: Option<[Size; 2]>,
}

impl Estimate<'_> {
    fn costing(cost: u64) -> Self {
        Self { cost, ..Self::default() }
    }
}

struct Estimator<'a> {
    root: &'a Schema,
    locals: Vec<Estimate<'a>>,
}

impl<'a> Estimator<'a> {
    fn estimate(&mut self, expr: &'a Expr) -> Estimate<'a> {
        match &expr.kind {
            Kind::Literal(literal) => {
                let size = match literal {
                    Literal::String(text) => text.chars().count(),
                    Literal::Bytes(bytes) => bytes.len(),
                    _ => 1,
                };
                Estimate { size: Some(Size::exactly(size)), ..Estimate::default() }
            }
            Kind::Global(name) | Kind::TypeName(name) => {
                Estimate { path: Path::default().join(Step::Field(name)), ..Estimate::costing(1) }
            }
            Kind::Local(slot) => self.locals.get(*slot).cloned().unwrap_or_default(),
            Kind::Select(operand, field, selection) => self.select(operand, field, *selection),
            Kind::Call(call) => self.call(call),
            Kind::And(operands) | Kind::Or(operands) => {
                Estimate::costing(sum(operands.iter().map(|operand| self.estimate(operand).cost)))
            }
            Kind::Conditional(parts) => {
                let [(condition, _), (first, size), (second, other_size)] =
                    parts.each_ref().map(|part| self.sized(part));
                Estimate {
                    size: Some(size.union(other_size)),
                    entries: union(first.entries, second.entries),
                    ..Estimate::costing(sum([condition.cost, first.cost.max(second.cost)]))
                }
            }
            Kind::List(items) => {
                let (cost, item) = self.all(items.iter().map(|item| &item.value));
                collection(sum([LIST, cost]), items.len(), [Size::exactly(1), item])
            }
            Kind::Map(entries) => {
                let (key_cost, key) = self.all(entries.iter().map(|(key, _)| key));
                let (value_cost, value) = self.all(entries.iter().map(|(_, it)| &it.value));
                collection(sum([MAP, key_cost, value_cost]), entries.len(), [key, value])
            }
            Kind::Comprehension(comprehension) => self.comprehension(comprehension),
            Kind::OptMap(opt_map) => self.opt_map(opt_map),
        }
    }

    fn size(&self, estimate: &Estimate, ty: &Type) -> Option<Size> {
        estimate
            .size
            .or_else(|| estimate.path.max_size(self.root).map(Size::up_to))
            .or_else(|| ty.is_scalar().then(|| Size::exactly(1)))
            .or(estimate.fallback_size)
    }

    fn sized(&mut self, expr: &'a Expr) -> (Estimate<'a>, Size) {
        let estimate = self.estimate(expr);
        let size = self.size(&estimate, &expr.ty).unwrap_or(Size::UNKNOWN);
        (estimate, size)
    }

    /// Their total cost, and the range of their sizes.
    fn all(&mut self, exprs: impl Iterator<Item = &'a Expr>) -> (u64, Size) {
        let parts =
            exprs.map(|expr| self.sized(expr)).map(|(estimate, size)| (estimate.cost, size));
        let total = parts.reduce(|(cost, size), next| (sum([cost, next.0]), size.union(next.1)));
        total.unwrap_or((0, Size::exactly(0)))
    }

    fn select(&mut self, operand: &'a Expr, field: &'a str, selection: Selection) -> Estimate<'a> {
        let Estimate { cost, path, .. } = self.estimate(operand);
        match selection {
            Selection::Presence => Estimate::costing(cost),
            Selection::Optional => Estimate::costing(sum([cost, 1])),
            Selection::Value => {
                let own = matches!(operand.ty, Type::Map(..) | Type::Object(_)).into();
                Estimate {
                    path: path.join(Step::Field(field)),
                    ..Estimate::costing(sum([cost, own]))
                }
            }
        }
    }

    fn call(&mut self, call: &'a Call) -> Estimate<'a> {
        // The server visits a call's target after its other arguments, which `Path` can tell.
        let (target, rest) = call.args.split_at(call.is_member.into());
        let mut args = Vec::new();
        for arg in rest.iter().chain(target) {
            args.push(self.sized(arg));
        }
        args.rotate_right(target.len());
        let (args, sizes): (Vec<_>, Vec<_>) = args.into_iter().unzip();
        let first = args.first().cloned().unwrap_or_default();
        let first_type = call.args.first().map_or(&Type::Dyn, |arg| &arg.ty);
        let arguments = self.arguments(call, &first, sizes);

        let mut result = Estimate::default();
        for overload in &call.overloads {
            let (mut cost, size) = overload.tariff.estimate(&arguments);
            match (overload.tariff, &args[..]) {
                (Tariff::Identity, _) => {
                    (result.size, result.entries) = (self.size(&first, first_type), first.entries);
                }
                (Tariff::Index, _) => {
                    result.size = first.entries.map(|[_, value]| value);
                    result.path = first.path.join(Step::Element);
                }
                (Tariff::ListConcatenation, [left, right]) => {
                    result.entries = union(left.entries, right.entries);
                }
                (Tariff::Equality, _) if call.name == "_==_" => {
                    cost = opaque_equality(call, &arguments).unwrap_or(cost);
                }
                _ => {}
            }
            result.cost = result.cost.max(cost);
            result.size = [result.size, size].into_iter().flatten().reduce(Size::union);
        }
        result.cost = sum(args.iter().map(|arg| arg.cost).chain([result.cost]));
        result
    }

    fn arguments(&self, call: &Call, first: &Estimate, sizes: Vec<Size>) -> Arguments {
        let items = match call.args.first().map(|arg| &arg.ty) {
            Some(Type::List(item)) => {
                let size = || first.path.max_element_size(self.root).unwrap_or(u64::MAX);
                Some(matches!(**item, Type::String | Type::Bytes).then(size))
            }
            _ => None,
        };
        let literal_limit = match call.args.last().map(|arg| &arg.kind) {
            Some(Kind::Literal(Literal::Int(limit))) => Some(limit.cast_unsigned()),
            _ => None,
        };
        Arguments { sizes, items, literal_limit }
    }

    fn comprehension(&mut self, comprehension: &'a Comprehension) -> Estimate<'a> {
        let Comprehension { fold, range: range_expr, variables, filter, body } = comprehension;
        let range = self.estimate(range_expr);
        let is_list = matches!(range_expr.ty, Type::List(_));
        let steps = [if is_list { Step::Index } else { Step::Key }, Step::Element];
        let outer = self.locals.len();
        for part in (usize::from(is_list && variables.len() == 1)..2).take(variables.len()) {
            let path = range.path.join(steps[part]);
            let fallback_size = range.entries.map(|sizes| sizes[part]);
            self.locals.push(Estimate { path, fallback_size, ..Estimate::costing(1) });
        }
        let filter = filter.as_ref().map_or(0, |filter| self.estimate(filter).cost);
        let (body, body_size) = self.sized(body);
        self.locals.truncate(outer);

        let (once, each) = match fold {
            Fold::All => (1, 3),
            Fold::Exists => (1, 4),
            Fold::ExistsOne => (2, 2),
            Fold::List => (LIST + 1, LIST + 2),
            Fold::MapValues => (MAP + 1, 3),
            Fold::MapEntries => (MAP + 1, 2),
        };
        let count = self.size(&range, &range_expr.ty).unwrap_or(Size::UNKNOWN);
        let cost =
            sum([range.cost, once, count.max.saturating_mul(sum([each, filter, body.cost]))]);
        let builds = matches!(fold, Fold::List | Fold::MapValues | Fold::MapEntries);
        Estimate {
            size: builds.then_some(count),
            entries: (*fold == Fold::List).then(|| [Size::exactly(1), Size::up_to(body_size.max)]),
            ..Estimate::costing(cost)
        }
    }

    fn opt_map(&mut self, opt_map: &'a OptMap) -> Estimate<'a> {
        let target = self.estimate(&opt_map.target).cost;
        self.locals.push(Estimate::costing(1));
        let body = self.estimate(&opt_map.body).cost;
        self.locals.pop();
        Estimate::costing(sum([target, target, body, LIST + 2, u64::from(!opt_map.is_flat)]))
    }
}

fn collection<'a>(cost: u64, len: usize, entries: [Size; 2]) -> Estimate<'a> {
    Estimate { size: Some(Size::exactly(len)), entries: Some(entries), ..Estimate::costing(cost) }
}

fn union(first: Option<[Size; 2]>, second: Option<[Size; 2]>) -> Option<[Size; 2]> {
    let ([key, value], [other_key, other_value]) = first.zip(second)?;
    Some([key.union(other_key), value.union(other_value)])
}

/// Values of the libraries' types have no size, and yet are cheap to compare with `==`.
fn opaque_equality(call: &Call, arguments: &Arguments) -> Option<u64> {
    let [left, right] = &call.args[..] else { return None };
    match left.ty {
        _ if left.ty != right.ty => None,
        Type::Opaque("kubernetes.NamedFormat") => Some(7),
        Type::Opaque("kubernetes.URL") => {
            let known = arguments.sizes.last().filter(|size| size.max < u64::MAX);
            Some(known.map_or(1, |size| size.max.div_ceil(10)))
        }
        Type::Opaque(_) => Some(1),
        _ => None,
    }
}
