//! Turns one side's objects into a [`State`].
//!
//! Everything is compared unless it is named here, so a field that nobody thought of still counts.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::mirror::{Objects, of_kind};
use super::state::{Object, State, node_of, template_of};
use crate::api::{Fields, Kind};

/// Stock drops an object's events once it has sent this many in a burst.
const STOCK_EVENT_BURST: i64 = 25;
/// Written on stock's side only.
const WAKE_UP_LABEL: &str = "wake-up";
const HASH_LABELS: [&str; 3] =
    ["pod-template-hash", "controller-revision-hash", "controller.kubernetes.io/hash"];

/// A change that makes stock look at an object, and that states leave out.
pub(super) fn wake_up_patch() -> Value {
    json!({"metadata": {"labels": {WAKE_UP_LABEL: Timestamp::now().as_millisecond().to_string()}}})
}

/// Remembers what each random string stands for, since a message or a pod may still name an
/// object that has gone.
pub(super) struct Canonicalizer {
    namespace: String,
    aliases: BTreeMap<String, String>,
    /// The stored bytes of each ControllerRevision, by UID.
    pub(super) revision_data: BTreeMap<String, String>,
}

impl Canonicalizer {
    pub(super) fn new(namespace: &str) -> Self {
        Self {
            namespace: namespace.to_owned(),
            aliases: BTreeMap::new(),
            revision_data: BTreeMap::new(),
        }
    }

    pub(super) fn state(&mut self, objects: &Objects) -> State {
        self.learn_hashes_and_uids(objects);
        self.number_nodes(objects);

        let mut entries: Vec<_> = objects
            .iter()
            .filter(|((kind, _), _)| *kind != Kind::Event)
            .map(|((kind, name), raw)| {
                let object = Object {
                    real_name: name.clone(),
                    body: self.body(*kind, raw),
                    // Whether a budget is ever seen without pods is a race.
                    reasons: reasons(objects, raw).filter(|_| *kind != Kind::PodDisruptionBudget),
                };
                (*kind, self.describe(*kind, raw), object)
            })
            .collect();
        // Pods that share a description are numbered by content; equal ones are interchangeable.
        entries.sort_by_cached_key(|(_, _, object)| object.body.to_string());

        let mut state = State::default();
        for (kind, description, object) in entries {
            let mut key = (kind, description.clone());
            let mut copy = 1;
            while state.objects.contains_key(&key) {
                copy += 1;
                key.1 = format!("{description} #{copy}");
            }
            state.objects.insert(key, object);
        }
        state
    }

    fn learn_hashes_and_uids(&mut self, objects: &Objects) {
        for ((kind, name), object) in objects {
            if *kind == Kind::Pod && !object.text("/spec/subdomain").is_empty() {
                self.aliases
                    .insert(object.text("/metadata/uid").to_owned(), format!("<uid of {name}>"));
            }
            if matches!(kind, Kind::Pod | Kind::Node | Kind::Event) {
                continue;
            }
            let labels = &object["metadata"]["labels"];
            let hash = HASH_LABELS.iter().find_map(|label| labels[label].as_str());
            if let Some(hash) = hash {
                let alias = format!("<{}>", template_of(object));
                self.aliases.insert(hash.to_owned(), alias);
            }
            let alias = format!("<uid of {}>", self.rename(name));
            let uid = object.text("/metadata/uid");
            self.aliases.insert(uid.to_owned(), alias);
        }
    }

    /// Stock updates a DaemonSet's nodes in random order, so a node is known by what it holds.
    fn number_nodes(&mut self, objects: &Objects) {
        let mut nodes: Vec<_> = of_kind(objects, Kind::Node).collect();
        for node in &nodes {
            let name = node.text("/metadata/name").to_owned();
            self.aliases.insert(name, "node".to_owned());
        }
        nodes.sort_by_cached_key(|node| {
            let mut pods: Vec<_> = of_kind(objects, Kind::Pod)
                .filter(|pod| node_of(pod) == node.text("/metadata/name"))
                .map(|pod| self.body(Kind::Pod, pod).to_string())
                .collect();
            pods.sort();
            (self.body(Kind::Node, node).to_string(), pods)
        });
        for (rank, node) in nodes.iter().enumerate() {
            let name = node.text("/metadata/name").to_owned();
            self.aliases.insert(name, format!("node-{rank}"));
        }
    }

