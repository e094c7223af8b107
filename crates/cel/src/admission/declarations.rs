//! The types of the variables that admission expressions see.

use std::sync::LazyLock;

use crate::types::Type;

pub(super) static REQUEST: LazyLock<Type> = LazyLock::new(|| {
    let kind = object("GroupVersionKind", "group version kind", []);
    let resource = object("GroupVersionResource", "group version resource", []);
    let extra = Type::map(Type::String, strings());
    let user = object("UserInfo", "username uid", [("groups", strings()), ("extra", extra)]);
    let others = [
        ("kind", kind.clone()),
        ("requestKind", kind),
        ("resource", resource.clone()),
        ("requestResource", resource),
        ("userInfo", user),
        ("dryRun", Type::Bool),
        ("options", Type::Dyn),
    ];
    object("AdmissionRequest", "subResource requestSubResource name namespace operation", others)
});

pub(super) static NAMESPACE: LazyLock<Type> = LazyLock::new(|| {
    let labels = Type::map(Type::String, Type::String);
    let others = [
        ("labels", labels.clone()),
        ("annotations", labels),
        ("creationTimestamp", Type::Timestamp),
        ("deletionTimestamp", Type::Timestamp),
        ("deletionGracePeriodSeconds", Type::Int),
        ("generation", Type::Int),
        ("finalizers", strings()),
    ];
    let metadata =
        object("NamespaceMetadata", "name generateName namespace UID resourceVersion", others);
    let spec = object("NamespaceSpec", "", [("finalizers", strings())]);
    let changed = [("lastTransitionTime", Type::Timestamp)];
    let condition = object("NamespaceCondition", "status type message reason", changed);
    let status = object("NamespaceStatus", "phase", [("conditions", Type::list(condition))]);
    object("Namespace", "", [("metadata", metadata), ("spec", spec), ("status", status)])
});

fn strings() -> Type {
    Type::list(Type::String)
}

fn object<const N: usize>(name: &str, string_fields: &str, others: [(&str, Type); N]) -> Type {
    let strings = string_fields.split_whitespace().map(|field| (field, Type::String));
    Type::object(&format!("kubernetes.{name}"), strings.chain(others))
}

/// The type that later expressions see a variable as. Only plain data keeps its own.
pub(super) fn variable_type(ty: &Type) -> Type {
    match ty {
        Type::Object(_) | Type::Opaque(_) | Type::Optional(_) | Type::Meta(_) => Type::Dyn,
        _ => ty.map_parameters(variable_type),
    }
}
