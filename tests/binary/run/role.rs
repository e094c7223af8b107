//! The cluster roles in `deploy/`.

use std::collections::BTreeSet;

use rollcall_engine::Engine;
use rollcall_objects::manifest::read_yaml;
use rollcall_workloads::WorkloadController;
use serde_json::Value;

fn words(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().unwrap().iter().map(|word| word.as_str().unwrap())
}

#[test]
fn the_cluster_roles_grant_what_the_controllers_need_and_no_more() {
    let default = include_str!("../../../deploy/rbac.yaml");
    assert_grants(default, &WorkloadController::DEFAULT);
    let opt_in = include_str!("../../../deploy/rbac-opt-in.yaml");
    assert_grants(&format!("{default}---\n{opt_in}"), &WorkloadController::ALL);
    let chart = include_str!("../../../deploy/charts/rollcall-rollout/templates/cluster-role.yaml");
    assert_grants(chart, &[WorkloadController::Rollout]);
}

fn assert_grants(manifests: &str, controllers: &[WorkloadController]) {
    let mut engine = Engine::new(0);
    WorkloadController::add_all(controllers, &rollcall_workloads::Settings::default(), &mut engine);
    let optional = engine.optional_permissions();
    let needed = engine.permissions().iter().chain(&optional).map(|it| {
        let subresource = it.subresource.map(|name| format!("/{name}")).unwrap_or_default();
        format!("{} {}:{}{subresource}", it.verb, it.kind.group(), it.kind.plural())
    });

    let documents = read_yaml(manifests.as_bytes()).unwrap();
    let roles = documents.iter().filter(|it| it["kind"] == "ClusterRole");
    let mut granted = BTreeSet::new();
    for rule in roles.flat_map(|role| role["rules"].as_array().unwrap()) {
        assert_eq!(
            rule.as_object().unwrap().len(),
            3,
            "{rule} has more than groups, resources and verbs"
        );
        for group in words(&rule["apiGroups"]) {
            for resource in words(&rule["resources"]) {
                granted
                    .extend(words(&rule["verbs"]).map(|verb| format!("{verb} {group}:{resource}")));
            }
        }
    }
    assert_eq!(granted, needed.collect());
}
