//! The stories of Kubernetes' own Deployment tests, over HTTPS.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use futures_util::StreamExt;
use rollcall_fixtures::{Manifest, deployment, with, workload};
use serde_json::{Value, json};

use crate::sandbox::*;

const WEB: &str = "deployments/web";
const REVISION: &str = "deployment.kubernetes.io/revision";

fn web(image: &str) -> Manifest {
    deployment("web").selecting("web").image(image)
}

impl Sandbox {
    async fn deploy(&self, web: Manifest) -> Value {
        self.send("POST", "deployments", &web).await;
        self.rolled_out().await
    }

    async fn set_image(&self, image: &str) {
        self.patch(WEB, json!({"spec": {"template": pod(image)}})).await;
    }

    async fn rolled_out(&self) -> Value {
        self.until(WEB, |web| {
            web["status"]["observedGeneration"] == web["metadata"]["generation"]
                && ["replicas", "updatedReplicas", "availableReplicas"]
                    .iter()
                    .all(|it| web["status"][it] == web["spec"]["replicas"])
        })
        .await
    }

    /// A ReplicaSet of one pod, which a Deployment will adopt.
    async fn start_legacy_set(&self, annotations: Value) {
        let set = workload("ReplicaSet", "legacy").selecting("web");
        let set = set.metadata(json!({"annotations": annotations}));
        self.send("POST", "replicasets", &set).await;
        self.until("replicasets/legacy", |set| set["status"]["availableReplicas"] == 1).await;
    }

    async fn until_sizes(&self, expected: &[u64]) {
        self.until("replicasets", |list| {
            let sets = list["items"].as_array().unwrap().iter();
            let mut sizes: Vec<_> =
                sets.map(|set| set["status"]["replicas"].as_u64().unwrap()).collect();
            sizes.sort_unstable();
            sizes == expected
        })
        .await;
    }
}

#[tokio::test]
async fn deletion_takes_sets_and_pods_along() {
    let sandbox = Sandbox::start(&[]).await;
    sandbox.deploy(web("app:1")).await;
    sandbox.send("DELETE", WEB, &json!({"propagationPolicy": "Background"})).await;
    sandbox.until_count("replicasets", 0).await;
    sandbox.until_count("pods", 0).await;
}

#[tokio::test]
async fn a_rolling_update_goes_on_from_an_adopted_revision() {
    let sandbox = Sandbox::start(&[]).await;
    sandbox.start_legacy_set(json!({REVISION: "3546343826724305832"})).await;
    let web = sandbox.deploy(web("app:2")).await;
    assert_eq!(web["metadata"]["annotations"][REVISION], "3546343826724305833");
    sandbox.until_sizes(&[0, 1]).await;
}

#[tokio::test]
async fn recreate_never_shows_old_and_new_pods_together() {
    let sandbox = Sandbox::start(&[]).await;
    // The old pods take a while to stop, and a new one must wait for that too.
    let slow_to_stop = web("app:1").pod_annotation("rollcall/stop-seconds", "1.5");
    sandbox.deploy(slow_to_stop.replicas(3).recreate()).await;
    let mut events = sandbox.watch("pods?labelSelector=app%3Dweb").await;
    sandbox.set_image("app:2").await;
    sandbox.rolled_out().await;

    let (mut old, mut new, mut old_at_most) = (BTreeSet::new(), BTreeSet::new(), 0);
    while new.len() < 3 {
        let event = events.next().await.unwrap();
        let pod = &event["object"];
        let is_old = pod["spec"]["containers"][0]["image"] == "app:1";
        let pods = if is_old { &mut old } else { &mut new };
        if event["type"] == "DELETED" {
            pods.remove(name(pod));
        } else {
            pods.insert(name(pod).to_owned());
        }
        assert!(old.is_empty() || new.is_empty(), "{new:?} came while {old:?} were there");
        old_at_most = old_at_most.max(old.len());
    }
    assert_eq!(old_at_most, 3, "the watch should begin with the old pods");
}

#[tokio::test]
async fn a_history_limit_of_zero_leaves_one_set() {
    let sandbox = Sandbox::start(&[]).await;
    sandbox.start_legacy_set(json!({})).await;
    sandbox.deploy(web("app:2").spec(json!({"revisionHistoryLimit": 0}))).await;
    sandbox.until_sizes(&[1]).await;
}

