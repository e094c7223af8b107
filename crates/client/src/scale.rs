//! Reads the `scale` subresource of an object that is known only by an owner reference.

use http::Method;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Reply};

use crate::ApiClient;
use crate::discovery::{Resource, Resources};
use crate::paths::escape;
use crate::status::broken;

impl ApiClient {
    /// Discovery is asked each time: the server answers it from memory, and definitions change.
    pub(crate) async fn read_scale(&self, api_version: &str, kind: &str, key: &Key) -> Reply {
        let no_scale = || {
            let message =
                format!("{kind} of {api_version} does not implement the scale subresource");
            StatusError::new(404, "NotFound", message)
        };
        // Whoever can make a pod writes these names, so they must stay within their segments.
        let (group, version) = api_version.split_once('/').ok_or_else(no_scale)?;
        if [group, version, &key.name].iter().any(|it| it.trim_matches('.').is_empty()) {
            return Err(no_scale());
        }
        let root = format!("/apis/{}/{}", escape(group), escape(version));
        let discovery = self.fetch(Method::GET, &root, String::new()).await?;
        let Resources { resources, .. } = serde_json::from_str(&discovery).map_err(broken)?;
        let has_scale = |it: &&Resource| {
            resources.iter().any(|other| other.name.strip_suffix("/scale") == Some(&it.name))
        };
        let resource =
            resources.iter().filter(|it| it.kind == kind).find(has_scale).ok_or_else(no_scale)?;
        let scope = if resource.namespaced {
            format!("/namespaces/{}", escape(&key.namespace))
        } else {
            String::new()
        };
        let path = format!("{root}{scope}/{}/{}/scale", escape(&resource.name), escape(&key.name));
        self.fetch(Method::GET, &path, String::new()).await
    }
}
