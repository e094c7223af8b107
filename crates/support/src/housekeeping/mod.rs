//! Removes what is no longer wanted, and keeps what every namespace needs.

mod furnishings;
mod garbage;
mod namespaces;
mod quota;
mod stranded_pods;

pub(crate) use furnishings::{DefaultAccounts, RootCertificates};
pub(crate) use garbage::GarbageCollector;
pub(crate) use namespaces::Namespaces;
pub(crate) use quota::QuotaUsage;
pub(crate) use stranded_pods::PodGc;
