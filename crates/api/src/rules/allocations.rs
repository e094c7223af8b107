//! The cluster IPs and node ports of Services. They are only numbers: nothing listens on them.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use fastrand::Rng;
use rollcall_objects::status::{StatusCause, StatusError};
use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use crate::Fields;
use crate::json::Edit;

/// 10.96.0.0/16.
const ADDRESSES: RangeInclusive<u32> = 0x0a60_0001..=0x0a60_fffe;
const NODE_PORTS: RangeInclusive<u32> = 30_000..=32_767;

/// The Service that holds each address and port. The two ranges do not overlap.
#[derive(Default)]
pub(crate) struct Allocations(HashMap<u32, Key>);

impl Allocations {
    /// Notes what a Service now holds; none if it is gone.
    pub(crate) fn record(&mut self, key: &Key, service: Option<&Value>) {
        self.0.retain(|_, holder| holder != key);
        self.0.extend(service.into_iter().flat_map(held).map(|number| (number, key.clone())));
    }

    /// Refuses a Service that comes with an address or a port of another. It may be of any range.
    pub(crate) fn check_free(&self, key: &Key, service: &Value) -> Result<(), StatusError> {
        let rival = held(service).find_map(|it| self.0.get(&it).filter(|holder| *holder != key));
        rival.map_or(Ok(()), |rival| {
            let cause = format!("the service {rival} already has its cluster IP or a node port");
            Err(StatusError::conflict(Kind::SERVICE, &key.name, cause))
        })
    }

    /// Gives a Service what its type needs, keeping what it had, and checks what it chose itself.
    pub(crate) fn assign(
        &self,
        key: &Key,
        service: &mut Value,
        old: Option<&Value>,
        rng: &mut Rng,
    ) -> Result<(), StatusError> {
        let (spec, old) = (&mut service["spec"], old.map_or(&Value::Null, |it| &it["spec"]));
        let service_type = spec["type"].text().to_owned();
        let has_node_ports = service_type == "NodePort" || service_type == "LoadBalancer";
        let is_health_checked =
            service_type == "LoadBalancer" && spec["externalTrafficPolicy"] == "Local";
        // What an earlier type needed goes by itself, unless the client has changed it.
        for (is_needed, fields) in [
            (
                service_type != "ExternalName",
                &[
                    "clusterIP",
                    "clusterIPs",
                    "ipFamilies",
                    "ipFamilyPolicy",
                    "internalTrafficPolicy",
                ][..],
            ),
            (has_node_ports || spec.get("externalIPs").is_some(), &["externalTrafficPolicy"]),
            (service_type == "LoadBalancer", &["allocateLoadBalancerNodePorts"]),
            (is_health_checked, &["healthCheckNodePort"]),
        ] {
            for field in fields {
                if is_needed {
                    spec.fill(field, old[field].clone());
                } else if spec.get(field) == old.get(field) {
                    spec.remove(field);
                }
            }
        }

        let mut picker = Picker { allocations: self, key, rng, picked: Vec::new() };
        if service_type != "ExternalName" {
            spec.fill("clusterIP", spec.pointer("/clusterIPs/0").cloned());
            if spec.get("clusterIP").is_none_or(|address| address != "None") {
                let address = picker.pick(spec.get("clusterIP"), ADDRESSES, "spec.clusterIPs")?;
                spec.set("clusterIP", Ipv4Addr::from(address).to_string());
            }
            spec.set("clusterIPs", json!([spec["clusterIP"]]));
            let is_free_form = spec["clusterIP"] == "None" && spec.get("selector").is_none();
            spec.fill(
                "ipFamilies",
                if is_free_form { json!(["IPv4", "IPv6"]) } else { json!(["IPv4"]) },
            );
            spec.fill(
                "ipFamilyPolicy",
                if is_free_form { "RequireDualStack" } else { "SingleStack" },
            );
        }
        let wants_node_ports =
            has_node_ports && spec.get("allocateLoadBalancerNodePorts") != Some(&json!(false));
        for (index, port) in spec.each("ports").enumerate() {
            let before = old["ports"].items().iter().find(|it| it.get("name") == port.get("name"));
            let before = before.and_then(|it| it.get("nodePort"));
            if !has_node_ports && port.get("nodePort") == before {
                port.remove("nodePort");
            } else if wants_node_ports || has_node_ports && port.get("nodePort").is_some() {
                let field = format!("spec.ports[{index}].nodePort");
                port.set(
                    "nodePort",
                    picker.pick(port.get("nodePort").or(before), NODE_PORTS, &field)?,
                );
            }
        }
        if is_health_checked {
            let field = "healthCheckNodePort";
            spec.set(field, picker.pick(spec.get(field), NODE_PORTS, "spec.healthCheckNodePort")?);
        }
        Ok(())
    }
}

struct Picker<'a> {
    allocations: &'a Allocations,
    key: &'a Key,
    rng: &'a mut Rng,
    picked: Vec<u32>,
}

impl Picker<'_> {
    fn pick(
        &mut self,
        chosen: Option<&Value>,
        range: RangeInclusive<u32>,
        field: &str,
    ) -> Result<u32, StatusError> {
        let holder = |number: &u32| self.allocations.0.get(number);
        let show = |number: u32| {
            if range == ADDRESSES { Ipv4Addr::from(number).to_string() } else { number.to_string() }
        };
        let outcome = match chosen.map(number) {
            Some(Some(number)) if holder(&number) == Some(self.key) => Ok(number),
            Some(Some(number)) if holder(&number).is_some() => {
                Err("it is already allocated".to_owned())
            }
            Some(Some(number)) if range.contains(&number) => Ok(number),
            Some(_) => Err(format!(
                "it is not in the valid range, {}-{}",
                show(*range.start()),
                show(*range.end())
            )),
            None => {
                // The first few are left for Services that choose.
                let (first, start) =
                    (range.start() + 16, self.rng.u32(range.start() + 16..=*range.end()));
                let mut candidates = (start..=*range.end()).chain(first..start);
                candidates
                    .find(|it| holder(it).is_none() && !self.picked.contains(it))
                    .ok_or_else(|| "the range is full".to_owned())
            }
        };
        self.picked.extend(outcome.as_ref().ok());
        outcome.map_err(|cause| {
            let message = format!("Invalid value: {}: {cause}", chosen.unwrap_or(&json!("")));
            let cause = StatusCause {
                reason: "FieldValueInvalid".into(),
                message,
                field: field.to_owned(),
            };
            StatusError::invalid(Kind::SERVICE, &self.key.name, vec![cause])
        })
    }
}

fn held(service: &Value) -> impl Iterator<Item = u32> {
    let spec = &service["spec"];
    let ports = spec["ports"].items().iter().map(|it| &it["nodePort"]);
    ports.chain([&spec["healthCheckNodePort"], &spec["clusterIP"]]).filter_map(number)
}

fn number(value: &Value) -> Option<u32> {
    match value {
        Value::String(address) => address.parse::<Ipv4Addr>().ok().map(u32::from),
        port => port.as_u64()?.try_into().ok(),
    }
}
