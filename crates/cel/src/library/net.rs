//! Kubernetes' IP and CIDR libraries.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::{Args, Function, function};
use crate::cost::Tariff::{Containment, DoubleScan, Scan, Unit};
use crate::error::{Result, RuntimeError};
use crate::go::{self, quote};
use crate::value::{Opaque, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("ip", "(string) -> IP", Scan, |args| Ok(Opaque::Ip(ip(args, 0)?).into())),
    function("isIP", "(string) -> bool", Scan, |args| Ok(ip(args, 0).is_ok().into())),
    function("ip.isCanonical", "(string) -> bool", DoubleScan, |args| {
        Ok((ip(args, 0)?.to_string() == args.string(0)?).into())
    }),
    function("family", "IP.() -> int", Unit, |args| {
        Ok(Value::Int(if ip(args, 0)?.is_ipv4() { 4 } else { 6 }))
    }),
    function(
        "isUnspecified isLoopback isLinkLocalMulticast isLinkLocalUnicast isGlobalUnicast",
        "IP.() -> bool",
        Unit,
        classify,
    ),
    function("cidr", "(string) -> CIDR", Scan, |args| Ok(Opaque::Cidr(cidr(args, 0)?).into())),
    function("isCIDR", "(string) -> bool", Scan, |args| Ok(cidr(args, 0).is_ok().into())),
    function("ip", "CIDR.() -> IP", Unit, |args| Ok(Opaque::Ip(cidr(args, 0)?.address).into())),
    function("prefixLength", "CIDR.() -> int", Unit, |args| {
        Ok(Value::Int(cidr(args, 0)?.bits.into()))
    }),
    function("masked", "CIDR.() -> CIDR", Unit, |args| {
        Ok(Opaque::Cidr(cidr(args, 0)?.masked()).into())
    }),
    function("containsIP", "CIDR.(string) -> bool", Containment(4, true), contains_ip),
    function("containsIP", "CIDR.(IP) -> bool", Containment(4, false), contains_ip),
    function("containsCIDR", "CIDR.(string) -> bool", Containment(7, true), contains_cidr),
    function("containsCIDR", "CIDR.(CIDR) -> bool", Containment(7, false), contains_cidr),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cidr {
    address: IpAddr,
    bits: u32,
}

impl Cidr {
    fn parse(text: &str) -> Result<Self, String> {
        let invalid = |why: String| {
            let prefix = "network address parse error during conversion from string";
            format!("{prefix}: netip.ParsePrefix({}): {why}", quote(text))
        };
        let (address, bits) = text.rsplit_once('/').ok_or_else(|| invalid("no '/'".into()))?;
        let (address, has_zone) = go::parse_ip(address).map_err(invalid)?;
        if has_zone {
            return Err(invalid("IPv6 zones cannot be present in a prefix".into()));
        }
        let bits = match bits.parse::<u32>().ok().filter(|number| number.to_string() == bits) {
            None => Err(invalid(format!("bad bits after slash: {}", quote(bits))))?,
            Some(bits) if bits <= if address.is_ipv4() { 32 } else { 128 } => bits,
            Some(_) => Err(invalid("prefix length out of range".into()))?,
        };
        Ok(Self { address: unmapped(address, text)?, bits })
    }

    fn masked(self) -> Self {
        let address = match self.address {
            IpAddr::V4(it) => {
                Ipv4Addr::from(it.to_bits() & !u32::MAX.unbounded_shr(self.bits)).into()
            }
            IpAddr::V6(it) => {
                Ipv6Addr::from(it.to_bits() & !u128::MAX.unbounded_shr(self.bits)).into()
            }
        };
        Self { address, ..self }
    }

    fn contains(self, address: IpAddr) -> bool {
        Self { address, ..self }.masked() == self.masked()
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.bits)
    }
}

fn unmapped(address: IpAddr, text: &str) -> Result<IpAddr, String> {
    if address.to_canonical() != address {
        return Err(format!("IPv4-mapped IPv6 address {} is not allowed", quote(text)));
    }
    Ok(address)
}

/// An argument that is an address, or the text of one.
fn ip(args: &Args, index: usize) -> Result<IpAddr> {
    let Value::String(text) = args.value(index)? else {
        return args
            .opaque(index, |it| if let Opaque::Ip(address) = it { Some(*address) } else { None });
    };
    match go::parse_ip(text) {
        Ok((address, false)) => Ok(unmapped(address, text)?),
        Ok(_) => Err(format!("IP address {} with zone value is not allowed", quote(text)).into()),
        Err(why) => Err(format!(
            "IP Address {} parse error during conversion from string: {why}",
            quote(text)
        )
        .into()),
    }
}

fn cidr(args: &Args, index: usize) -> Result<Cidr> {
    let Value::String(text) = args.value(index)? else {
        return args
            .opaque(index, |it| if let Opaque::Cidr(cidr) = it { Some(*cidr) } else { None });
    };
    let explain = |why| format!("network address parse error during conversion from string: {why}");
    Ok(Cidr::parse(text).map_err(explain)?)
}

fn classify<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let address = ip(args, 0)?;
    let (is_link_local, is_link_local_multicast) = match address {
        IpAddr::V4(it) => (it.is_link_local(), it.octets().starts_with(&[224, 0, 0])),
        IpAddr::V6(it) => (it.is_unicast_link_local(), it.segments()[0] & 0xff0f == 0xff02),
    };
    Ok(Value::Bool(match args.name {
        "isUnspecified" => address.is_unspecified(),
        "isLoopback" => address.is_loopback(),
        "isLinkLocalUnicast" => is_link_local,
        "isLinkLocalMulticast" => is_link_local_multicast,
        _ => {
            let is_local = address.is_unspecified() || address.is_loopback() || is_link_local;
            !is_local && !address.is_multicast() && address != Ipv4Addr::BROADCAST
        }
    }))
}

fn contains_ip<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let address = ip(args, 1).or(Err(RuntimeError::no_such_overload()))?;
    Ok(cidr(args, 0)?.contains(address).into())
}

fn contains_cidr<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let (outer, inner) = (cidr(args, 0)?, cidr(args, 1)?);
    Ok((outer.bits <= inner.bits && outer.contains(inner.address)).into())
}
