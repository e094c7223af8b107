//! The cluster IPs and node ports of Services. They are only numbers: nothing listens on them.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use fastrand::Rng;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use crate::Fields;
use crate::attributes::Attributes;
use crate::errors::{Result, invalid_value};
use crate::json::Edit;

/// 10.96.0.0/16.
const ADDRESSES: RangeInclusive<u32> = 0x0a60_0001..=0x0a60_fffe;
const NODE_PORTS: RangeInclusive<u32> = 30_000..=32_767;

/// The Service that holds each address and port. The two ranges do not overlap.
#[derive(Default)]
pub(crate) struct ServiceAllocator(HashMap<u32, Key>);

impl ServiceAllocator {
    /// Records what a Service now holds, or with `None` that it is gone.
    pub(crate) fn record(&mut self, key: &Key, service: Option<&Value>) {
        self.0.retain(|_, holder| holder != key);
        self.0.extend(service.into_iter().flat_map(held).map(|number| (number, key.clone())));
    }

    /// Refuses a restored Service that has another's address or port. The ranges are not checked.
    pub(crate) fn check_free(&self, key: &Key, service: &Value) -> Result<()> {
        let holder =
            held(service).find_map(|number| self.0.get(&number).filter(|holder| *holder != key));
        holder.map_or(Ok(()), |holder| {
            let cause = format!("the service {holder} already has its cluster IP or a node port");
            Err(StatusError::conflict(Kind::SERVICE, &key.name, cause))
        })
    }

    /// Gives a Service what its type needs, keeping what it had, and checks what it chose itself.
    pub(crate) fn assign(
        &self,
        attributes: &Attributes<'_>,
        service: &mut Value,
        rng: &mut Rng,
    ) -> Result<()> {
        let Attributes { key, old, .. } = *attributes;
        let (spec, old) = (&mut service["spec"], old.map_or(&Value::Null, |it| &it["spec"]));
        carry_over_fields(spec, old);
        let mut picker = Picker { allocator: self, key, rng, picked: Vec::new() };
        if spec["type"] != "ExternalName" {
            picker.assign_cluster_ip(spec)?;
        }
        picker.assign_node_ports(spec, old)?;
        if is_health_checked(spec) {
            let field = "healthCheckNodePort";
            spec.set(field, picker.pick(spec.get(field), NODE_PORTS, "spec.healthCheckNodePort")?);
        }
        Ok(())
    }
}

fn has_node_ports(spec: &Value) -> bool {
    matches!(spec["type"].text(), "NodePort" | "LoadBalancer")
}

fn is_health_checked(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer" && spec["externalTrafficPolicy"] == "Local"
}

/// Copies omitted fields that the new type needs. Drops the rest, unless the client changed them.
fn carry_over_fields(spec: &mut Value, old: &Value) {
    let ip_fields =
        ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "internalTrafficPolicy"];
    for (is_needed, fields) in [
        (spec["type"] != "ExternalName", &ip_fields[..]),
        (has_node_ports(spec) || spec.get("externalIPs").is_some(), &["externalTrafficPolicy"]),
        (spec["type"] == "LoadBalancer", &["allocateLoadBalancerNodePorts"]),
        (is_health_checked(spec), &["healthCheckNodePort"]),
    ] {
        for field in fields {
            if is_needed {
                spec.fill(field, old[field].clone());
            } else if spec.get(field) == old.get(field) {
                spec.remove(field);
            }
        }
    }
}

/// Picks the numbers of one Service.
struct Picker<'a> {
    allocator: &'a ServiceAllocator,
    key: &'a Key,
    rng: &'a mut Rng,
    picked: Vec<u32>,
}

impl Picker<'_> {
    fn assign_cluster_ip(&mut self, spec: &mut Value) -> Result<()> {
        spec.fill("clusterIP", spec.pointer("/clusterIPs/0").cloned());
        let is_headless = spec.get("clusterIP").is_some_and(|address| address == "None");
        if !is_headless {
            let address = self.pick(spec.get("clusterIP"), ADDRESSES, "spec.clusterIPs")?;
            spec.set("clusterIP", Ipv4Addr::from(address).to_string());
        }
        spec.set("clusterIPs", json!([spec["clusterIP"]]));
        let (families, policy) = match is_headless && spec.get("selector").is_none() {
            true => (json!(["IPv4", "IPv6"]), "RequireDualStack"),
            false => (json!(["IPv4"]), "SingleStack"),
        };
        spec.fill("ipFamilies", families);
        spec.fill("ipFamilyPolicy", policy);
        Ok(())
    }

    fn assign_node_ports(&mut self, spec: &mut Value, old: &Value) -> Result<()> {
        let is_exposed = has_node_ports(spec);
        let allocates = spec.get("allocateLoadBalancerNodePorts") != Some(&json!(false));
        for (index, port) in spec.each("ports").enumerate() {
            let before = old["ports"].items().iter().find(|it| it.get("name") == port.get("name"));
            let (chosen, before) = (port.get("nodePort"), before.and_then(|it| it.get("nodePort")));
            if !is_exposed && chosen == before {
                port.remove("nodePort");
            } else if is_exposed && (allocates || chosen.is_some()) {
                let field = format!("spec.ports[{index}].nodePort");
                port.set("nodePort", self.pick(chosen.or(before), NODE_PORTS, &field)?);
            }
        }
        Ok(())
    }

    /// Checks the number that the client chose, or else finds a free one.
    fn pick(
        &mut self,
        chosen: Option<&Value>,
        range: RangeInclusive<u32>,
        field: &str,
    ) -> Result<u32> {
        let holder = |number: &u32| self.allocator.0.get(number);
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
                // The first 16 are left for Services that ask for a specific number.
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
            let detail = format!("{}: {cause}", chosen.unwrap_or(&json!("")));
            invalid_value(Kind::SERVICE, &self.key.name, field, detail)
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
