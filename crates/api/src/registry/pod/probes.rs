//! A container's probes and lifecycle hooks.

use crate::validation::{FieldPath, format};

const COUNTS: [&str; 5] = [
    "initialDelaySeconds",
    "timeoutSeconds",
    "periodSeconds",
    "successThreshold",
    "failureThreshold",
];

/// `grace_period` is the pod's, in seconds.
pub(super) fn check(container: &FieldPath<'_>, grace_period: i64) {
    if let Some(lifecycle) = container.find("lifecycle") {
        for hook in ["postStart", "preStop"].into_iter().filter_map(|name| lifecycle.find(name)) {
            handler(&hook, grace_period);
        }
    }
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = container.find(name) else { continue };
        handler(&probe, grace_period);
        COUNTS.iter().for_each(|field| probe.get(field).not_negative());
        let own_period = probe.get("terminationGracePeriodSeconds");
        own_period
            .invalid_if(own_period.is_set() && own_period.int() <= 0, "must be greater than 0");
        if name == "readinessProbe" {
            own_period.invalid_if(own_period.is_set(), "must not be set for readinessProbes");
        } else {
            let threshold = probe.get("successThreshold");
            threshold.invalid_if(threshold.int() != 1, "must be 1");
        }
    }
}

fn handler(handler: &FieldPath<'_>, grace_period: i64) {
    let types = ["exec", "httpGet", "tcpSocket", "grpc", "sleep"].into_iter();
    let mut actions = types.filter_map(|name| Some((name, handler.find(name)?)));
    match actions.next() {
        None => handler.missing("must specify a handler type"),
        Some(("exec", action)) => {
            action.get("command").require();
        }
        Some(("httpGet", action)) => {
            action.get("port").port();
            action.get("scheme").one_of(&["HTTP", "HTTPS"]);
            let headers = action.get("httpHeaders");
            for header in headers.items() {
                headers.text_conforms(header.get("name").text(), format::http_header_name);
            }
        }
        Some(("sleep", action)) => {
            let seconds = action.get("seconds").int();
            if !(0..=grace_period).contains(&seconds) {
                let rule = "must be non-negative and less than terminationGracePeriodSeconds";
                action.invalid_showing(seconds, format_args!("{rule} ({grace_period})"));
            }
        }
        Some((_, action)) => action.get("port").port(),
    }
    actions.for_each(|(_, extra)| extra.forbidden("may not specify more than 1 handler type"));
}
