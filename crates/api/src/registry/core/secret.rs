//! Secrets, and the keys that each type needs.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::config_map::{MAX_BYTES, check_encoded, keep_if_immutable};
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::registry::built_in::old_at;
use crate::validation::{FieldPath, Quoted, x509};

pub(in crate::registry) const SECRET: Strategy =
    Strategy { set_defaults, validate, warnings, ..Strategy::PLAIN };

fn set_defaults(secret: &mut Value) {
    secret.fill("type", "Opaque");
    for (key, text) in secret.remove("stringData").entries() {
        secret.fill("data", json!({}));
        secret["data"].set(key, BASE64_STANDARD.encode(text.text()));
    }
}

fn validate(secret: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let (data, secret_type) = (secret.get("data"), secret.get("type"));
    secret_type.immutable(old_at(attributes, "/type"));
    keep_if_immutable(secret, attributes.old);
    data.at_most_bytes(check_encoded(&data), MAX_BYTES);
    let require_keys = |keys: &[&str]| {
        keys.iter().filter(|key| !data.key(key).exists()).for_each(|key| data.key(key).missing(""));
    };
    match secret_type.text() {
        "kubernetes.io/service-account-token" => {
            let name = "kubernetes.io/service-account.name";
            secret.get("metadata").get("annotations").key(name).require();
        }
        "kubernetes.io/dockercfg" => docker_config(&data.key(".dockercfg")),
        "kubernetes.io/dockerconfigjson" => docker_config(&data.key(".dockerconfigjson")),
        "kubernetes.io/basic-auth"
            if !data.key("username").exists() && !data.key("password").exists() =>
        {
            require_keys(&["username", "password"]);
        }
        "kubernetes.io/ssh-auth" => {
            data.key("ssh-privatekey").require();
        }
        "kubernetes.io/tls" => require_keys(&["tls.crt", "tls.key"]),
        _ => {}
    }
}

fn docker_config(config: &FieldPath<'_>) {
    if !config.exists() {
        config.missing("");
    } else if let Some(fault) = why_not_an_object(&x509::decoded(config.value)) {
        config.invalid_showing(Quoted("<secret contents redacted>"), fault);
    }
}

/// In Go's words, where the fault is at the top level.
fn why_not_an_object(json: &[u8]) -> Option<String> {
    let found = match serde_json::from_slice(json) {
        Ok(Value::Object(_) | Value::Null) => return None,
        Ok(Value::Array(_)) => "array",
        Ok(Value::String(_)) => "string",
        Ok(Value::Number(_)) => "number",
        Ok(Value::Bool(_)) => "bool",
        Err(error) if error.is_eof() => return Some("unexpected end of JSON input".into()),
        Err(error) => {
            return Some(bad_start(json.trim_ascii_start()).unwrap_or_else(|| error.to_string()));
        }
    };
    Some(format!("json: cannot unmarshal {found} into Go value of type map[string]interface {{}}"))
}

fn bad_start(json: &[u8]) -> Option<String> {
    let first = char::from(*json.first()?);
    let Some(literal) = ["null", "true", "false"].into_iter().find(|word| word.starts_with(first))
    else {
        let is_value = first.is_ascii_digit() || "{[\"-".contains(first);
        return (!is_value)
            .then(|| format!("invalid character {first:?} looking for beginning of value"));
    };
    let mut pairs = json.iter().map(|byte| char::from(*byte)).zip(literal.chars());
    let (found, expected) = pairs.find(|(found, expected)| found != expected)?;
    Some(format!("invalid character {found:?} in literal {literal} (expecting {expected:?})"))
}

fn warnings(secret: &Value, _: &Attributes<'_>) -> Vec<String> {
    if secret["type"] != "kubernetes.io/tls" {
        return Vec::new();
    }
    let data = &secret["data"];
    x509::check_key_pair(&data["tls.crt"], &data["tls.key"]).err().into_iter().collect()
}
