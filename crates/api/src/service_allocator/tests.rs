//! The recorded replies cover the default ranges. These tests use others.

use std::collections::BTreeSet;

use rollcall_objects::{Key, Kind, Time};
use serde_json::{Value, json};

use crate::errors::Result;
use crate::{Api, ApiConfig, Fields, Patch, Subresource, WriteOptions};

fn api_with(ranges: &[&str]) -> Api {
    let service_ranges = ranges.iter().map(|range| range.parse().unwrap()).collect();
    let config = ApiConfig { service_ranges, node_ports: 40_000..=40_001, ..ApiConfig::default() };
    let mut api = Api::new(0, config);
    let namespace = json!({"metadata": {"name": "lab"}});
    api.create(Kind::NAMESPACE, "", namespace, WriteOptions::default(), Time::default()).unwrap();
    api
}

fn spec_of(api: &Api, name: &str) -> Result<Value> {
    Ok(api.get(Kind::SERVICE, &Key::new("lab", name)).unwrap().value()?["spec"].take())
}

fn create(api: &mut Api, name: &str, mut spec: Value) -> Result<Value> {
    spec["ports"] = json!([{"port": 80}]);
    let service = json!({"metadata": {"name": name}, "spec": spec});
    api.create(Kind::SERVICE, "lab", service, WriteOptions::default(), Time::default())?;
    spec_of(api, name)
}

fn change(api: &mut Api, name: &str, spec: &Value) -> Result<Value> {
    let (key, patch) = (Key::new("lab", name), Patch::Merge(json!({"spec": spec})));
    api.patch(
        Kind::SERVICE,
        &key,
        Subresource::None,
        &patch,
        WriteOptions::default(),
        Time::default(),
    )?;
    spec_of(api, name)
}

#[test]
fn a_service_gains_and_releases_a_second_address() {
    let mut api = api_with(&["fd00::/127", "10.0.0.0/24"]);
    let single = create(&mut api, "web", json!({})).unwrap();
    assert_eq!(single["clusterIPs"], json!(["fd00::1"]));

    let both = json!({"ipFamilyPolicy": "RequireDualStack", "clusterIPs": ["fd00::1", "10.0.0.7"]});
    assert_eq!(change(&mut api, "web", &both).unwrap()["ipFamilies"], json!(["IPv6", "IPv4"]));
    let taken = create(&mut api, "late", json!({"clusterIP": "10.0.0.7"})).unwrap_err();
    assert!(taken.message.ends_with("provided IP is already allocated"), "{taken}");

    assert_eq!(change(&mut api, "web", &json!({"ipFamilyPolicy": "SingleStack"})).unwrap(), single);
    create(&mut api, "late", json!({"clusterIP": "10.0.0.7"})).unwrap();
}

#[test]
fn every_address_and_port_is_given_out_once() {
    let mut api = api_with(&["10.0.0.0/27"]);
    let mut exposed = |name| create(&mut api, name, json!({"type": "NodePort"}));
    let ports = ["a", "b"].map(|name| exposed(name).unwrap()["ports"][0]["nodePort"].int());
    assert_eq!(BTreeSet::from(ports), [40_000, 40_001].into());
    assert!(exposed("c").unwrap_err().message.ends_with("a nodePort: range is full"));

    let addresses: BTreeSet<_> = (0..28)
        .map(|index| {
            create(&mut api, &format!("s{index}"), json!({})).unwrap()["clusterIP"].to_string()
        })
        .collect();
    assert_eq!(addresses.len(), 28);
    let full = create(&mut api, "last", json!({})).unwrap_err();
    assert!(full.message.ends_with("a serviceIP: range is full"), "{full}");
}

#[test]
fn a_service_from_a_dump_keeps_addresses_outside_the_ranges() {
    let mut api = api_with(&["10.0.0.0/24"]);
    let addresses = json!(["172.20.0.5", "fd00::5"]);
    let service = json!({"metadata": {"name": "web", "uid": "1"}, "spec": {
        "type": "NodePort", "ports": [{"port": 80, "nodePort": 30_080}], "clusterIP": addresses[0],
        "clusterIPs": addresses, "ipFamilies": ["IPv4", "IPv6"], "ipFamilyPolicy": "RequireDualStack",
    }});
    api.restore(Kind::SERVICE, "lab", service, WriteOptions::default()).unwrap();

    let spec = change(&mut api, "web", &json!({"selector": {"app": "web"}})).unwrap();
    assert_eq!((&spec["clusterIPs"], spec["ports"][0]["nodePort"].int()), (&addresses, 30_080));
}
