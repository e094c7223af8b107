//! Refusals by admission. The API has no field for these, so this is the one reader of their words.

use std::fmt;

use crate::Quantity;

/// Why admission refused a write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AdmissionError {
    /// A ResourceQuota has no room.
    ExceededQuota(ExceededQuota),
    /// A webhook refused.
    WebhookDenied {
        /// Its name.
        webhook: String,
        /// What it said.
        reason: String,
    },
    /// The webhook of this name could not be called.
    WebhookFailed(String),
    /// Another plugin refused, for this reason.
    Forbidden(String),
}

/// What a ResourceQuota lacks. It displays as the API server's message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExceededQuota {
    /// The quota's name.
    pub quota: String,
    /// Each resource that is short.
    pub shortages: Vec<QuotaCharge>,
}

/// What a write asks of one resource in a quota.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuotaCharge {
    /// Its name in the quota, such as `requests.cpu`.
    pub resource: String,
    /// How much more was asked for.
    pub requested: Quantity,
    /// How much is in use.
    pub used: Quantity,
    /// How much may be.
    pub limit: Quantity,
}

impl AdmissionError {
    pub(super) fn read(message: &str) -> Option<Self> {
        let quoted_after = |words| message.split_once(words)?.1.split_once('"');
        if let Some((webhook, rest)) = quoted_after("admission webhook \"") {
            let reason = rest.strip_prefix(" denied the request: ").unwrap_or_default();
            return Some(Self::WebhookDenied { webhook: webhook.into(), reason: reason.into() });
        }
        if let Some((webhook, _)) = quoted_after("failed calling webhook \"") {
            return Some(Self::WebhookFailed(webhook.into()));
        }
        let (_, reason) = message.split_once(" is forbidden: ")?;
        let quota = ExceededQuota::read(reason);
        Some(quota.map_or_else(|| Self::Forbidden(reason.into()), Self::ExceededQuota))
    }
}

impl ExceededQuota {
    /// `exceeded quota: team, requested: cpu=1,pods=1, used: cpu=4,pods=4, limited: cpu=4,pods=4`
    fn read(reason: &str) -> Option<Self> {
        let (quota, rest) = reason.strip_prefix("exceeded quota: ")?.split_once(", requested: ")?;
        let (requested, rest) = rest.split_once(", used: ")?;
        let (used, limits) = rest.split_once(", limited: ")?;
        let amount = |item: &str| item.split_once('=')?.1.parse().ok();
        let rows = requested.split(',').zip(used.split(',')).zip(limits.split(','));
        let shortages = rows.map(|((requested, used), limit)| {
            Some(QuotaCharge {
                resource: requested.split_once('=')?.0.to_owned(),
                requested: amount(requested)?,
                used: amount(used)?,
                limit: amount(limit)?,
            })
        });
        Some(Self { quota: quota.to_owned(), shortages: shortages.collect::<Option<_>>()? })
    }
}

impl fmt::Display for ExceededQuota {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |pick: fn(&QuotaCharge) -> Quantity| {
            let items = self.shortages.iter().map(|it| format!("{}={}", it.resource, pick(it)));
            items.collect::<Vec<_>>().join(",")
        };
        let [requested, used, limits] =
            [list(|it| it.requested), list(|it| it.used), list(|it| it.limit)];
        write!(
            f,
            "exceeded quota: {}, requested: {requested}, used: {used}, limited: {limits}",
            self.quota
        )
    }
}
