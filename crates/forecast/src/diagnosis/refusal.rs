//! What the API server's refusal of a creation says.

use rollcall_objects::Quantity;

pub(crate) enum Refusal {
    /// The quota's name, and each resource that it lacks.
    Quota(String, Vec<Shortage>),
    /// The webhook's name, and the whole message.
    Webhook(String, String),
    Other(String),
}

#[derive(Clone)]
pub(crate) struct Shortage {
    pub(crate) resource: String,
    pub(crate) requested: Quantity,
    pub(crate) used: Quantity,
    pub(crate) limit: Quantity,
}

impl Refusal {
    pub(crate) fn read(message: &str) -> Self {
        let message = message.trim_start_matches("Error creating: ");
        let webhook = || {
            let (name, _) = message.split_once("webhook \"")?.1.split_once('"')?;
            Some(Self::Webhook(name.to_owned(), message.to_owned()))
        };
        webhook().or_else(|| quota(message)).unwrap_or_else(|| Self::Other(message.to_owned()))
    }
}

/// `exceeded quota: team, requested: cpu=1,pods=1, used: cpu=4,pods=4, limited: cpu=4,pods=4`
fn quota(message: &str) -> Option<Refusal> {
    let (name, rest) = message.split_once("exceeded quota: ")?.1.split_once(", requested: ")?;
    let (requested, rest) = rest.split_once(", used: ")?;
    let (used, limits) = rest.split_once(", limited: ")?;
    let amount = |list: &str, resource: &str| {
        list.split(',').find_map(|it| it.strip_prefix(resource)?.strip_prefix('=')?.parse().ok())
    };
    let shortages = requested.split(',').map(|it| {
        let (resource, _) = it.split_once('=')?;
        Some(Shortage {
            resource: resource.to_owned(),
            requested: amount(requested, resource)?,
            used: amount(used, resource)?,
            limit: amount(limits, resource)?,
        })
    });
    Some(Refusal::Quota(name.to_owned(), shortages.collect::<Option<_>>()?))
}
