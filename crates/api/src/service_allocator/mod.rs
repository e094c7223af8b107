//! The cluster IPs and node ports of Services. They are only numbers: nothing listens on them.

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;

use fastrand::Rng;
use ipnet::IpNet;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use crate::attributes::Attributes;
use crate::errors::{Result, invalid_value};
use crate::json::Edit;
use crate::registry::service::{
    cluster_ips, has_cluster_ip, has_node_ports, is_headless, is_health_checked, node_ports,
};
use crate::validation::ip;
use crate::{ApiConfig, Fields};

/// What only one Service may hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Allocation {
    Address(IpAddr),
    NodePort(i64),
}

/// Knows which Service holds each address and port.
#[derive(Default)]
pub(crate) struct ServiceAllocator {
    holders: HashMap<Allocation, Key>,
    held: HashMap<Key, Vec<Allocation>>,
}

impl ServiceAllocator {
    /// Records what a Service now holds, or with `None` that it is gone.
    pub(crate) fn record(&mut self, key: &Key, service: Option<&Value>) {
        for allocation in self.held.remove(key).unwrap_or_default() {
            self.holders.remove(&allocation);
        }
        if let Some(service) = service {
            self.holders.extend(allocations(service).map(|allocation| (allocation, key.clone())));
            self.held.insert(key.clone(), allocations(service).collect());
        }
    }

    /// Refuses a restored Service that has another's address or port. The ranges are not checked.
    pub(crate) fn check_free(&self, key: &Key, service: &Value) -> Result<()> {
        let mut holders =
            allocations(service).filter_map(|allocation| self.holders.get(&allocation));
        holders.find(|holder| *holder != key).map_or(Ok(()), |holder| {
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
        let (old, config) =
            (attributes.old_spec().unwrap_or(&Value::Null), &attributes.state.config);
        let (key, picked, is_dry_run) =
            (attributes.key, HashSet::new(), attributes.options.dry_run);
        let mut picker =
            Picker { holders: &self.holders, config, key, old, rng, picked, is_dry_run };
        keep_omitted(&mut service["spec"], old);
        cluster_ips::reconcile(&mut service["spec"], old);
        if has_cluster_ip(&service["spec"]) {
            cluster_ips::choose_families(service, old, &config.service_ranges)?;
        }
        let spec = &mut service["spec"];
        if has_cluster_ip(spec) && !is_headless(spec) && !is_headless(old) {
            picker.assign_cluster_ips(spec)?;
        }
        if has_node_ports(spec) {
            picker.assign_node_ports(spec)?;
        }
        if is_health_checked(spec) && !is_health_checked(old) {
            picker.assign_health_check_port(spec)?;
        }
        Ok(())
    }
}

fn allocations(service: &Value) -> impl Iterator<Item = Allocation> {
    let spec = &service["spec"];
    let addresses = spec["clusterIPs"].items().iter().chain([&spec["clusterIP"]]);
    let addresses = addresses.filter_map(|address| ip::parse(address.text()));
    let ports = node_ports(spec).chain(spec["healthCheckNodePort"].as_i64());
    addresses.map(Allocation::Address).chain(ports.map(Allocation::NodePort))
}

fn allocates_node_ports(spec: &Value) -> bool {
    spec["type"] == "NodePort"
        || has_node_ports(spec) && spec["allocateLoadBalancerNodePorts"] != false
}

/// An update that omits an allocated value keeps it.
fn keep_omitted(spec: &mut Value, old: &Value) {
    if has_cluster_ip(spec) {
        spec.fill("clusterIP", old["clusterIP"].clone());
        spec.fill("clusterIPs", old["clusterIPs"].clone());
    }
    if is_health_checked(spec) {
        spec.fill("healthCheckNodePort", old["healthCheckNodePort"].clone());
    }
    if allocates_node_ports(spec) && allocates_node_ports(old) {
        let named: HashSet<_> = node_ports(spec).collect();
        let by_name: HashMap<_, _> = old["ports"]
            .items()
            .iter()
            .map(|port| (port["name"].text(), port["nodePort"].as_i64()))
            .collect();
        for port in spec.each("ports") {
            let before = by_name.get(port.get("name").map_or("", Value::text)).copied().flatten();
            port.fill("nodePort", before.filter(|number| !named.contains(number)));
        }
    }
}

/// Picks the numbers of one Service.
struct Picker<'a> {
    holders: &'a HashMap<Allocation, Key>,
    config: &'a ApiConfig,
    key: &'a Key,
    /// The stored spec, or null.
    old: &'a Value,
    rng: &'a mut Rng,
    picked: HashSet<Allocation>,
    is_dry_run: bool,
}

impl Picker<'_> {
    fn assign_cluster_ips(&mut self, spec: &mut Value) -> Result<()> {
        let mut addresses = spec["clusterIPs"].items().to_vec();
        // Validation refuses a change to an address that the Service already has.
        let kept = self.old["clusterIPs"].items().len().max(self.old.get("clusterIP").iter().len());
        for (index, family) in spec["ipFamilies"].items().iter().enumerate().skip(kept) {
            let mut ranges = self.config.service_ranges.iter().copied();
            let range = ranges.find(|range| family == cluster_ips::family_of(range.addr()));
            match addresses.get(index).and_then(|address| ip::parse(address.text())) {
                Some(address) => self.check_address(address, range).map_err(|cause| {
                    let detail =
                        format!("{}: failed to allocate IP {address}: {cause}", json!(addresses));
                    invalid_value(Kind::SERVICE, &self.key.name, "spec.clusterIPs", detail)
                })?,
                None => {
                    let address = range.and_then(|range| self.free_address(range));
                    addresses.push(
                        address.ok_or_else(|| range_is_full("serviceIP"))?.to_string().into(),
                    );
                }
            }
        }
        spec.set("clusterIP", addresses.first().cloned());
        spec.set("clusterIPs", addresses);
        Ok(())
    }

