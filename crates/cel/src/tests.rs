//! The limits, and properties of generated expressions. What each function returns is compared with
//! the real server by the recorded scripts `tests/replies/cel-*.yaml`.

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::rule::Expression;
use crate::{RuntimeError, Schema};

fn schema() -> Schema {
    let word = json!({"type": "string", "maxLength": 12});
    let properties = json!({
        "word": word,
        "number": {"type": "integer"},
        "words": {"type": "array", "maxItems": 4, "items": word},
    });
    Schema::new(&json!({"type": "object", "properties": properties}), false)
}

fn outcome(source: &str) -> Result<bool, String> {
    let rule = Expression::rule(source, &schema(), false).map_err(|error| error.to_string())?;
    rule.holds(&json!({}), None).result.map_err(|error| error.to_string())
}

#[test]
fn the_deepest_expressions_run_and_deeper_ones_are_refused() {
    // Unoptimized, they need more than a test's 2 MiB. The sandbox has a main thread's 8.
    let thread = std::thread::Builder::new().stack_size(6 << 20);
    thread.spawn(check_depths).unwrap().join().unwrap();
}

fn check_depths() {
    for (open, close) in
        [("(", ")"), ("[", "][0]"), ("dyn(", ")"), ("", " + 0"), ("[1].map(x, ", ")[0]")]
    {
        let nested = |depth: usize| format!("{}1{} == 1", open.repeat(depth), close.repeat(depth));
        let deepest =
            (1..300).rev().find(|depth| crate::syntax::parse(&nested(*depth)).is_ok()).unwrap();
        assert!((120..=250).contains(&deepest), "{open}: {deepest}");
        assert_eq!(outcome(&nested(deepest)), Ok(true));
        assert!(outcome(&nested(6000)).unwrap_err().contains("recursion"));
    }
}

#[test]
fn work_that_kubernetes_does_not_charge_for_is_bounded_too() {
    let doubled =
        |start: &str, step: &str| format!("[{start}]{}", format!(".map(x, {step})").repeat(60));
    let too_costly = Err(RuntimeError::CostLimit.to_string());
    assert_eq!(outcome(&format!("{}.size() > 0", doubled("dyn('a')", "x + x"))), too_costly);
    assert_eq!(outcome(&format!("{}.size() > 0", doubled("[1]", "x + x"))), too_costly);
    assert_eq!(
        outcome(&format!("'%s'.format({}) != ''", doubled("dyn(1)", "dyn([x, x])"))),
        too_costly
    );

    let huge_type = format!("{}.size() > 0", doubled("1", "{x: x}"));
    assert!(outcome(&huge_type).unwrap_err().contains("too complex"));
    let deep_value = format!("{}.size() > 0", doubled("dyn(1)", "dyn([[[[[x]]]]])"));
    assert!(outcome(&deep_value).unwrap_err().contains("nested"));
}

/// For each type, ways to make it. A capital after `$` stands for an expression of another.
const GRAMMAR: [(char, &[&str]); 4] = [
    (
        'B',
        &[
            "true",
            "has(self.word)",
            "!$B",
            "($B && $B)",
            "($B || $B)",
            "($I < $I)",
            "($S == $S)",
            "$S.contains($S)",
            "$S.matches('^a+é?$')",
            "$L.all(x, $B || x == $S)",
            "$L.exists_one(x, x != $S)",
            "isIP($S)",
            "isURL($S)",
            "isQuantity($S)",
            "isSemver($S, true)",
        ],
    ),
    (
        'I',
        &[
            "1",
            "-2",
            "($I + $I)",
            "($I / $I)",
            "size($S)",
            "$L.size()",
            "$S.lastIndexOf($S, $I)",
            "($B ? $I : $I)",
            "self.?number.orValue($I)",
        ],
    ),
    (
        'S',
        &[
            "'aé'",
            "self.word",
            "($S + $S)",
            "$S.substring($I)",
            "$S.replace('a', 'bb')",
            "$S.charAt($I)",
            "$L[$I]",
            "$S.trim()",
        ],
    ),
    (
        'L',
        &[
            "['a']",
            "self.words",
            "[$S, $S]",
            "($L + $L)",
            "$L.map(x, x + $S)",
            "$L.filter(x, $B)",
            "$S.split($S)",
        ],
    ),
];

fn generate(rng: &mut Rng, ty: char, depth: usize) -> String {
    let forms = GRAMMAR.iter().find(|(known, _)| *known == ty).unwrap().1;
    let form = forms[rng.usize(..if depth == 0 { 2 } else { forms.len() })];
    let mut parts = form.split('$');
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| match part.chars().next() {
        Some(ty @ 'A'..='Z') => text + &generate(rng, ty, depth - 1) + &part[1..],
        _ => text + "$" + part,
    })
}

fn object(rng: &mut Rng) -> Json {
    let word = |rng: &mut Rng| {
        (0..rng.usize(..=12))
            .map(|_| rng.choice(['a', 'é', '1', '.', ' ']).unwrap())
            .collect::<String>()
    };
    let words: Vec<_> = (0..rng.usize(..=4)).map(|_| word(rng)).collect();
    json!({"word": word(rng), "words": words, "number": rng.i64(-1..4)})
}

#[test]
fn a_well_typed_rule_meets_no_error_of_types_and_its_negation_has_the_other_value() {
    let (mut rng, schema, mut decided) = (Rng::with_seed(13), schema(), 0);
    for _ in 0..1500 {
        let (source, object) = (generate(&mut rng, 'B', 4), object(&mut rng));
        let run = |source: &str| {
            Expression::rule(source, &schema, false).unwrap().holds(&object, None).result
        };
        let result = run(&source);
        assert!(!format!("{result:?}").contains("overload"), "{source}: {result:?}");
        assert_eq!(run(&format!("!({source})")), result.clone().map(|holds| !holds), "{source}");
        decided += usize::from(result.is_ok());
    }
    assert!(decided > 750, "{decided}");
}

#[test]
fn a_damaged_rule_is_refused_with_a_position_or_runs() {
    let (mut rng, schema, mut refused) = (Rng::with_seed(13), schema(), 0);
    let marks: Vec<_> = "'\"\\()[]{}.,?:-!éb0u=\n".chars().collect();
    for _ in 0..3000 {
        let mut chars: Vec<_> = generate(&mut rng, 'B', 3).chars().collect();
        let at = rng.usize(..chars.len());
        chars.splice(at..at + rng.usize(..2), rng.bool().then(|| marks[rng.usize(..marks.len())]));
        let source = String::from_iter(chars);
        match Expression::rule(&source, &schema, false) {
            Ok(rule) => assert!(rule.holds(&object(&mut rng), None).cost < 10_000, "{source}"),
            Err(crate::CompileError::Issues(text)) => {
                assert!(
                    text.starts_with("ERROR: <input>:") && text.ends_with(['^', '＾']),
                    "{text}"
                );
                refused += 1;
            }
            Err(_) => {}
        }
    }
    assert!((1000..2900).contains(&refused), "{refused}");
}
