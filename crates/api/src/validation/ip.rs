//! IP addresses in the older fields, which still take leading zeros.

use std::net::{IpAddr, Ipv4Addr};

use super::{FieldPath, Quoted};

/// Like Kubernetes' `ParseIPSloppy`. An IPv4 address that is mapped into IPv6 counts as IPv4.
pub(crate) fn parse(text: &str) -> Option<IpAddr> {
    let with_zeros = || {
        let octet = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
        let octets: Vec<u8> = text.split('.').map(octet).collect::<Option<_>>()?;
        Some(Ipv4Addr::from(<[u8; 4]>::try_from(octets).ok()?).into())
    };
    text.parse().ok().or_else(with_zeros).map(|address: IpAddr| address.to_canonical())
}

/// A [`Format`](super::format::Format).
pub(crate) fn address(text: &str) -> Vec<String> {
    let rule = "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)";
    parse(text).is_none().then(|| rule.to_owned()).into_iter().collect()
}

/// Warns of a valid address that is not written in its canonical form.
pub(crate) fn warn_if_not_canonical(path: &FieldPath<'_>) {
    let Some(address) = parse(path.text()).filter(|address| address.to_string() != path.text())
    else {
        return;
    };
    let given = Quoted(path.text());
    path.warn(if address.is_ipv4() {
        format!("non-standard IP address {given} will be considered invalid in a future Kubernetes release: use \"{address}\"")
    } else {
        format!("IPv6 address {given} should be in RFC 5952 canonical format (\"{address}\")")
    });
}
