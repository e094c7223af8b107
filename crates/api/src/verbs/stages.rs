//! The stages that every write shares, between decoding and storage. None of them changes the API.

use fastrand::Rng;
use rollcall_objects::rbac::Access;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Time};
use serde_json::Value;

use crate::admission::{self, HookStage, QuotaCharges};
use crate::attributes::{Attributes, Operation};
use crate::decode;
use crate::errors::Result;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::schema::ResourceSchema;
use crate::validation::metadata;
use crate::{Api, Fields, Subresource, WriteOptions, authz, unsimulated};

/// etcd's default limit on a request.
const MAX_STORED_BYTES: usize = 3 << 19;

impl Api {
    /// Admits the body of a POST to a subresource, such as a Binding, and returns it as admission
    /// left it. Nothing is stored.
    pub fn admit(
        &self,
        kind: Kind,
        key: &Key,
        subresource: Subresource,
        mut body: Value,
        options: WriteOptions,
        now: Time,
    ) -> Result<Value> {
        let schema = self.schema(kind)?;
        decode::object(&mut body, &schema.for_body(subresource), options)?;
        decode::set_namespace(&mut body, kind, &key.namespace)?;
        let attributes = Attributes { subresource, ..self.attributes(&schema, key, options, now) };
        admission::mutate(&attributes, &mut body)?;
        admission::validate(&attributes, &body)?;
        Ok(body)
    }

    /// A PUT or an apply that turns out to create needs that verb too.
    pub(super) fn authorize_creation(
        &self,
        kind: Kind,
        key: &Key,
        options: WriteOptions,
    ) -> Result<()> {
        let create = Access { name: &key.name, ..Access::to("create", kind, &key.namespace) };
        options.context.map_or(Ok(()), |context| self.require_access(&context.user, &create))
    }

    /// The attributes of a creation.
    pub(super) fn attributes<'a>(
        &'a self,
        schema: &'a ResourceSchema,
        key: &'a Key,
        options: WriteOptions<'a>,
        now: Time,
    ) -> Attributes<'a> {
        Attributes {
            state: &self.state,
            operation: Operation::Create,
            kind: schema.kind(),
            schema,
            subresource: Subresource::None,
            key,
            old: None,
            unread_spec: None,
            options,
            now,
        }
    }

    /// The random numbers of one write.
    pub(super) fn fork_rng(&self, options: WriteOptions) -> Rng {
        match options.context {
            Some(context) => context.rng(&mut self.state.rng.borrow_mut()),
            None => Rng::with_seed(self.state.rng.borrow_mut().u64(..)),
        }
    }

    /// Sets the fields that the server owns, and validates the result.
    pub(super) fn prepare_and_validate(
        &self,
        attributes: &Attributes<'_>,
        object: &mut Value,
        rng: &mut Rng,
    ) -> Result<()> {
        let strategy = Strategy::of(attributes.schema, attributes.subresource);
        let is_main = attributes.subresource == Subresource::None;
        attributes.options.warn(metadata::merge_equal_owners(&mut object["metadata"]));
        authz::check_escalation(attributes, object)?;
        if is_main && attributes.kind == Kind::SERVICE {
            self.allocator.assign(attributes, object, rng)?;
        }
        (strategy.prepare)(object, attributes);
        strategy.check(object, attributes)?;
        if attributes.options.context.is_some() {
            attributes.options.warn((strategy.warnings)(object, attributes));
            if self.state.config.simulates_nodes {
                attributes.options.warn(unsimulated::warnings(attributes, object));
            }
        }
        Ok(())
    }

    /// Lets the hook of a stage change or refuse an object.
    pub(super) fn call_hook(
        &self,
        stage: HookStage,
        attributes: &Attributes<'_>,
        object: &mut Value,
    ) -> Result<()> {
        let is_main = attributes.subresource == Subresource::None;
        match self.hooks.borrow_mut().get_mut(&stage).filter(|_| is_main) {
            Some(hook) => hook(attributes.kind, object),
            None => Ok(()),
        }
    }

    /// Stores the quotas that a write has used.
    pub(super) fn charge(&mut self, charges: QuotaCharges, options: WriteOptions) -> Result<()> {
        for (key, mut quota) in charges {
            self.commit(Kind::RESOURCE_QUOTA, &key, &mut quota, options)?;
        }
        Ok(())
    }
}

/// Refuses what etcd would. A built-in object is stored there as protobuf, of which only a lower
/// bound is known here.
pub(super) fn check_storable(kind: Kind, object: &Value, options: WriteOptions) -> Result<()> {
    // These two have a lower limit of their own, and base64 makes them look larger than they are.
    if options.context.is_none()
        || options.dry_run
        || matches!(kind, Kind::SECRET | Kind::CONFIG_MAP)
    {
        return Ok(());
    }
    let is_json = kind.resource().is_none() || kind == Kind::CUSTOM_RESOURCE_DEFINITION;
    let measure = if is_json { decode::size } else { text_size };
    // The real server drops the managers before it gives up.
    if measure(object) - measure(&object["metadata"]["managedFields"]) > MAX_STORED_BYTES {
        return Err(StatusError::new(500, "", "etcdserver: request is too large"));
    }
    Ok(())
}

fn text_size(value: &Value) -> usize {
    let children = value.items().iter().chain(value.entries().map(|(_, child)| child));
    value.text().len() + children.map(text_size).sum::<usize>()
}

/// Gives a new object the status of one in which nothing is set.
pub(super) fn reset_status(schema: &ResourceSchema, object: &mut Value) -> Result<()> {
    if schema.custom().is_some_and(|custom| custom.has_status) {
        object.remove("status");
    } else if schema.kind().message().is_some_and(|message| message.field("status").is_some()) {
        object.set("status", schema.blank_status()?);
    }
    Ok(())
}
