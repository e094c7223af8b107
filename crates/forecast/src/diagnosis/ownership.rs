//! Who would undo a change that kubectl made to an object.

use std::fmt;

use rollcall_objects::codec::Encoded;
use rollcall_objects::{Annotations, ObjectMeta, Text, WireMeta};
use serde::Deserialize;

/// The label with which Flux marks what it applies, and the kind whose name is its value.
const FLUX_LABELS: [(&str, &str); 2] = [
    ("helm.toolkit.fluxcd.io/name", "HelmRelease"),
    ("kustomize.toolkit.fluxcd.io/name", "Kustomization"),
];
const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";

/// What an object is made from, and so where a lasting change to it must be made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// Another object, such as an operator's custom resource.
    Object { kind: Text, name: Text },
    /// A HelmRelease or a Kustomization.
    Flux { kind: &'static str, name: Text },
    /// An application, by name if the object tells it.
    ArgoCd(Option<Text>),
    /// A release that Helm has installed.
    Helm { release: Text, namespace: Text },
    /// A chart that Helm has rendered, for a release of this name. Anything may apply it.
    HelmChart(Option<Text>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ManagedFieldsEntry {
    manager: Text,
}

impl Owner {
    /// The owner of any object. Flux and Argo CD come before Helm, since they install charts too.
    pub(crate) fn of(json: &str) -> Result<Option<Self>, serde_json::Error> {
        let wire: WireMeta<Annotations, Vec<ManagedFieldsEntry>> =
            Encoded::json(json).metadata()?;
        let (meta, annotations) = (wire.meta(), &wire.annotations);
        Ok(Self::object(&meta)
            .or_else(|| Self::flux(&meta))
            .or_else(|| Self::argo_cd(&meta, annotations, &wire.managed_fields))
            .or_else(|| Self::helm(&meta, annotations)))
    }

    fn object(meta: &ObjectMeta) -> Option<Self> {
        // Not every operator marks its reference as the controller's.
        let custom = || meta.owners.iter().find(|owner| owner.api_version.contains('.'));
        let owner = meta.controller().or_else(custom)?;
        Some(Self::Object { kind: owner.kind.clone(), name: owner.name.clone() })
    }

    fn flux(meta: &ObjectMeta) -> Option<Self> {
        let mut labels = FLUX_LABELS.into_iter();
        labels.find_map(|(label, kind)| {
            Some(Self::Flux { kind, name: meta.labels.get(label)?.clone() })
        })
    }

    fn argo_cd(
        meta: &ObjectMeta,
        annotations: &Annotations,
        writers: &[ManagedFieldsEntry],
    ) -> Option<Self> {
        let tracked = annotations.get("argocd.argoproj.io/tracking-id");
        let application = tracked.and_then(|id| id.split(':').next()).map(Text::from);
        let application =
            application.or_else(|| meta.labels.get("argocd.argoproj.io/instance").cloned());
        let has_written = writers.iter().any(|writer| writer.manager.starts_with("argocd-"));
        (application.is_some() || has_written)
            .then(|| Self::ArgoCd(application.or_else(|| meta.labels.get(INSTANCE_LABEL).cloned())))
    }

    fn helm(meta: &ObjectMeta, annotations: &Annotations) -> Option<Self> {
        let annotation = |name| annotations.get(name).map(|value| Text::from(&**value));
        if let Some(release) = annotation("meta.helm.sh/release-name") {
            let namespace = annotation("meta.helm.sh/release-namespace");
            let namespace = namespace.unwrap_or_else(|| meta.key.namespace.clone());
            return Some(Self::Helm { release, namespace });
        }
        let manager = meta.labels.get("app.kubernetes.io/managed-by")?;
        (*manager == "Helm").then(|| Self::HelmChart(meta.labels.get(INSTANCE_LABEL).cloned()))
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object { kind, name } => write!(f, "the {kind} {name}"),
            Self::Flux { kind, name } => write!(f, "the Flux {kind} {name}"),
            Self::ArgoCd(Some(name)) => write!(f, "the Argo CD application {name}"),
            Self::ArgoCd(None) => f.write_str("its Argo CD application"),
            Self::Helm { release, .. } | Self::HelmChart(Some(release)) => {
                write!(f, "the Helm release {release}")
            }
            Self::HelmChart(None) => f.write_str("its Helm chart"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_tool_that_has_the_last_word_is_the_owner() {
        let helm = json!({"meta.helm.sh/release-name": "shop"});
        let chart = json!({"app.kubernetes.io/managed-by": "Helm", INSTANCE_LABEL: "shop"});
        let operator = json!([{"apiVersion": "acme.io/v1", "kind": "Redis", "name": "cache"}]);
        let tracked = json!({"argocd.argoproj.io/tracking-id": "prod:apps/Deployment:a/b"});
        for (metadata, expected) in [
            (json!({"labels": {INSTANCE_LABEL: "shop"}}), ""),
            (json!({"annotations": helm}), "the Helm release shop"),
            (json!({"labels": chart}), "the Helm release shop"),
            (json!({"labels": chart, "annotations": tracked}), "the Argo CD application prod"),
            (
                json!({"labels": chart, "managedFields": [{"manager": "argocd-controller"}]}),
                "the Argo CD application shop",
            ),
            (
                json!({"annotations": helm, "labels": {FLUX_LABELS[0].0: "shop"}}),
                "the Flux HelmRelease shop",
            ),
            (json!({"labels": chart, "ownerReferences": operator}), "the Redis cache"),
        ] {
            let owner = Owner::of(&json!({"metadata": metadata}).to_string()).unwrap();
            assert_eq!(owner.map(|owner| owner.to_string()).unwrap_or_default(), expected);
        }
    }
}
