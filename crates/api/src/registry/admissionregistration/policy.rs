//! Validating admission policies and their bindings.

use rollcall_cel::admission::{Compiler, Declarations, ResultType};
use serde_json::Value;

use super::{FAILURE_POLICIES, SHARED, matching};
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::registry::built_in::keep_metadata;
use crate::validation::{FieldPath, Quoted, format, metadata};

/// The sandbox's own limit: each variable is compiled with the types of all before it.
const MAX_VARIABLES: usize = 1000;
const MAX_AUDIT_ANNOTATIONS: usize = 20;
const MAX_AUDIT_EXPRESSION_BYTES: usize = 5 << 10;
const RESERVED_WORDS: &str = "as break const continue else false for function if import in let \
    loop namespace null package return true var void while";

pub(in crate::registry) const POLICY: Strategy = Strategy { set_defaults, validate, ..SHARED };

pub(in crate::registry) const STATUS: Strategy =
    Strategy { prepare: keep_metadata, validate: validate_status, ..SHARED };

pub(in crate::registry) const BINDING: Strategy = Strategy {
    set_defaults: |binding| {
        binding.pointer_mut("/spec/matchResources").into_iter().for_each(matching::set_defaults);
    },
    validate: validate_binding,
    ..SHARED
};

fn set_defaults(policy: &mut Value) {
    policy["spec"].fill("failurePolicy", "Fail");
    policy.pointer_mut("/spec/matchConstraints").into_iter().for_each(matching::set_defaults);
}

fn validate(policy: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = policy.get("spec");
    let [params, constraints, variables, validations, annotations] =
        ["paramKind", "matchConstraints", "variables", "validations", "auditAnnotations"]
            .map(|field| spec.get(field));
    spec.get("failurePolicy").one_of(&FAILURE_POLICIES);
    if params.exists() {
        param_kind(&params);
    }
    if constraints.require().exists() {
        matching::check(&constraints);
        constraints.get("resourceRules").require();
    }
    matching::conditions(&spec.get("matchConditions"), params.exists());

    if variables.count() > MAX_VARIABLES {
        return variables
            .forbidden(format_args!("rollcall's sandbox takes at most {MAX_VARIABLES} variables"));
    }
    let mut compiler = Compiler::new(Declarations {
        params: params.exists(),
        authorizer: true,
        variables: variables.exists(),
    });
    variables.items().for_each(|item| variable(&item, &mut compiler));
    if !validations.exists() && !annotations.exists() {
        for list in [validations, annotations] {
            list.missing("validations or auditAnnotations must contain at least one item");
        }
    }
    validations.items().for_each(|item| validation(&item, &compiler));
    annotations.invalid_if(
        annotations.count() > MAX_AUDIT_ANNOTATIONS,
        format_args!("must not have more than {MAX_AUDIT_ANNOTATIONS} auditAnnotations"),
    );
    for annotation in annotations.items() {
        audit_annotation(&annotation, &attributes.key.name, &compiler);
    }
    annotations.distinct_by("key");
}

fn param_kind(params: &FieldPath<'_>) {
    let (api_version, kind) = (params.get("apiVersion"), params.get("kind"));
    let text = api_version.require().text();
    let (group, version) = text.split_once('/').unwrap_or(("", text));
    let report = |part, faults: Vec<String>| {
        if !faults.is_empty() {
            api_version.invalid_showing(Quoted(part), faults.join(","));
        }
    };
    if version.contains('/') {
        api_version.invalid(format_args!("unexpected GroupVersion string: {text}"));
    } else if api_version.is_set() {
        if !group.is_empty() {
            report(group, format::dns_subdomain(group));
        }
        match version {
            "" => api_version.invalid("version must be specified"),
            _ => report(version, format::dns_1035_label(version)),
        }
    }
    let faults = format::dns_1035_label(&kind.require().text().to_lowercase());
    kind.invalid_if(
        kind.is_set() && !faults.is_empty(),
        format_args!("may have mixed case, but should otherwise match: {}", faults.join(",")),
    );
}

/// The source of an expression, unless it is blank, which is reported.
fn source<'a>(expression: &FieldPath<'a>, field: &str) -> Option<&'a str> {
    let source = Some(expression.text()).filter(|source| !source.trim().is_empty());
    if source.is_none() {
        expression.missing(format_args!("{field} is not specified"));
    }
    source.filter(|_| !expression.is_report_full())
}

