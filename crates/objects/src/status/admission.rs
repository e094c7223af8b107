//! Refusals by admission. The API has no field for these, so this is the one reader of their words.

use std::fmt;

use crate::{Kind, Quantity};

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
    /// The pod names an account or a class that does not exist.
    Missing(Kind, String),
    /// The pod does not meet its namespace's Pod Security level.
    PodSecurity {
        /// The level and its version, such as `restricted:latest`.
        level: String,
        /// Each check that fails, with what would pass it.
        violations: String,
    },
    /// A ValidatingAdmissionPolicy refused.
    Policy {
        /// Its name.
        policy: String,
        /// What it said.
        reason: String,
    },
    /// The requests or limits are beyond those of a LimitRange, which the server does not name.
    LimitRange(String),
    /// A ResourceQuota counts requests or limits that the pod does not state.
    UnstatedResources {
        /// The quota's name.
        quota: String,
        /// Each of them, with the containers that lack it.
        resources: String,
    },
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
        Some(Self::of_plugin(reason).unwrap_or_else(|| Self::Forbidden(reason.into())))
    }

    fn of_plugin(reason: &str) -> Option<Self> {
        let around = |before, after| reason.strip_prefix(before)?.split_once(after);
        if let Some((policy, rest)) = around("ValidatingAdmissionPolicy '", "'") {
            let (_, reason) = rest.split_once(" denied request: ")?;
            Some(Self::Policy { policy: policy.into(), reason: reason.into() })
        } else if let Some((level, violations)) = around("violates PodSecurity \"", "\": ") {
            Some(Self::PodSecurity { level: level.into(), violations: violations.into() })
        } else if let Some((quota, resources)) = around("failed quota: ", ": must specify ") {
            Some(Self::UnstatedResources { quota: quota.into(), resources: resources.into() })
        } else if let Some((key, cause)) = around("error looking up service account ", ": ") {
            let (_, name) = key.split_once('/').filter(|_| cause.ends_with(" not found"))?;
            Some(Self::Missing(Kind::SERVICE_ACCOUNT, name.into()))
        } else if let Some((name, _)) = around("no PriorityClass with name ", " was found") {
            Some(Self::Missing(Kind::PRIORITY_CLASS, name.into()))
        } else if let Some((name, _)) = around("pod rejected: RuntimeClass \"", "\" not found") {
            Some(Self::Missing(Kind::RUNTIME_CLASS, name.into()))
        } else if reason.contains(" usage per ") || reason.contains(" limit to request ratio per ")
        {
            Some(Self::LimitRange(reason.into()))
        } else {
            ExceededQuota::read(reason).map(Self::ExceededQuota)
        }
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