    fn describe(&self, kind: Kind, object: &Value) -> String {
        if kind != Kind::Pod {
            return self.rename(object.text("/metadata/name"));
        }
        let health = object["status"]["message"].as_str().unwrap_or("Pending");
        let mut description = format!("{} {health}", template_of(object));
        if !node_of(object).is_empty() {
            description += &format!(" on {}", self.rename(node_of(object)));
        }
        if !object.text("/metadata/deletionTimestamp").is_empty() {
            description += ", terminating";
        }
        if object.items("/metadata/ownerReferences").is_empty() {
            description += ", orphan";
        }
        description
    }

    fn body(&self, kind: Kind, object: &Value) -> Value {
        let mut body = object.clone();
        let generation = object.number("/metadata/generation");
        let incidental = ["name", "uid", "resourceVersion", "creationTimestamp", "managedFields"];
        remove(&mut body["metadata"], &incidental);
        remove(&mut body["metadata"]["labels"], &[WAKE_UP_LABEL]);
        if let Some(time) = body.pointer_mut("/metadata/deletionTimestamp") {
            *time = json!("<set>");
        }
        match kind {
            // A story takes every node label and taint that matters from this one label.
            Kind::Node => return json!({"shape": object["metadata"]["labels"]["shape"]}),
            // The status is the story's own writing; this much of it tells pods apart.
            Kind::Pod => {
                remove(&mut body["metadata"], &["generation"]);
                body["status"] = json!({
                    "message": object["status"]["message"],
                    "restarts": object.number("/status/containerStatuses/0/restartCount"),
                });
            }
            Kind::PersistentVolumeClaim => {}
            Kind::Job | Kind::CronJob => {
                let status = &mut body["status"];
                status["conditions"] = conditions_by_type(object);
                for time in ["startTime", "completionTime", "lastSuccessfulTime"] {
                    status[time] = status[time].is_string().into();
                }
                // Stock clears it from 1.36 on, as rollcall does. The story is to go on to the resumption.
                if kind == Kind::Job && object["spec"]["suspend"] == true {
                    remove(status, &["startTime"]);
                }
                for job in status["active"].as_array_mut().into_iter().flatten() {
                    remove(job, &["resourceVersion"]);
                }
            }
            Kind::ControllerRevision => {
                body["data"] = json!(self.revision_data.get(object.text("/metadata/uid")));
            }
            _ => {
                let status = &mut body["status"];
                let behind = generation - status.number("/observedGeneration");
                remove(status, &["observedGeneration"]);
                status["generationsBehind"] = json!(behind);
                status["conditions"] = conditions_by_type(object);
                // The number of moves in which a Deployment resizes a set is a matter of timing.
                if !object.items("/metadata/ownerReferences").is_empty() {
                    remove(&mut body["metadata"], &["generation"]);
                }
            }
        }
        self.rename_all(&mut body);
        body
    }

    fn rename_all(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.rename(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.rename_all(item)),
            Value::Object(fields) => fields.values_mut().for_each(|it| self.rename_all(it)),
            _ => {}
        }
    }

    fn rename(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (random, alias) in &self.aliases {
            if text.len() >= random.len() && text.contains(random) {
                text = text.replace(random, alias);
            }
        }
        // Last, because the names of nodes contain it.
        text.replace(&self.namespace, "<story>")
    }
}

fn remove(object: &mut Value, fields: &[&str]) {
    if let Some(object) = object.as_object_mut() {
        object.retain(|field, _| !fields.contains(&field.as_str()));
    }
}

