//! Ingresses.

use serde_json::Value;

use super::typed_reference;
use crate::attributes::Attributes;
use crate::registry::Strategy;
use crate::validation::{FieldPath, Quoted, format, network};

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

pub(in crate::registry) const INGRESS: Strategy =
    Strategy { has_generation: true, validate, warnings, ..Strategy::PLAIN };

pub(in crate::registry) const STATUS: Strategy = Strategy {
    validate: |ingress, _| {
        for entry in ingress.get("status").get("loadBalancer").get("ingress").items() {
            network::load_balancer_ingress(&entry);
        }
    },
    warnings: |ingress, _| FieldPath::warnings_of(ingress, network::warn_of_load_balancer),
    ..Strategy::PLAIN
};

fn validate(ingress: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = ingress.get("spec");
    let (rules, class) = (spec.get("rules"), spec.get("ingressClassName"));
    match spec.present("defaultBackend") {
        Some(default) => backend(&default),
        None if rules.exists() => {}
        None => {
            spec.invalid_showing("null", "either `defaultBackend` or `rules` must be specified")
        }
    }
    for rule in rules.items() {
        if let Some(name) = rule.find("host") {
            network::not_an_address(&name);
            host(&name);
        }
        if let Some(http) = rule.present("http") {
            http.get("paths").require().items().for_each(|item| route(&item));
        }
    }
    for tls in spec.get("tls").items() {
        tls.get("hosts").items().for_each(|name| host(&name));
        tls.get("secretName").dns_subdomain();
    }
    class.conforms_if_present(format::dns_subdomain);
    let annotation = &ingress.value["metadata"]["annotations"][CLASS_ANNOTATION];
    ingress.get("annotations").get(CLASS_ANNOTATION).with_value(annotation).invalid_if(
        attributes.is_creation()
            && class.exists()
            && annotation.is_string()
            && annotation != class.value,
        "must match `ingressClassName` when both are specified",
    );
}

fn host(name: &FieldPath<'_>) {
    let is_wildcard = name.text().contains('*');
    name.conforms(if is_wildcard { format::wildcard_dns_subdomain } else { format::dns_subdomain });
}

fn route(route: &FieldPath<'_>) {
    let (path, path_type) = (route.get("path"), route.get("pathType"));
    if !path_type.exists() {
        return path_type.missing("pathType must be specified");
    }
    path_type.one_of(&["Exact", "ImplementationSpecific", "Prefix"]);
    let is_literal = matches!(path_type.text(), "Exact" | "Prefix");
    if is_literal || path_type.text() == "ImplementationSpecific" && path.is_set() {
        path.invalid_if(!path.text().starts_with('/'), "must be an absolute path");
    }
    if is_literal {
        for sequence in ["//", "/./", "/../", "%2f", "%2F"] {
            path.invalid_if(
                path.text().contains(sequence),
                format_args!("must not contain '{sequence}'"),
            );
        }
        for suffix in ["/..", "/."] {
            path.invalid_if(
                path.text().ends_with(suffix),
                format_args!("cannot end with '{suffix}'"),
            );
        }
    }
    backend(&route.get("backend"));
}

fn backend(backend: &FieldPath<'_>) {
    let refuse = |rule| backend.invalid_showing(Quoted(""), rule);
    let service = match (backend.present("resource"), backend.present("service")) {
        (Some(_), Some(_)) => return refuse("cannot set both resource and service backends"),
        (Some(resource), None) => return typed_reference(&resource),
        (None, None) => return refuse("resource or service backend is required"),
        (None, Some(service)) => service,
    };
    service.get("name").require_conforming(format::dns_1035_label);
    let port = service.get("port");
    match (port.find("name"), port.find("number")) {
        (Some(_), Some(_)) => refuse("cannot set both port name & port number"),
        (Some(port), None) | (None, Some(port)) => port.port(),
        (None, None) => backend.missing("port name or number is required"),
    }
}

fn warnings(ingress: &Value, attributes: &Attributes<'_>) -> Vec<String> {
    let is_annotated = ingress["metadata"]["annotations"][CLASS_ANNOTATION].is_string();
    if attributes.is_creation() && is_annotated && ingress["spec"]["ingressClassName"].is_null() {
        return vec![format!(
            "annotation \"{CLASS_ANNOTATION}\" is deprecated, please use 'spec.ingressClassName' instead"
        )];
    }
    Vec::new()
}