#[tokio::test]
async fn a_stuck_rollout_rolls_over() {
    let sandbox = Sandbox::start(&[]).await;
    sandbox.start_legacy_set(json!({})).await;
    let broken = web(BROKEN_IMAGE).replicas(1).surge(1).unavailable(0).min_ready(1);
    sandbox.send("POST", "deployments", &broken).await;
    sandbox.until_sizes(&[1, 1]).await;
    sandbox.set_image("app:2").await;
    assert_eq!(sandbox.rolled_out().await["metadata"]["annotations"][REVISION], "2");
    sandbox.until_sizes(&[0, 0, 1]).await;
}

#[tokio::test]
async fn twenty_changes_in_a_row_end_in_a_complete_rollout() {
    let sandbox = Sandbox::start(&[]).await;
    sandbox.deploy(web("app:1").spec(json!({"replicas": 6, "revisionHistoryLimit": 2}))).await;
    for round in 0..20 {
        let change = match round * 3 % 5 {
            0 => json!({"spec": {"template": pod(&format!("app:round-{round}"))}}),
            1 => json!({"metadata": {"annotations": {"deprecated.deployment.rollback.to": "0"}}}),
            2 => json!({"spec": {"paused": round < 10}}),
            3 => json!({"spec": {"replicas": 4 + round % 4}}),
            _ => {
                sandbox
                    .send("DELETE", "pods?fieldSelector=spec.nodeName%3Dnode-1", &json!({}))
                    .await;
                continue;
            }
        };
        sandbox.send("PATCH", WEB, &change).await;
    }
    sandbox.rolled_out().await;
    sandbox
        .until(WEB, |web| condition(web, "Progressing")["reason"] == "NewReplicaSetAvailable")
        .await;
}

#[tokio::test]
async fn an_orphaned_set_is_adopted_again() {
    let sandbox = Sandbox::start(&[]).await;
    let uid = sandbox.deploy(web("app:1")).await["metadata"]["uid"].take();
    let set = sandbox.list("replicasets").await.remove(0);
    sandbox
        .send("DELETE", WEB, &json!({"orphanDependents": true, "preconditions": {"uid": uid}}))
        .await;
    sandbox.until_count("deployments", 0).await;

    let web = sandbox.deploy(web("app:1")).await;
    let [adopted] = &*sandbox.list("replicasets").await else { panic!("there should be one set") };
    assert_eq!(adopted["metadata"]["uid"], set["metadata"]["uid"]);
    assert_eq!(adopted["metadata"]["ownerReferences"][0]["uid"], web["metadata"]["uid"]);
}

#[tokio::test]
async fn the_scale_is_read_replaced_and_patched() {
    let (sandbox, path) = (Sandbox::start(&[]).await, "deployments/web/scale");
    sandbox.deploy(web("app:1")).await;
    let scale = sandbox.get(path).await;
    assert_eq!(scale["status"], json!({"replicas": 1, "selector": "app=web"}));
    let unconditional =
        with(scale, json!({"metadata": {"resourceVersion": null}, "spec": {"replicas": 2}}));
    assert_eq!(sandbox.send("PUT", path, &unconditional).await["spec"]["replicas"], 2);
    sandbox
        .patch(path, json!({"metadata": {"creationTimestamp": null}, "spec": {"replicas": 4}}))
        .await;
    assert_eq!(sandbox.rolled_out().await["spec"]["replicas"], 4);
}

#[tokio::test]
async fn scaling_keeps_the_proportion() {
    let sandbox = Sandbox::start(&[]).await;
    sandbox.deploy(web("app:1").replicas(10).surge(3).unavailable(2)).await;
    sandbox.set_image(BROKEN_IMAGE).await;
    sandbox.until_sizes(&[5, 8]).await;
    sandbox.patch(WEB, json!({"spec": {"replicas": 30}})).await;
    sandbox.until_sizes(&[13, 20]).await;
}

#[tokio::test]
async fn it_is_patched_replaced_and_deleted_as_a_watch_looks_on() {
    let (sandbox, all) =
        (Sandbox::start(&[]).await, "/apis/apps/v1/deployments?labelSelector=app%3Dweb");
    let mut events = sandbox.watch(all).await;
    sandbox.deploy(web("app:1").replicas(2)).await;
    sandbox.patch(WEB, json!({"spec": {"replicas": 1, "template": pod("app:2")}})).await;
    sandbox.rolled_out().await;
    sandbox.send("PUT", WEB, &web("app:3").replicas(2)).await;
    sandbox.rolled_out().await;
    sandbox
        .patch(
            "deployments/web/status",
            json!({"status": {"readyReplicas": 0, "availableReplicas": 0}}),
        )
        .await;
    sandbox.rolled_out().await;
    assert_eq!(sandbox.list(all).await.len(), 1);

    sandbox
        .send("DELETE", "deployments?labelSelector=app%3Dweb", &json!({"gracePeriodSeconds": 1}))
        .await;
    let mut types = Vec::new();
    while types.last() != Some(&json!("DELETED")) {
        types.push(events.next().await.unwrap()["type"].take());
    }
    types.dedup();
    assert_eq!(types, ["ADDED", "MODIFIED", "DELETED"]);
}

