//! Kubernetes' authorizer library: `authorizer.group('apps').resource('deployments').check('get')`.

use rollcall_objects::names;

use super::{Args, Function, function};
use crate::cost::Tariff::{Authorization, Selector, Unit};
use crate::error::Result;
use crate::value::{Opaque, Value};

pub(crate) const AUTHORIZER: &str = "kubernetes.authorization.Authorizer";
pub(super) const PATH_CHECK: &str = "kubernetes.authorization.PathCheck";
pub(super) const GROUP_CHECK: &str = "kubernetes.authorization.GroupCheck";
pub(crate) const RESOURCE_CHECK: &str = "kubernetes.authorization.ResourceCheck";
pub(super) const DECISION: &str = "kubernetes.authorization.Decision";

const NARROWING: &str = "ResourceCheck.(string) -> ResourceCheck";

pub(super) const FUNCTIONS: &[Function] = &[
    function("serviceAccount", "Authorizer.(string, string) -> Authorizer", Unit, advance),
    function("path", "Authorizer.(string) -> PathCheck", Unit, advance),
    function("group", "Authorizer.(string) -> GroupCheck", Unit, advance),
    function("resource", "GroupCheck.(string) -> ResourceCheck", Unit, advance),
    function("subresource namespace name", NARROWING, Unit, advance),
    function("fieldSelector labelSelector", NARROWING, Selector, advance),
    function("check", "T.(string) -> Decision for PathCheck|ResourceCheck", Authorization, check),
    function("allowed errored", "Decision.() -> bool", Unit, read_decision),
    function("reason error", "Decision.() -> string", Unit, read_decision),
];

/// Answers the checks that expressions make.
pub trait Authorizer {
    /// Whether the user may do that.
    fn authorize(&self, check: &AccessCheck) -> Decision;
}

/// A question to an [`Authorizer`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccessCheck {
    /// The namespace and name of the account that it is about, in place of the request's user.
    pub service_account: Option<(String, String)>,
    /// Such as `get`.
    pub verb: String,
    /// What the verb is done to.
    pub target: AccessTarget,
}

/// What access is asked to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AccessTarget {
    /// A path such as `/healthz`.
    Path(String),
    /// Objects of the API.
    Resource(ResourceAttributes),
}

/// As in a SubjectAccessReview. What the expression did not name is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResourceAttributes {
    /// The API group.
    pub group: String,
    /// The plural name of the kind.
    pub resource: String,
    /// Such as `status`.
    pub subresource: String,
    /// The namespace of the objects.
    pub namespace: String,
    /// The name of one object.
    pub name: String,
    /// As in a query, unparsed.
    pub field_selector: String,
    /// As in a query, unparsed.
    pub label_selector: String,
}

/// The answer of an [`Authorizer`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decision {
    /// Whether access is granted.
    pub allowed: bool,
    /// Why, for a person to read.
    pub reason: String,
    /// What went wrong in deciding.
    pub error: Option<String>,
}

type ServiceAccount = Option<(String, String)>;

/// How far a chain of calls has come.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Stage {
    Authorizer(ServiceAccount),
    Path(ServiceAccount, String),
    Group(ServiceAccount, String),
    Resource(ServiceAccount, ResourceAttributes),
    Decided(Decision),
}

impl Stage {
    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Authorizer(_) => AUTHORIZER,
            Self::Path(..) => PATH_CHECK,
            Self::Group(..) => GROUP_CHECK,
            Self::Resource(..) => RESOURCE_CHECK,
            Self::Decided(_) => DECISION,
        }
    }
}

fn stage(args: &Args) -> Result<Stage> {
    args.opaque(
        0,
        |it| if let Opaque::Authorization(stage) = it { Some(stage.clone()) } else { None },
    )
}

fn advance<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let text = args.string(1)?.to_owned();
    args.meter.allocate_bytes(text.len())?;
    let next = match (args.name, stage(args)?) {
        ("path" | "resource", _) if text.trim().is_empty() => {
            Err(format!("{} must not be empty", args.name))?
        }
        ("serviceAccount", _) => match args.string(2)? {
            name if !names::is_dns_subdomain(name) => Err("Invalid service account name")?,
            _ if !names::is_dns_label(&text) => Err("Invalid service account namespace")?,
            name => Stage::Authorizer(Some((text, name.to_owned()))),
        },
        ("path", Stage::Authorizer(account)) => Stage::Path(account, text),
        ("group", Stage::Authorizer(account)) => Stage::Group(account, text),
        (_, Stage::Group(account, group)) => Stage::Resource(
            account,
            ResourceAttributes { group, resource: text, ..Default::default() },
        ),
        (name, Stage::Resource(account, mut attributes)) => {
            *match name {
                "subresource" => &mut attributes.subresource,
                "namespace" => &mut attributes.namespace,
                "name" => &mut attributes.name,
                "fieldSelector" => &mut attributes.field_selector,
                _ => &mut attributes.label_selector,
            } = text;
            Stage::Resource(account, attributes)
        }
        _ => Err(args.unsupported())?,
    };
    Ok(Opaque::Authorization(next).into())
}

fn check<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let (service_account, target) = match stage(args)? {
        Stage::Path(account, path) => (account, AccessTarget::Path(path)),
        Stage::Resource(account, attributes) => (account, AccessTarget::Resource(attributes)),
        _ => Err(args.unsupported())?,
    };
    let check = AccessCheck { service_account, verb: args.string(1)?.to_owned(), target };
    let decision = args.authorizer.ok_or_else(|| args.unsupported())?.authorize(&check);
    Ok(Opaque::Authorization(Stage::Decided(decision)).into())
}

fn read_decision<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let Stage::Decided(decision) = stage(args)? else { return Err(args.unsupported()) };
    Ok(match args.name {
        "allowed" => decision.allowed.into(),
        "errored" => decision.error.is_some().into(),
        "reason" => Value::string(decision.reason),
        _ => Value::string(decision.error.unwrap_or_default()),
    })
}