    fn check_address(&self, address: IpAddr, range: Option<IpNet>) -> Result<(), String> {
        const MISMATCH: &str = "the provided network does not match the current range";
        let range = range.ok_or(MISMATCH)?;
        let is_usable = range.contains(&address) && usable(range).contains(&bits(address));
        // A real dry run knows the range, but not which addresses are taken.
        match (is_usable, self.is_dry_run) {
            (false, false) => Err(MISMATCH.into()),
            (false, true) => Err(format!(
                "the provided IP ({address}) is not in the valid range. The range of valid IPs is {range}"
            )),
            (true, false) if self.holders.contains_key(&Allocation::Address(address)) => {
                Err("provided IP is already allocated".into())
            }
            (true, _) => Ok(()),
        }
    }

    fn free_address(&mut self, range: IpNet) -> Option<IpAddr> {
        if self.is_dry_run {
            return Some(range.network());
        }
        let address = |bits: u128| match range {
            IpNet::V4(_) => IpAddr::from(Ipv4Addr::from_bits(bits as u32)),
            IpNet::V6(_) => IpAddr::from(Ipv6Addr::from_bits(bits)),
        };
        self.pick(usable(range), |bits| Allocation::Address(address(bits))).map(address)
    }

    /// In a new Service, ports with the same number share a node port.
    fn assign_node_ports(&mut self, spec: &mut Value) -> Result<()> {
        let allocates = allocates_node_ports(spec);
        let chosen = spec["ports"].items().iter().rev().filter(|_| self.old.is_null());
        let mut shared: HashMap<_, _> = chosen
            .filter_map(|port| Some((port["port"].int(), port["nodePort"].as_i64()?)))
            .collect();
        self.picked.extend(node_ports(spec).map(Allocation::NodePort));
        let (mut users, mut listeners) = (HashMap::new(), HashSet::new());
        for (index, port) in spec.each("ports").enumerate() {
            let number = port["port"].int();
            let node_port = match port
                .get("nodePort")
                .map(Value::int)
                .or(shared.get(&number).copied().filter(|_| allocates))
            {
                Some(node_port) => node_port,
                None if allocates => {
                    self.free_node_port().ok_or_else(|| range_is_full("nodePort"))?
                }
                None => continue,
            };
            let is_reused =
                *users.entry(node_port).or_insert(number) != number && self.old.is_null();
            self.check_node_port(node_port, is_reused).map_err(|cause| {
                let field = format!("spec.ports[{index}].nodePort");
                invalid_value(
                    Kind::SERVICE,
                    &self.key.name,
                    &field,
                    format!("{node_port}: {cause}"),
                )
            })?;
            let protocol = port["protocol"].text().to_owned();
            // In a new Service, validation reports this.
            if !listeners.insert((protocol.clone(), node_port)) && !self.old.is_null() {
                return Err(StatusError::new(
                    500,
                    "",
                    format!("duplicate nodePort: {{{protocol} {node_port}}}"),
                ));
            }
            if self.old.is_null() {
                shared.entry(number).or_insert(node_port);
            }
            port.set("nodePort", node_port);
        }
        Ok(())
    }