fn conditions_by_type(object: &Value) -> Value {
    let mut conditions = Map::new();
    for condition in object.items("/status/conditions") {
        let mut timeless = condition.clone();
        for time in ["/lastUpdateTime", "/lastProbeTime", "/lastTransitionTime"] {
            if let Some(time @ Value::String(_)) = timeless.pointer_mut(time) {
                *time = json!("<set>");
            }
        }
        merge_early_progress(&mut timeless);
        conditions.insert(condition.text("/type").to_owned(), timeless);
    }
    conditions.into()
}

/// Whether stock moves on from its first two reasons for a rollout under way depends on which of
/// its status writes meet a conflict, so all three count as the last.
fn merge_early_progress(condition: &mut Value) {
    let opening = match condition.text("/reason") {
        "NewReplicaSetCreated" => "Created new replica set ",
        "FoundNewReplicaSet" => "Found new replica set ",
        _ => return,
    };
    if let Some(set) = condition.text("/message").strip_prefix(opening) {
        condition["message"] = json!(format!("ReplicaSet {set} is progressing."));
        condition["reason"] = json!("ReplicaSetUpdated");
    }
}

fn reasons(objects: &Objects, object: &Value) -> Option<Vec<String>> {
    let mut reasons = BTreeSet::new();
    let mut count = 0;
    for event in of_kind(objects, Kind::Event) {
        if event["involvedObject"]["uid"] == object["metadata"]["uid"] {
            reasons.insert(format!("{} {}", event.text("/type"), event.text("/reason")));
            count += event.number("/count");
        }
    }
    // With no history to keep, stock may delete a Job before it has told of its end.
    if ["successfulJobsHistoryLimit", "failedJobsHistoryLimit"]
        .iter()
        .any(|it| object["spec"][it] == 0)
    {
        reasons.retain(|it| it != "Normal SawCompletedJob" && it != "Normal MissingJob");
    }
    // Whether stock tells of its patch of a claim depends on when it comes, and on conflicts.
    if object["spec"]["volumeClaimTemplates"].is_array() {
        reasons.retain(|it| !it.ends_with("Update"));
    }
    (count < STOCK_EVENT_BURST).then(|| reasons.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;
    use crate::compare::diff::differences;

    /// A revision, two nodes, and a pod on `busy_node`, under names drawn from `salt`.
    fn side(salt: &str, busy_node: &str, pod_label: &str) -> State {
        let spec = json!({"containers": [{"image": "app:v1"}], "nodeName": busy_node});
        let hash = format!("hash{salt}");
        let revision = json!({
            "metadata": {"uid": format!("uid{salt}"), "labels": {"controller-revision-hash": hash}},
            "data": {"spec": {"template": {"spec": spec}}},
        });
        let pod = json!({
            "metadata": {
                "creationTimestamp": salt,
                "labels": {"controller-revision-hash": hash, "tier": pod_label},
            },
            "spec": spec,
        });
        let objects = [
            (Kind::ControllerRevision, format!("app-{hash}"), revision),
            (Kind::Node, "left".to_owned(), json!({})),
            (Kind::Node, "right".to_owned(), json!({})),
            (Kind::Pod, format!("app-{salt}"), pod),
        ];
        let named = objects.map(|(kind, name, mut object)| {
            object["metadata"]["name"] = json!(name);
            ((kind, name), Rc::new(object))
        });
        Canonicalizer::new("story-1").state(&named.into())
    }

    #[test]
    fn names_hashes_times_and_the_choice_among_equal_nodes_do_not_count() {
        let found = differences(&side("1", "left", "web"), &side("2", "right", "web"));
        assert_eq!(found, []);
    }

    #[test]
    fn a_label_counts() {
        let found = differences(&side("1", "left", "web"), &side("2", "right", "db"));
        let paths: Vec<_> = found.iter().map(|it| it.path.as_str()).collect();
        assert_eq!(paths, [".metadata.labels.tier"]);
    }
}
