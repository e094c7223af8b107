//! Reading an object or its scale.

use rollcall_objects::codec::Json;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, LabelSelector, Labels};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::errors::Result;
use crate::json::Edit;
use crate::schema::ResourceSchema;
use crate::{Api, ApiResponse, Fields, WriteOptions, conversion};

impl Api {
    /// Reads an object, as it is stored.
    pub fn read(&self, kind: Kind, key: &Key) -> Result<ApiResponse> {
        Ok(self.state.store.find(kind, key)?.json.clone().into())
    }

    /// Reads an object's scale.
    pub fn read_scale(&self, kind: Kind, key: &Key, options: WriteOptions) -> Result<ApiResponse> {
        let mut object = [self.state.store.find(kind, key)?.value()?];
        conversion::from_storage(&self.state, kind, &mut object, options)?;
        let schema = self.schema(kind)?;
        if let Some(path) = absent_replicas(&object[0], &schema) {
            let cause = format!("the spec replicas field {path:?} does not exist");
            let error = StatusError::internal(format!("Internal error occurred: {cause}"));
            return Err(error.because("", "", cause));
        }
        Ok(Json::from(scale_of(&object[0], &schema).to_string()).into())
    }

    /// Reads the scale of a custom resource that is known by its kind's name alone.
    pub(super) fn read_scale_of(
        &self,
        api_version: &str,
        name: &str,
        key: &Key,
        options: WriteOptions,
    ) -> Result<ApiResponse> {
        let mut scalable = self.custom_kinds().filter(|it| it.scale.is_object()).map(|it| it.kind);
        let kind = scalable.find(|kind| kind.api_version() == api_version && kind.name() == name);
        let message =
            || format!("{name} of {api_version} does not implement the scale subresource");
        let kind = kind.ok_or_else(|| StatusError::new(404, "NotFound", message()))?;
        self.read_scale(kind, key, options)
    }
}

/// The path of a custom object's count of replicas, if it has none there.
pub(super) fn absent_replicas<'a>(object: &Value, schema: &'a ResourceSchema) -> Option<&'a str> {
    let path = schema.custom()?.scale["specReplicasPath"].text();
    path.split('.').skip(1).fold(object, |value, name| &value[name]).is_null().then_some(path)
}

/// An object in which only the count of replicas is set.
pub(super) fn with_replicas(replicas: i64, schema: &ResourceSchema) -> Value {
    let path = schema.custom().map_or(".spec.replicas", |it| it.scale["specReplicasPath"].text());
    path.rsplit('.')
        .filter(|name| !name.is_empty())
        .fold(replicas.into(), |inner, name| json!({name: inner}))
}

pub(super) fn scale_of(object: &Value, schema: &ResourceSchema) -> Value {
    let at = |custom: &str, built_in| {
        let path = schema.custom().map_or(built_in, |definition| definition.scale[custom].text());
        path.split('.').skip(1).fold(object, |value, name| &value[name])
    };
    let selector = match at("labelSelectorPath", ".spec.selector") {
        text if schema.custom().is_some() => text.text().to_owned(),
        selector => {
            let plain = Labels::deserialize(selector).map(LabelSelector::from);
            plain.or_else(|_| LabelSelector::deserialize(selector)).unwrap_or_default().to_string()
        }
    };
    let mut scale = json!({
        "apiVersion": "autoscaling/v1",
        "kind": "Scale",
        "metadata": {},
        "spec": {},
        "status": {"replicas": at("statusReplicasPath", ".status.replicas").int()},
    });
    scale["status"].set("selector", Some(selector).filter(|it| !it.is_empty()));
    scale["spec"].set(
        "replicas",
        Some(at("specReplicasPath", ".spec.replicas").int()).filter(|it| *it != 0),
    );
    for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
        scale["metadata"].set(field, object["metadata"][field].clone());
    }
    scale
}
