//! Kubernetes' URL library.

use std::collections::BTreeMap;

use super::{Args, Function, function};
use crate::cost::Tariff;
use crate::error::Result;
use crate::go::{self, Url};
use crate::value::{MapBuilder, Opaque, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("url", "(string) -> URL", Tariff::Transformation, |args| {
        let text = args.string(0)?;
        let url = go::parse_request_uri(text).and_then(|_| Url::parse(text));
        let explain = |error| format!("URL parse error during conversion from string: {error}");
        Ok(Opaque::Url(url.map_err(explain)?).into())
    }),
    function("isURL", "(string) -> bool", Tariff::Unit, |args| {
        args.meter.work(args.string(0)?.len())?;
        Ok(go::parse_request_uri(args.string(0)?).is_ok().into())
    }),
    function(
        "getScheme getHost getHostname getPort getEscapedPath",
        "URL.() -> string",
        Tariff::Unit,
        part,
    ),
    function("getQuery", "URL.() -> map(string, list(string))", Tariff::Unit, query),
];

fn url<'c>(args: &Args<'c, '_>) -> Result<&'c Url> {
    args.opaque(0, |opaque| if let Opaque::Url(url) = opaque { Some(url) } else { None })
}

fn part<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let url = url(args)?;
    let part = match args.name {
        "getScheme" => &url.scheme,
        "getHost" => &url.host,
        "getHostname" => url.hostname_and_port().0,
        "getPort" => url.hostname_and_port().1,
        _ => &url.escaped_path,
    };
    args.meter.allocate_bytes(part.len())?;
    Ok(Value::string(part))
}

fn query<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let query = &url(args)?.query;
    args.meter.allocate_values(query.len())?;
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    let is_valid = |pair: &&str| !pair.contains(';') && go::bad_url_escape(pair).is_none();
    for (key, value) in
        query.split('&').filter(is_valid).flat_map(|pair| form_urlencoded::parse(pair.as_bytes()))
    {
        grouped.entry(key).or_default().push(Value::string(value));
    }
    let mut map = MapBuilder::default();
    for (key, values) in grouped {
        map.insert(Value::string(key), Value::list(values)?)?;
    }
    Ok(map.build())
}
