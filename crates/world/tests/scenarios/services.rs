//! Endpoints and EndpointSlices.

use rollcall_objects::PropagationPolicy;

use crate::harness::*;

fn service(target_port: Value) -> Manifest {
    object(Kind::SERVICE, "web").spec(
        json!({"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": target_port}]}),
    )
}

fn sizes(list: &Value) -> usize {
    list.as_array().map_or(0, Vec::len)
}

#[test]
fn endpoints_tell_ready_unready_and_terminating_pods_apart() {
    let mut cluster = Cluster::running(service(json!(8080)));
    for name in ["ready", "unready", "going"] {
        cluster.create(pod(name, "web").annotation(STOP_SECONDS, "20"));
    }
    cluster.create(pod("stranger", "other"));
    cluster.set_ready(false, |pod| pod.name() == "unready");
    cluster.delete(Kind::POD, "going", PropagationPolicy::Background);

    let subset = &cluster.get(Kind::ENDPOINTS, "web")["subsets"][0];
    assert_eq!([sizes(&subset["addresses"]), sizes(&subset["notReadyAddresses"])], [1, 1]);
    assert_eq!(subset["addresses"][0]["ip"], cluster.get(Kind::POD, "ready")["status"]["podIP"]);
    assert_eq!(subset["ports"], json!([{"port": 8080, "protocol": "TCP"}]));

    let [slice] = &*cluster.list(Kind::ENDPOINT_SLICE) else { panic!("there should be one slice") };
    let conditions =
        |it: &Value| ["ready", "serving", "terminating"].map(|name| it["conditions"][name] == true);
    let conditions: Vec<_> =
        slice["endpoints"].as_array().unwrap().iter().map(conditions).collect();
    assert_eq!(conditions, [[true, true, false], [false, false, false], [false, true, true]]);
    assert_eq!(slice["endpoints"][0]["zone"], "zone-a");
}

#[test]
fn a_named_port_may_differ_between_pods() {
    let mut cluster = Cluster::running(service(json!("http")));
    for (name, number) in [("old", 80), ("new", 8080)] {
        let container = json!({"name": "main", "image": "app:1", "ports": [{"name": "http", "containerPort": number}]});
        cluster.create(pod(name, "web").spec(json!({"containers": [container]})));
    }
    cluster.create(pod("portless", "web"));
    assert_eq!(sizes(&cluster.get(Kind::ENDPOINTS, "web")["subsets"]), 2);
    assert_eq!(cluster.list(Kind::ENDPOINT_SLICE).len(), 2);
}

#[test]
fn slices_hold_a_hundred_and_one_stays_when_no_pod_does() {
    let slice_sizes = |cluster: &Cluster| {
        let mut all: Vec<_> =
            cluster.list(Kind::ENDPOINT_SLICE).iter().map(|it| sizes(&it["endpoints"])).collect();
        all.sort_unstable();
        all
    };
    let mut cluster = Cluster::running(replica_set("web").replicas(130));
    cluster.create(service(json!(80)));
    assert_eq!(slice_sizes(&cluster), [30, 100]);
    cluster.scale("web", 0);
    assert_eq!(slice_sizes(&cluster), [0]);

    cluster.delete(Kind::SERVICE, "web", PropagationPolicy::Background);
    assert_eq!(cluster.list(Kind::ENDPOINT_SLICE).len() + cluster.list(Kind::ENDPOINTS).len(), 0);
}

#[test]
fn the_endpoints_of_a_service_without_a_selector_are_its_owners() {
    let subsets = json!([{"addresses": [{"ip": "10.0.0.9"}]}]);
    let mut cluster =
        Cluster::running(object(Kind::ENDPOINTS, "web").with(json!({"subsets": subsets})));
    cluster.create(service(json!(80)).spec(json!({"selector": null})));
    assert_eq!(cluster.get(Kind::ENDPOINTS, "web")["subsets"], subsets);
}
