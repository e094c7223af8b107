//! The objects that kube-apiserver makes for itself.

use std::net::{IpAddr, SocketAddr};

use rollcall_api::{Api, ApiConfig, Fields, Patch, Subresource, WriteOptions};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Time};
use serde_json::{Value, json};

const NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];
/// The name of the server's own Service, and of what goes with it.
const NAME: &str = "kubernetes";
const PORT: u16 = 443;

/// Roles, bindings, flow control and APIServices. `cargo xtask schema` writes it.
const BUILT_IN: &str = include_str!("objects.jsonl");

/// What a server that has clients says of itself.
#[derive(Clone, Debug, Default)]
pub struct ServerInfo {
    /// The endpoint of the Service `kubernetes`, if it has one.
    pub advertised: Option<SocketAddr>,
    /// The PEM certificates that vouch for clients.
    pub client_authority: Option<String>,
}

/// A world that nobody connects to gets only the namespaces and the Service.
pub(crate) fn fill(
    api: &mut Api,
    config: &ApiConfig,
    server: Option<&ServerInfo>,
    now: Time,
) -> Result<(), StatusError> {
    let address = config.service_ranges.first().and_then(|range| {
        // An IPv6 range counts its own address among its hosts.
        range.hosts().find(|host| *host != range.network())
    });
    let address =
        address.ok_or_else(|| StatusError::bad_request("the range of Services has no address"))?;
    let target =
        server.and_then(|server| server.advertised).map_or(PORT, |endpoint| endpoint.port());
    let mut objects = Vec::from(NAMESPACES.map(|name| object("v1", "Namespace", name, json!({}))));
    objects.push(object("v1", "Service", NAME, json!({
        "metadata": {"labels": {"component": "apiserver", "provider": "kubernetes"}},
        "spec": {"clusterIP": address, "ports": [{"name": "https", "port": PORT, "targetPort": target}]},
    })));
    if let Some(ServerInfo { advertised, client_authority }) = server {
        objects.push(service_cidr(config));
        objects.extend(advertised.iter().copied().flat_map(endpoints));
        objects.extend(config_maps(client_authority.as_deref(), now));
    }
    objects.into_iter().try_for_each(|object| create(api, object, now))?;
    for line in BUILT_IN.lines().filter(|_| server.is_some()) {
        create(api, serde_json::from_str(line).map_err(StatusError::internal)?, now)?;
    }
    Ok(())
}

/// Creates an object, and then gives it its conditions.
fn create(api: &mut Api, mut object: Value, now: Time) -> Result<(), StatusError> {
    let kind = Kind::built_in(object["apiVersion"].text(), object["kind"].text());
    let kind =
        kind.ok_or_else(|| StatusError::internal(format!("{} is not built in", object["kind"])))?;
    let (metadata, options) = (&object["metadata"], WriteOptions::default());
    let name = metadata["name"].text().to_owned();
    let namespace = metadata["namespace"].as_str().unwrap_or("default").to_owned();
    let conditions = object.pointer_mut("/status/conditions").map(Value::take);
    api.create(kind, &namespace, object, options, now)?;
    if let Some(Value::Array(mut conditions)) = conditions {
        conditions.iter_mut().for_each(|condition| condition["lastTransitionTime"] = json!(now));
        let patch = Patch::Merge(json!({"status": {"conditions": conditions}}));
        api.patch(kind, &Key::cluster_scoped(&*name), Subresource::Status, &patch, options, now)?;
    }
    Ok(())
}

fn object(api_version: &str, kind: &str, name: &str, mut fields: Value) -> Value {
    json_patch::merge(
        &mut fields,
        &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}),
    );
    fields
}

fn service_cidr(config: &ApiConfig) -> Value {
    let ranges: Vec<_> = config.service_ranges.iter().map(ToString::to_string).collect();
    let ready = json!({"type": "Ready", "status": "True", "reason": "", "message": "Kubernetes default Service CIDR is ready"});
    let fields = json!({"spec": {"cidrs": ranges}, "status": {"conditions": [ready]}});
    object("networking.k8s.io/v1", "ServiceCIDR", NAME, fields)
}

fn endpoints(endpoint: SocketAddr) -> [Value; 2] {
    let (address, ports) = (endpoint.ip(), json!([{"name": "https", "port": endpoint.port()}]));
    let legacy = json!({
        "metadata": {"labels": {"endpointslice.kubernetes.io/skip-mirror": "true"}},
        "subsets": [{"addresses": [{"ip": address}], "ports": ports}],
    });
    let slice = json!({
        "metadata": {"labels": {"kubernetes.io/service-name": NAME}},
        "addressType": if matches!(address, IpAddr::V4(_)) { "IPv4" } else { "IPv6" },
        "endpoints": [{"addresses": [address], "conditions": {"ready": true}}],
        "ports": ports,
    });
    [
        object("v1", "Endpoints", NAME, legacy),
        object("discovery.k8s.io/v1", "EndpointSlice", NAME, slice),
    ]
}

fn config_maps(client_authority: Option<&str>, now: Time) -> [Value; 2] {
    let today: String = json!(now).text().chars().take_while(|letter| *letter != 'T').collect();
    [
        (
            "extension-apiserver-authentication",
            client_authority.map(|pem| json!({"client-ca-file": pem})),
        ),
        ("kube-apiserver-legacy-service-account-token-tracking", Some(json!({"since": today}))),
    ]
    .map(|(name, data)| {
        object(
            "v1",
            "ConfigMap",
            name,
            json!({"metadata": {"namespace": "kube-system"}, "data": data}),
        )
    })
}
