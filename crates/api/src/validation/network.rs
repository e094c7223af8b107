//! CIDRs, and the addresses and ports that several kinds publish.

use std::net::IpAddr;

use ipnet::IpNet;

use super::{FieldPath, Quoted, format, ip};

pub(crate) const PROTOCOLS: [&str; 3] = ["SCTP", "TCP", "UDP"];

/// Takes leading zeros, and keeps the bits beyond the prefix.
pub(crate) fn parse_cidr(text: &str) -> Option<IpNet> {
    let (address, length) = text.split_once('/')?;
    let length: u8 = length.parse().ok().filter(|_| !length.starts_with('+'))?;
    let parsed = ip::parse(address)?;
    let is_mapped = parsed.is_ipv4() && address.contains(':');
    IpNet::new(parsed, if is_mapped { length.checked_sub(96)? } else { length }).ok()
}

/// A [`Format`](format::Format), for the older fields.
pub(crate) fn cidr(text: &str) -> Vec<String> {
    let rule = "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)";
    parse_cidr(text).is_none().then(|| rule.to_owned()).into_iter().collect()
}

/// A [`Format`](format::Format), for the fields that allow one spelling only.
pub(crate) fn canonical_cidr(text: &str) -> Vec<String> {
    let Some(range) = parse_cidr(text) else { return cidr(text) };
    vec![match range {
        _ if range.addr().is_ipv4() && text.contains(':') => {
            "must not have an IPv4-mapped IPv6 address".to_owned()
        }
        _ if has_leading_zeros(text, range) => {
            "must not have leading 0s in IP or prefix length".to_owned()
        }
        _ if range != range.trunc() => "must not have bits set beyond the prefix length".to_owned(),
        _ if range.to_string() != text => format!("must be in canonical form (\"{range}\")"),
        _ => return Vec::new(),
    }]
}

fn has_leading_zeros(text: &str, range: IpNet) -> bool {
    !text.ends_with(&format!("/{}", range.prefix_len()))
        || range.addr().is_ipv4() && range.to_string() != text
}

/// A [`Format`](format::Format), for the fields that allow one spelling only.
pub(crate) fn canonical_address(text: &str) -> Vec<String> {
    let Some(address) = ip::parse(text) else { return ip::address(text) };
    vec![match address {
        _ if address.to_string() == text => return Vec::new(),
        IpAddr::V4(_) if text.contains(':') => "must not be an IPv4-mapped IPv6 address".to_owned(),
        IpAddr::V4(_) => "must not have leading 0s".to_owned(),
        IpAddr::V6(_) => format!("must be in canonical form (\"{address}\")"),
    }]
}

/// Warns of a valid CIDR that is ambiguous, or is not written in its canonical form.
pub(crate) fn warn_of_cidr(path: &FieldPath<'_>) {
    let Some(range) = parse_cidr(path.text()) else { return };
    let (given, network) = (Quoted(path.text()), range.trunc());
    if range != network {
        let single = IpNet::from(range.addr());
        path.warn(format_args!(
            "CIDR value {given} is ambiguous in this context (should be \"{network}\" or \"{single}\"?)"
        ));
    }
    if has_leading_zeros(path.text(), range) {
        path.warn(format_args!(
            "non-standard CIDR value {given} will be considered invalid in a future Kubernetes release: use \"{network}\""
        ));
    } else if range == network && range.to_string() != path.text() {
        path.warn(format_args!(
            "IPv6 CIDR value {given} should be in RFC 5952 canonical format (\"{range}\")"
        ));
    }
}

/// An address to which traffic can be sent from anywhere in the cluster.
pub(crate) fn routable(path: &FieldPath<'_>) {
    let Some(address) = ip::parse(path.text()) else {
        return path.invalid("must be a valid IP address");
    };
    let (is_link_local, is_local_multicast) = match address {
        IpAddr::V4(v4) => (v4.is_link_local(), matches!(v4.octets(), [224, 0, 0, _])),
        IpAddr::V6(v6) => (v6.is_unicast_link_local(), v6.segments()[0] & 0xff0f == 0xff02),
    };
    path.invalid_if(
        address.is_unspecified(),
        format_args!("may not be unspecified ({})", path.text()),
    );
    path.invalid_if(
        address.is_loopback(),
        "may not be in the loopback range (127.0.0.0/8, ::1/128)",
    );
    path.invalid_if(
        is_link_local,
        "may not be in the link-local range (169.254.0.0/16, fe80::/10)",
    );
    path.invalid_if(
        is_local_multicast,
        "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)",
    );
}

pub(crate) fn not_an_address(host: &FieldPath<'_>) {
    host.invalid_if(ip::parse(host.text()).is_some(), "must be a DNS name, not an IP address");
}

/// The name, number and protocols of the ports of a Service or of its Endpoints.
pub(crate) fn service_port(port: &FieldPath<'_>, has_siblings: bool) {
    let name = port.get("name");
    if has_siblings {
        name.require();
    }
    name.dns_label();
    port.get("port").port();
    port.get("protocol").require_one_of(&PROTOCOLS);
    port.get("appProtocol").conforms_if_present(format::qualified_name);
}

/// An entry of `status.loadBalancer.ingress`.
pub(crate) fn load_balancer_ingress(ingress: &FieldPath<'_>) {
    ingress.get("ip").conforms_if_set(ip::address);
    ingress.get("hostname").dns_subdomain();
    not_an_address(&ingress.get("hostname"));
}

/// Warns of the addresses in the status of a Service or an Ingress.
pub(crate) fn warn_of_load_balancer(object: &FieldPath<'_>) {
    for ingress in object.get("status").get("loadBalancer").get("ingress").items() {
        ip::warn_if_not_canonical(&ingress.with_value(&ingress.value["ip"]));
    }
}

/// The port of the Service behind a webhook or an APIService.
pub(crate) fn backend_port(port: &FieldPath<'_>) {
    let is_valid = (1..=65_535).contains(&port.int());
    port.invalid_if(!is_valid, "port is not valid: must be between 1 and 65535, inclusive");
}

/// A domain of at least `segments` labels, which is `two` or `three`. Says whether it is one.
pub(crate) fn fully_qualified(path: &FieldPath<'_>, name: &str, segments: usize) -> bool {
    let faults = format::dns_subdomain(name);
    path.passes(|| {
        if !path.is_set() {
            path.missing("");
        } else if !faults.is_empty() {
            path.invalid_showing(Quoted(name), faults.join(","));
        } else if name.split('.').count() < segments {
            let count = if segments == 2 { "two" } else { "three" };
            let rule =
                format_args!("should be a domain with at least {count} segments separated by dots");
            path.invalid_showing(Quoted(name), rule);
        }
    })
}
