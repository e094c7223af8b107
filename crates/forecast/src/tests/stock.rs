//! A verdict is for the manager that runs the cluster, faults included.

use super::*;
use crate::{Manager, Verdict};

/// What becomes of a new workload under stock, and under rollcall.
fn under_each(current: &[Manifest], new: &Manifest) -> [Outcome; 2] {
    [Manager::Stock, Manager::Rollcall].map(|manager| {
        let options = Options { manager: Some(manager), ..Options::default() };
        try_plan(brought_up(current), &[new.clone()], &options).unwrap().workloads.remove(0)
    })
}

#[test]
fn a_stateful_set_with_a_long_name_stalls_only_under_stock() {
    let [stock, rollcall] = under_each(&[node("a", "2")], &fixtures::stateful_set(&"n".repeat(55)));
    assert_eq!((stock.verdict, stock.reason), (Verdict::Stalls, Some("StockFault")));
    assert_eq!(changes(&stock.fixes), ["give the StatefulSet a name of at most 52 characters"]);
    assert_eq!(rollcall.verdict, Verdict::Completes);
}

#[test]
fn a_runtime_class_that_rules_out_a_node_stalls_a_daemon_set_only_under_stock() {
    let class = object("node.k8s.io/v1", "RuntimeClass", "gvisor")
        .with(json!({"handler": "gvisor", "scheduling": {"nodeSelector": {HOSTNAME: "a"}}}));
    let agent = daemon_set().pod_spec(json!({"runtimeClassName": "gvisor"}));
    let [stock, rollcall] = under_each(&[node("a", "2"), node("b", "2"), class], &agent);
    assert_eq!((stock.verdict, stock.reason), (Verdict::Stalls, Some("StockFault")));
    assert!(stock.cause.unwrap().contains("can never run on the node b"));
    assert_eq!(rollcall.verdict, Verdict::Completes);
}
