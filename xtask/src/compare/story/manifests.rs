//! The objects that stories are made of.

use rollcall_fixtures::{claim_template, object, with};
use serde_json::{Value, json};

use crate::api::Kind;

/// The name of every story's workload.
pub(crate) const WORKLOAD: &str = "app";

/// What stays the same throughout a story.
#[derive(Clone, Copy)]
pub(crate) struct StorySettings {
    pub(crate) kind: Kind,
    /// Whether a deleted pod stays until the story reaps it.
    pub(crate) pods_linger: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Template {
    Plain,
    /// Holds the characters that JSON encoders disagree on.
    OddText,
    /// Tolerates the taints of [`NodeShape`], and uses the host's network.
    Tolerant,
    /// Keeps off [`NodeShape::Edge`] nodes by affinity.
    Choosy,
}

impl Template {
    pub(super) const ALL: [Self; 4] = [Self::Plain, Self::OddText, Self::Tolerant, Self::Choosy];

    /// The tag of its image, by which states name it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Plain => "v1",
            Self::OddText => "v2",
            Self::Tolerant => "v3",
            Self::Choosy => "v4",
        }
    }

    /// Every optional part is there, if only as `null`, so that this also serves as a merge patch.
    pub(crate) fn manifest(self, settings: StorySettings, namespace: &str) -> Value {
        let mut template = json!({
            "metadata": {"labels": {"app": WORKLOAD, "tier": "web"}, "annotations": null},
            "spec": {
                "containers": [{"name": "main", "image": format!("app:{}", self.name())}],
                "terminationGracePeriodSeconds": if settings.pods_linger { 600 } else { 0 },
                "nodeSelector": {"story": namespace, "pool": "main"},
                "affinity": null,
                "hostNetwork": null,
                "tolerations": null,
            },
        });
        match self {
            Self::Plain => {}
            Self::OddText => {
                let note = "<é> & \"ü\"\u{2028}日本";
                template["metadata"]["annotations"] = json!({"note": note});
                template["spec"]["containers"][0]["args"] = json!(["a && b < c", "tab\there"]);
            }
            Self::Tolerant => {
                template["spec"]["hostNetwork"] = json!(true);
                template["spec"]["tolerations"] = json!([
                    {"key": "dedicated", "operator": "Exists"},
                    {"key": "node.kubernetes.io/not-ready", "operator": "Exists",
                     "effect": "NoExecute", "tolerationSeconds": 60},
                ]);
            }
            Self::Choosy => {
                let term =
                    json!({"matchExpressions": [{"key": "edge", "operator": "DoesNotExist"}]});
                template["spec"]["affinity"] = json!({"nodeAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]},
                }});
            }
        }
        template
    }
}

impl StorySettings {
    pub(crate) fn workload(self, namespace: &str) -> Value {
        let mut template = Template::Plain.manifest(self, namespace);
        if matches!(self.kind, Kind::Job | Kind::CronJob) {
            template["spec"]["restartPolicy"] = json!("Never");
        }
        let spec = match self.kind {
            Kind::Job => json!({"template": template}),
            Kind::CronJob => {
                json!({"jobTemplate": {"metadata": {"labels": {"a": "b"}}, "spec": {"template": template, "backoffLimit": 0}}})
            }
            Kind::ReplicationController => {
                json!({"selector": {"app": WORKLOAD}, "template": template})
            }
            _ => json!({"selector": {"matchLabels": {"app": WORKLOAD}}, "template": template}),
        };
        let workload = object(self.kind.api_version(), &self.kind.to_string(), WORKLOAD);
        let mut workload = workload.metadata(json!({"labels": {"team": "blue"}})).json;
        // Not merged, which would drop the template's nulls.
        workload["spec"] = spec;
        workload
    }
}

/// A StatefulSet's `volumeClaimTemplates`.
pub(crate) fn claim_templates() -> Value {
    json!([with(claim_template(), json!({"metadata": {"labels": {"own": "label"}}}))])
}

/// A disruption budget over the workload's pods, whose `field` is at `limit`.
pub(crate) fn budget(field: &str, limit: &Value) -> Value {
    json!({
        "metadata": {"name": WORKLOAD, "labels": {"app": WORKLOAD}},
        "spec": {field: limit, "selector": {"matchLabels": {"app": WORKLOAD}}},
    })
}

/// The labels and taints of a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NodeShape {
    Plain,
    /// Has a taint that every daemon pod tolerates.
    Cordoned,
    Edge,
    /// Matches no template's node selector.
    OtherPool,
    NoSchedule,
    NoExecute,
}

impl NodeShape {
    pub(super) const ALL: [Self; 6] = [
        Self::Plain,
        Self::Cordoned,
        Self::Edge,
        Self::OtherPool,
        Self::NoSchedule,
        Self::NoExecute,
    ];

    /// A node without a name, and a merge patch that gives any node this shape.
    pub(crate) fn manifest(self, namespace: &str) -> Value {
        let taint = |key, effect| json!([{"key": key, "effect": effect}]);
        let taints = match self {
            Self::Cordoned => taint("node.kubernetes.io/unschedulable", "NoSchedule"),
            Self::NoSchedule => taint("dedicated", "NoSchedule"),
            Self::NoExecute => taint("dedicated", "NoExecute"),
            Self::Plain | Self::Edge | Self::OtherPool => Value::Null,
        };
        // No template tells a cordoned node from a plain one, so the state need not either.
        let shape = match self {
            Self::Cordoned => Self::Plain,
            other => other,
        };
        json!({
            "metadata": {"labels": {
                "story": namespace,
                "shape": format!("{shape:?}"),
                "pool": if self == Self::OtherPool { "other" } else { "main" },
                "edge": (self == Self::Edge).then_some("true"),
            }},
            "spec": {"taints": taints},
        })
    }
}

/// Applies a JSON merge patch, except that an empty object leaves an absent field `null`.
pub(crate) fn merge(target: &mut Value, patch: &Value) {
    let Some(patch) = patch.as_object() else {
        return target.clone_from(patch);
    };
    for (field, value) in patch {
        if !value.is_null() {
            merge(&mut target[field], value);
        } else if let Some(target) = target.as_object_mut() {
            target.remove(field);
        }
    }
}
