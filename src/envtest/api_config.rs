//! kube-apiserver's flags for authorization, admission and Services.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;
use rollcall_api::authz::Mode;
use rollcall_api::{AdmissionPlugins, ApiConfig};

use super::flags::{Flags, unsupported};

const DEFAULT_SERVICE_RANGE: &str = "10.0.0.0/24";
/// A range must have at least eight addresses.
const MIN_HOST_BITS: u8 = 3;

pub(super) fn read(flags: &mut Flags, config: &mut ApiConfig) -> Result<()> {
    const MODE: &str = "authorization-mode";
    const SERVICES: &str = "service-cluster-ip-range";
    const PORTS: &str = "service-node-port-range";
    let modes = flags.list(MODE).into_iter().map(|name| match &*name {
        "AlwaysAllow" => Ok(Mode::AlwaysAllow),
        "AlwaysDeny" => Ok(Mode::AlwaysDeny),
        "Node" => Ok(Mode::Node),
        "RBAC" => Ok(Mode::Rbac),
        "ABAC" | "Webhook" => Err(unsupported(MODE, format!("--{MODE}={name}"))),
        _ => bail!("--{MODE}: {name:?} is not a valid mode"),
    });
    config.authorization = modes.collect::<Result<_>>()?;
    if config.authorization.is_empty() {
        config.authorization.push(Mode::AlwaysAllow);
    }

    let ranges = flags.text(SERVICES).unwrap_or(DEFAULT_SERVICE_RANGE.to_owned());
    config.service_ranges =
        service_ranges(&ranges).with_context(|| format!("--{SERVICES}={ranges}"))?;
    if let Some(ports) = flags.text(PORTS) {
        let expected = || format!("--{PORTS}={ports}: expected a range such as 30000-32767");
        config.node_ports = port_range(&ports).with_context(expected)?;
    }

    let [enabled, disabled] =
        ["enable", "disable"].map(|verb| flags.list(&format!("{verb}-admission-plugins")));
    config.plugins = AdmissionPlugins::from_flags(&enabled, &disabled)?;
    Ok(())
}

fn service_ranges(text: &str) -> Result<Vec<IpNet>> {
    let ranges = text.split(',').map(|range| Ok(range.trim().parse::<IpNet>()?.trunc()));
    let ranges = ranges.collect::<Result<Vec<_>>>()?;
    ensure!(
        matches!(*ranges, [_] | [IpNet::V4(_), IpNet::V6(_)] | [IpNet::V6(_), IpNet::V4(_)]),
        "expected one range, or one of each IP family"
    );
    ensure!(
        ranges.iter().all(|range| range.max_prefix_len() - range.prefix_len() >= MIN_HOST_BITS),
        "the service IP range must be at least 8 IP addresses"
    );
    Ok(ranges)
}

/// `first-last`, `first+count` or one port.
fn port_range(text: &str) -> Option<RangeInclusive<u16>> {
    let port = |text: &str| text.trim().parse::<u16>().ok();
    let (first, last) = match (text.split_once('-'), text.split_once('+')) {
        (Some((first, last)), _) => (port(first)?, port(last)?),
        (_, Some((first, count))) => (port(first)?, port(first)?.checked_add(port(count)?)?),
        _ => (port(text)?, port(text)?),
    };
    (first <= last).then_some(first..=last)
}