fn variable(variable: &FieldPath<'_>, compiler: &mut Compiler) {
    let (name, expression) = (variable.get("name"), variable.get("expression"));
    if let Some(text) = source(&name, "name") {
        let is_reserved = RESERVED_WORDS.split(' ').any(|word| word == text);
        name.invalid_if(
            is_reserved || !format::c_identifier(text).is_empty(),
            "must be a valid CEL identifier",
        );
    }
    if let Some(source) = source(&expression, "expression")
        && let Err(error) = compiler.add_variable(name.text(), source)
    {
        expression.invalid(error);
    }
}

fn validation(validation: &FieldPath<'_>, compiler: &Compiler) {
    let [expression, message_expression, message] =
        ["expression", "messageExpression", "message"].map(|field| validation.get(field));
    if let Some(source) = source(&expression, "expression")
        && let Err(error) = compiler.compile(source, ResultType::Bool)
    {
        expression.invalid(error);
    }
    for field in [message_expression, message] {
        let is_blank = field.is_set() && field.text().trim().is_empty();
        field.invalid_if(is_blank, "must be non-empty if specified");
    }
    if !message_expression.text().trim().is_empty()
        && let Err(error) = compiler.compile_message(message_expression.text())
    {
        message_expression.invalid(error);
    }
    message
        .invalid_if(message.text().trim().contains(['\n', '\r']), "must not contain line breaks");
    validation.get("reason").one_of_if_present(&["Forbidden", "Invalid", "RequestEntityTooLarge"]);
}

fn audit_annotation(annotation: &FieldPath<'_>, policy_name: &str, compiler: &Compiler) {
    let (key, expression) = (annotation.get("key"), annotation.get("valueExpression"));
    match policy_name {
        "" => key.invalid("requires metadata.name be non-empty"),
        _ => key.text_conforms(&format!("{policy_name}/{}", key.text()), format::qualified_name),
    }
    let Some(source) = source(&expression, "valueExpression").map(str::trim) else { return };
    if source.len() > MAX_AUDIT_EXPRESSION_BYTES {
        expression
            .missing(format_args!("must not exceed {MAX_AUDIT_EXPRESSION_BYTES} bytes in length"));
    } else if let Err(error) = compiler.compile(source, ResultType::StringOrNull) {
        expression.invalid(error);
    }
}

fn validate_status(policy: &FieldPath<'_>, _: &Attributes<'_>) {
    let status = policy.get("status");
    for warning in status.get("typeChecking").get("expressionWarnings").items() {
        warning.get("warning").require();
        warning.get("fieldRef").require();
    }
    metadata::conditions(&status.get("conditions"));
}

fn validate_binding(binding: &FieldPath<'_>, _: &Attributes<'_>) {
    let spec = binding.get("spec");
    spec.get("policyName").require_conforming(format::dns_subdomain);
    spec.present("paramRef").iter().for_each(param_ref);
    spec.present("matchResources").iter().for_each(matching::check);
    let actions = spec.get("validationActions");
    actions.require_saying("at least one validation action is required");
    actions.items().for_each(|action| action.one_of(&["Audit", "Deny", "Warn"]));
    actions.distinct_items();
    actions.invalid_if(
        actions.lists("Deny") && actions.lists("Warn"),
        "must not contain both Deny and Warn (repeating the same validation failure information in the API response and headers serves no purpose)",
    );
}

fn param_ref(reference: &FieldPath<'_>) {
    let (name, selector) = (reference.get("name"), reference.get("selector"));
    name.conforms(format::path_segment);
    metadata::selector(&selector);
    for field in [name, selector] {
        field.forbid_if(
            name.is_set() && selector.is_set(),
            "name and selector are mutually exclusive",
        );
    }
    if !name.is_set() && !selector.is_set() {
        reference.missing("one of name or selector must be specified");
    }
    reference.get("parameterNotFoundAction").require_one_of(&["Deny", "Allow"]);
}

#[cfg(test)]
mod tests {
    use rollcall_objects::{Kind, Time};
    use serde_json::json;

    use super::MAX_VARIABLES;
    use crate::{Api, ApiConfig, WriteOptions};

    #[test]
    fn too_many_variables_are_refused_before_they_are_compiled() {
        let variables = vec![json!({"name": "a", "expression": "("}); MAX_VARIABLES + 1];
        let policy = json!({"metadata": {"name": "a"}, "spec": {"variables": variables}});
        let (mut api, kind) =
            (Api::new(0, ApiConfig::default()), Kind::VALIDATING_ADMISSION_POLICY);
        let refusal =
            api.create(kind, "", policy, WriteOptions::default(), Time::default()).unwrap_err();
        assert!(refusal.message.ends_with("takes at most 1000 variables]"), "{refusal}");
    }
}
