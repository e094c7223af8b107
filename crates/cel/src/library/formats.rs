//! Kubernetes' library of named formats: `format.dns1123Label().validate(name)`.

use rollcall_objects::names::format as name_format;

use super::{Function, function};
use crate::cost::Tariff;
use crate::value::{Opaque, Value};
use crate::{go, strfmt};

pub(super) const FUNCTIONS: &[Function] = &[
    function("format.named", "(string) -> optional(Format)", Tariff::Unit, |args| {
        Value::optional(named(args.string(0)?))
    }),
    function(
        "format.dns1123Label format.dns1123Subdomain format.dns1035Label format.qualifiedName \
         format.dns1123LabelPrefix format.dns1123SubdomainPrefix format.dns1035LabelPrefix \
         format.labelValue format.uri format.uuid format.byte format.date format.datetime",
        "() -> Format",
        Tariff::Unit,
        |args| named(args.name.trim_start_matches("format.")).ok_or_else(|| args.unsupported()),
    ),
    function("validate", "Format.(string) -> optional(list(string))", Tariff::Validation, |args| {
        let format = args
            .opaque(0, |it| if let Opaque::Format(format) = it { Some(*format) } else { None })?;
        let errors = (format.errors)(args.string(1)?);
        let list = (!errors.is_empty()).then(|| Value::list(errors.into_iter().map(Value::string)));
        Value::optional(list.transpose()?)
    }),
];

/// What an estimate of cost takes for the length of any format's pattern.
pub(crate) const MAX_PATTERN_LENGTH: u64 = 128;

#[derive(Debug)]
pub(crate) struct Format {
    name: &'static str,
    /// The length of the regular expression that the server charges for.
    pub(crate) pattern_length: u64,
    errors: fn(&str) -> Vec<String>,
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

const fn format(
    name: &'static str,
    pattern_length: u64,
    errors: fn(&str) -> Vec<String>,
) -> Format {
    Format { name, pattern_length, errors }
}

static FORMATS: [Format; 13] = [
    format("dns1123Label", 30, name_format::dns_label),
    format("dns1123Subdomain", 60, name_format::dns_subdomain),
    format("dns1035Label", 30, name_format::dns_1035_label),
    format("qualifiedName", 60, name_format::qualified_name),
    format("dns1123LabelPrefix", 30, |text| name_format::dns_label(&completed(text))),
    format("dns1123SubdomainPrefix", 60, |text| name_format::dns_subdomain(&completed(text))),
    format("dns1035LabelPrefix", 30, |text| name_format::dns_1035_label(&completed(text))),
    format("labelValue", 40, name_format::label_value),
    format("uri", 1103, |text| go::parse_request_uri(text).err().into_iter().collect()),
    format("uuid", 70, |text| unless(strfmt::is_uuid(text), "does not match the UUID format")),
    format("byte", 84, |text| unless(strfmt::is_base64(text), "invalid base64")),
    format("date", 71, |text| unless(strfmt::parse_date(text).is_some(), "invalid date")),
    format("datetime", 71, |text| unless(strfmt::is_date_time(text), "invalid datetime")),
];

fn named<'a>(name: &str) -> Option<Value<'a>> {
    FORMATS.iter().find(|format| format.name == name).map(|format| Opaque::Format(format).into())
}

fn unless(is_valid: bool, message: &str) -> Vec<String> {
    if is_valid { Vec::new() } else { vec![message.to_owned()] }
}

/// A prefix may end in a dash. The server puts a letter for that and the character before it.
fn completed(prefix: &str) -> String {
    let mut chars = prefix.chars();
    match (chars.next_back(), chars.next_back()) {
        (Some('-'), Some(_)) => format!("{}a", chars.as_str()),
        _ => prefix.to_owned(),
    }
}