#[tokio::test]
async fn conditions_of_others_can_be_put_and_patched() {
    let (sandbox, path) = (Sandbox::start(&[]).await, "deployments/web/status");
    let web = sandbox.deploy(web("app:1")).await;
    let theirs = |topic| json!({"status": {"conditions": [{"type": topic, "status": "True"}]}});
    sandbox
        .send(
            "PUT",
            path,
            &with(with(web, theirs("Put")), json!({"metadata": {"resourceVersion": null}})),
        )
        .await;
    sandbox.send("PATCH", path, &theirs("Patched")).await;
    sandbox
        .until(path, |web| {
            ["Put", "Patched", "Available"].iter().all(|it| condition(web, it)["status"] == "True")
        })
        .await;
}

#[tokio::test]
async fn a_local_load_balancer_answers_from_the_same_nodes_through_three_rollouts() {
    let iteration = |number: u32| {
        let term = |operator| {
            let tests =
                json!([{"key": "iteration", "operator": operator, "values": [number.to_string()]}]);
            let selector = json!({"matchLabels": {"app": "web"}, "matchExpressions": tests});
            json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "kubernetes.io/hostname", "labelSelector": selector}]})
        };
        let affinity = json!({"podAntiAffinity": term("In"), "podAffinity": (number > 0).then(|| term("NotIn"))});
        let metadata = json!({"labels": {"iteration": number.to_string()}, "annotations": {"rollcall/start-seconds": "0.1"}});
        json!({"template": {"metadata": metadata, "spec": {"affinity": affinity}}})
    };
    let ready_nodes = |slice: &Value| -> BTreeSet<_> {
        let endpoints = slice["endpoints"].as_array().into_iter().flatten();
        endpoints
            .filter(|it| it["conditions"]["ready"] == true)
            .map(|it| it["nodeName"].as_str().unwrap().to_owned())
            .collect()
    };
    let sandbox = Sandbox::start(&["--nodes=5"]).await;
    sandbox.deploy(web("app:1").replicas(3).surge(1).unavailable(0).spec(iteration(0))).await;
    let spec = json!({"type": "LoadBalancer", "externalTrafficPolicy": "Local", "selector": {"app": "web"}, "ports": [{"port": 38_080}]});
    sandbox.send("POST", "services", &json!({"metadata": {"name": "web"}, "spec": spec})).await;
    let port_of = |service: &Value| {
        service["status"]["loadBalancer"]["ingress"][0]["ports"][0]["port"].as_u64()
    };
    let port = port_of(&sandbox.until("services/web", |it| port_of(it).is_some()).await).unwrap();
    let nodes = ready_nodes(
        &sandbox.until("endpointslices", |it| ready_nodes(&it["items"][0]).len() == 3).await["items"]
            [0],
    );

    // The balancer's routes trail the slices by a step.
    eventually(|| fetch(port.try_into().unwrap()).contains("200 OK").then_some(()));

    let mut slices =
        sandbox.watch("endpointslices?labelSelector=kubernetes.io/service-name%3Dweb").await;
    let mut pods_that_answered = BTreeSet::new();
    let rollouts = async {
        for number in 1..=3 {
            sandbox.patch(WEB, json!({"spec": iteration(number)})).await;
            sandbox.rolled_out().await;
        }
    };
    let requests = async {
        loop {
            let reply = fetch(port.try_into().unwrap());
            assert!(
                reply.contains("200 OK")
                    && nodes.iter().any(|it| reply.contains(&format!("x-node: {it}"))),
                "{reply}"
            );
            pods_that_answered.insert(reply.lines().last().unwrap().to_owned());
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
    };
    let changes = async {
        loop {
            assert_eq!(ready_nodes(&slices.next().await.unwrap()["object"]), nodes);
        }
    };
    tokio::select! { () = rollouts => {}, () = requests => {}, () = changes => {} }
    assert!(pods_that_answered.len() > 3, "{pods_that_answered:?}");
}

fn fetch(port: u16) -> String {
    let (mut stream, mut reply) =
        (TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap(), String::new());
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut reply).unwrap();
    reply
}
