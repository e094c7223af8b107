//! The input is a CEL expression, and then after a NUL the text of `self.s`.

#![no_main]

use std::sync::LazyLock;

use rollcall_cel::Schema;
use rollcall_cel::admission::{Compiler, Declarations, Evaluator, Inputs, ResultType, Variables};
use rollcall_cel::rule::Expression;
use serde_json::json;

/// The fields are named as in `tests/replies/cel-values.yaml`, whose rules are the seeds.
static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let properties = json!({
        "s": {"type": "string"},
        "i": {"type": "integer"},
        "ios": {"x-kubernetes-int-or-string": true},
        "at": {"type": "string", "format": "date-time"},
        "l": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "integer"}},
        "m": {"type": "object", "additionalProperties": {"type": "number"}},
    });
    Schema::new(&json!({"type": "object", "properties": properties}), false)
});

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (source, text) = input.split_once('\0').unwrap_or((input, "aé"));
    let object =
        json!({"s": text, "i": i64::MIN, "ios": 1, "at": text, "l": [2, 1], "m": {"a": 0.5}});

    if let Ok(rule) = Expression::rule(source, &SCHEMA, false) {
        let evaluate = |rule: &Expression| rule.holds(&object, Some(&object));
        let plain = evaluate(&rule);
        // The wrapper's own nesting and cost may cross a limit.
        if let Ok(negated) = Expression::rule(&format!("!({source}\n)"), &SCHEMA, false)
            && let (Ok(holds), Ok(fails)) = (plain.result, evaluate(&negated).result)
        {
            assert_ne!(holds, fails);
            assert!(negated.estimated_cost() >= rule.estimated_cost());
        }
    }

    // Here nothing has a type until it runs.
    let compiler = Compiler::new(Declarations::default());
    if let Ok(expression) = compiler.compile(&source.replace("self", "object"), ResultType::Bool) {
        let (inputs, variables) =
            (Inputs { object: &object, ..Inputs::default() }, Variables::default());
        let result = Evaluator::new(inputs, &variables, rollcall_cel::BUDGET).evaluate(&expression);
        assert!(result.is_err() || result.is_ok_and(|value| value.is_boolean()));
    }
});
