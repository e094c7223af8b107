use serde_json::{Value as Json, json};

use super::*;

struct OnlyGet;

impl Authorizer for OnlyGet {
    fn authorize(&self, check: &AccessCheck) -> Decision {
        Decision { allowed: check.verb == "get", reason: format!("{check:?}"), error: None }
    }
}

fn compiler(variables: &[(&str, &str)]) -> Compiler {
    let mut compiler =
        Compiler::new(Declarations { params: true, authorizer: true, variables: true });
    for (name, source) in variables {
        compiler.add_variable(name, source).unwrap();
    }
    compiler
}

fn run(compiler: Compiler, source: &str, result: ResultType) -> Result<Json, String> {
    let expression = compiler.compile(source, result).map_err(|error| error.to_string())?;
    let object = json!({"spec": {"replicas": 3, "ports": [80, 443]}});
    let request = json!({"resource": {"group": "apps", "resource": "deployments"}, "name": "web"});
    let inputs = Inputs {
        object: &object,
        request: &request,
        authorizer: Some(&OnlyGet),
        ..Inputs::default()
    };
    let variables = compiler.into_variables();
    Evaluator::new(inputs, &variables, BUDGET)
        .evaluate(&expression)
        .map_err(|error| error.to_string())
}

fn test(variables: &[(&str, &str)], source: &str) -> Result<Json, String> {
    run(compiler(variables), source, ResultType::Bool)
}

#[test]
fn an_expression_must_have_the_type_that_its_place_needs() {
    assert_eq!(
        test(&[], "object.spec.ports.all(p, p < 500) && oldObject == null"),
        Ok(true.into())
    );
    assert_eq!(test(&[], "object.spec.paused").unwrap_err(), "must evaluate to bool but got dyn");
    assert_eq!(run(compiler(&[]), "null", ResultType::StringOrNull), Ok(Json::Null));
    assert!(test(&[], "request.nome == ''").unwrap_err().contains("1:8: undefined field 'nome'"));
    assert!(compiler(&[]).compile_message("authorizer.path('/').check('get').reason()").is_err());
}

#[test]
fn a_variable_fails_only_the_expressions_that_read_it() {
    let variables = [("broken", "object.status"), ("twice", "object.spec.replicas * 2")];
    assert_eq!(test(&variables, "variables.twice == 6"), Ok(true.into()));
    assert_eq!(
        test(&variables, "variables.broken == 1").unwrap_err(),
        "expression 'variables.broken == 1' resulted in error: \
         composited variable \"broken\" fails to evaluate: no such key: status"
    );
}

#[test]
fn a_variable_is_charged_once() {
    let compiler = compiler(&[("may", "authorizer.path('/').check('get').allowed()")]);
    let expression = compiler.compile("variables.may && variables.may", ResultType::Bool).unwrap();
    let variables = compiler.into_variables();
    let inputs = Inputs { authorizer: Some(&OnlyGet), ..Inputs::default() };

    let mut evaluator = Evaluator::new(inputs, &variables, 350_011);
    assert_eq!(evaluator.evaluate(&expression), Ok(true.into()));
    assert_eq!(evaluator.remaining_budget(), 4);
    assert_eq!(evaluator.evaluate(&expression), Ok(true.into()));
    assert_eq!(evaluator.evaluate(&expression), Err(EvalError::OutOfBudget));
}

#[test]
fn the_authorizer_is_asked_what_the_chain_of_calls_names() {
    let asked = |chain: &str| {
        run(compiler(&[]), &format!("authorizer.{chain}.check('get').reason()"), ResultType::String)
    };
    let check = |service_account, attributes| {
        let target = AccessTarget::Resource(attributes);
        Ok(format!("{:?}", AccessCheck { service_account, verb: "get".into(), target }).into())
    };
    let deployments = ResourceAttributes {
        group: "apps".into(),
        resource: "deployments".into(),
        ..Default::default()
    };

    let web = ResourceAttributes { name: "web".into(), ..deployments.clone() };
    assert_eq!(asked("requestResource"), check(None, web));
    assert_eq!(
        asked(
            "serviceAccount('lab', 'bot').group('apps').resource('deployments').labelSelector('a=b')"
        ),
        check(
            Some(("lab".into(), "bot".into())),
            ResourceAttributes { label_selector: "a=b".into(), ..deployments }
        )
    );
}

#[test]
fn long_chains_of_variables_fail_without_overflowing_the_stack() {
    let mut chain = compiler(&[("v0", "dyn(variables).v0")]);
    for n in 1..1000 {
        chain
            .add_variable(&format!("v{n}"), &format!("[1].map(x, variables.v{})[0]", n - 1))
            .unwrap();
    }
    let error = run(chain, "variables.v999 == 1", ResultType::Bool).unwrap_err();
    assert!(error.ends_with("max recursion depth exceeded"), "{error}");

    let error = test(&[("own", "dyn(variables).own")], "variables.own == 1").unwrap_err();
    assert!(error.ends_with("refers to itself"), "{error}");
}