    fn assign_health_check_port(&mut self, spec: &mut Value) -> Result<()> {
        let Some(port) = spec.get("healthCheckNodePort").map(Value::int) else {
            let port =
                self.free_node_port().ok_or_else(|| range_is_full("HealthCheck NodePort 0"))?;
            spec.set("healthCheckNodePort", port);
            return Ok(());
        };
        self.check_node_port(port, self.picked.contains(&Allocation::NodePort(port))).map_err(
            |cause| {
                internal(format!(
                    "failed to allocate requested HealthCheck NodePort {port}: {cause}"
                ))
            },
        )
    }

    fn check_node_port(&self, port: i64, is_reused: bool) -> Result<(), String> {
        let (holder, range) =
            (self.holders.get(&Allocation::NodePort(port)), &self.config.node_ports);
        if is_reused || holder.is_some_and(|holder| holder != self.key || self.old.is_null()) {
            return Err("provided port is already allocated".into());
        }
        // A real dry run does not look at the range either.
        if holder.is_none()
            && !self.is_dry_run
            && !u16::try_from(port).is_ok_and(|port| range.contains(&port))
        {
            let (first, last) = (range.start(), range.end());
            return Err(format!(
                "provided port is not in the valid range. The range of valid ports is {first}-{last}"
            ));
        }
        Ok(())
    }

    fn free_node_port(&mut self) -> Option<i64> {
        let (first, last) = self.config.node_ports.clone().into_inner();
        let port = self.pick(first.into()..=last.into(), |port| Allocation::NodePort(port as i64));
        port.map(|port| port as i64)
    }

    /// Takes a free number at random. The lowest go last, as they are for Services that ask for one.
    fn pick(
        &mut self,
        range: RangeInclusive<u128>,
        named: impl Fn(u128) -> Allocation,
    ) -> Option<u128> {
        let (first, last) = range.into_inner();
        let size = last.checked_sub(first)?;
        let dynamic = first + (size / 16).clamp(16, 256).min(size);
        let start = self.rng.u128(dynamic..=last);
        let mut candidates = (start..=last).chain(dynamic..start).chain((first..dynamic).rev());
        candidates.find(|number| {
            !self.holders.contains_key(&named(*number)) && self.picked.insert(named(*number))
        })
    }
}

/// The addresses of a range but its first, and for IPv4 its last.
fn usable(range: IpNet) -> RangeInclusive<u128> {
    let (first, last) = (bits(range.network()), bits(range.broadcast()));
    first.saturating_add(1)..=last.saturating_sub(range.addr().is_ipv4().into())
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

fn range_is_full(what: &str) -> StatusError {
    internal(format!("failed to allocate a {what}: range is full"))
}

fn internal(cause: String) -> StatusError {
    StatusError::new(500, "InternalError", format!("Internal error occurred: {cause}"))
        .because("", "", cause)
}

#[cfg(test)]
mod tests;
