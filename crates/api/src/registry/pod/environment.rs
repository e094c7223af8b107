//! Environment variables, and the downward API, which volumes use too.

use crate::validation::{FieldPath, Quoted, format, metadata};

const VARIABLE_FIELDS: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
/// Fields that the downward API knows, though no variable may have them.
const OTHER_FIELDS: [&str; 5] = [
    "metadata.annotations",
    "metadata.labels",
    "spec.restartPolicy",
    "spec.schedulerName",
    "status.phase",
];
const RESOURCES: [&str; 6] = [
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];
const BYTE_DIVISORS: &str = "1, 1k, 1M, 1G, 1T, 1P, 1E, 1Ki, 1Mi, 1Gi, 1Ti, 1Pi, 1Ei";
const TWO_SOURCES: &str = "may not have more than one field specified at a time";

/// A container's `env`.
pub(super) fn variables(variables: &FieldPath<'_>) {
    for variable in variables.items() {
        variable_name(variable.get("name").require());
        let Some(source) = variable.find("valueFrom") else { continue };
        if let Some(reference) = source.find("fieldRef") {
            field_reference(&reference, &VARIABLE_FIELDS);
        }
        if let Some(reference) = source.find("resourceFieldRef") {
            resource_reference(&reference, false);
        }
        for reference in
            ["configMapKeyRef", "secretKeyRef"].into_iter().filter_map(|field| source.find(field))
        {
            reference.get("name").conforms(format::dns_subdomain);
            reference.get("key").require().conforms_if_set(format::config_key);
        }
        let fault = match source.entries().count() {
            0 => {
                "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`"
            }
            _ if variable.get("value").is_set() => "may not be specified when `value` is not empty",
            1 => continue,
            _ => TWO_SOURCES,
        };
        source.invalid_showing(Quoted(""), fault);
    }
}

/// A container's `envFrom`.
pub(super) fn sources(sources: &FieldPath<'_>) {
    for source in sources.items() {
        variable_name(&source.get("prefix"));
        let mut count = 0;
        for reference in
            ["configMapRef", "secretRef"].into_iter().filter_map(|field| source.find(field))
        {
            count += 1;
            let name = reference.get("name");
            if name.require().is_set() {
                metadata::name_prefix(&name, format::dns_subdomain);
            }
        }
        match count {
            0 => sources
                .invalid_showing(Quoted(""), "must specify one of: `configMapRef` or `secretRef`"),
            1 => {}
            _ => sources.invalid_showing(Quoted(""), TWO_SOURCES),
        }
    }
}

fn variable_name(name: &FieldPath<'_>) {
    name.invalid_if(
        !name.text().bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'='),
        "a valid environment variable name must consist only of printable ASCII characters other than '='",
    );
}

/// A `fieldRef`, which may name one of the `allowed` fields, a label or an annotation.
pub(super) fn field_reference(reference: &FieldPath<'_>, allowed: &[&str]) {
    let (version, path) = (reference.get("apiVersion").text(), reference.get("fieldPath"));
    if !path.require().is_set() {
        return;
    }
    let field = if path.text() == "spec.host" { "spec.nodeName" } else { path.text() };
    let subscripted = field.strip_suffix("']").and_then(|rest| rest.split_once("['"));
    let fault = match subscripted.filter(|(map, _)| !map.is_empty()) {
        _ if version != "v1" => format!("unsupported pod version: {version}"),
        Some(("metadata.labels", key)) => {
            return reference.text_conforms(key, format::qualified_name);
        }
        Some(("metadata.annotations", key)) => {
            return reference.text_conforms(&key.to_lowercase(), format::qualified_name);
        }
        Some(_) => format!("field label does not support subscript: {field}"),
        None if VARIABLE_FIELDS.contains(&field) || OTHER_FIELDS.contains(&field) => {
            return path.with_value(&field.into()).one_of(allowed);
        }
        None => format!("field label not supported: {field}"),
    };
    path.invalid(format_args!("error converting fieldPath: {fault}"));
}

/// A `resourceFieldRef`.
pub(super) fn resource_reference(reference: &FieldPath<'_>, needs_container: bool) {
    let (resource, divisor) = (reference.get("resource"), reference.get("divisor"));
    let name = ["limits.", "requests."].iter().find_map(|side| resource.text().strip_prefix(side));
    let is_huge_pages = name.is_some_and(|name| name.starts_with("hugepages-"));
    if needs_container && !reference.get("containerName").is_set() {
        reference.get("containerName").missing("");
    } else if !is_huge_pages {
        resource.require_one_of(&RESOURCES);
    }
    let (divisors, topic) = match name {
        Some("cpu") => ("1m and 1", "cpu"),
        Some("memory") => (BYTE_DIVISORS, "memory"),
        Some("ephemeral-storage") => (BYTE_DIVISORS, "local ephemeral storage"),
        _ if is_huge_pages => (BYTE_DIVISORS, "hugepages"),
        _ => return,
    };
    if divisor.text() != "0" && !divisors.split([',', ' ']).any(|allowed| allowed == divisor.text())
    {
        divisor.invalid_showing(
            Quoted(resource.text()),
            format_args!(
                "only divisor's values {divisors} are supported with the {topic} resource"
            ),
        );
    }
}
