//! Reads stored objects as JSON, so that no check depends on the views that it checks.

use serde_json::Value;

pub(crate) trait Object {
    fn name(&self) -> &str;
    /// An absent count is 0.
    fn count(&self, pointer: &str) -> u64;
    fn annotation(&self, name: &str) -> Option<&str>;
    /// The image of a pod, or of a workload's template.
    fn image(&self) -> &str;
    fn node(&self) -> &str;
    /// The name of its controller.
    fn owner(&self) -> Option<&str>;
    /// A condition's status and reason, such as `True FailedCreate`; empty if there is none.
    fn condition(&self, topic: &str) -> String;
    fn is_terminating(&self) -> bool;
    /// Whether a pod is ready, and not on its way out.
    fn is_serving(&self) -> bool;
}

impl Object for Value {
    fn name(&self) -> &str {
        self["metadata"]["name"].as_str().unwrap()
    }

    fn count(&self, pointer: &str) -> u64 {
        self.pointer(pointer).map_or(0, |count| count.as_u64().unwrap())
    }

    fn annotation(&self, name: &str) -> Option<&str> {
        self["metadata"]["annotations"][name].as_str()
    }

    fn image(&self) -> &str {
        let pod = self.pointer("/spec/template").unwrap_or(self);
        pod["spec"]["containers"][0]["image"].as_str().unwrap()
    }

    fn node(&self) -> &str {
        self["spec"]["nodeName"].as_str().unwrap_or_default()
    }

    fn owner(&self) -> Option<&str> {
        let mut owners = self["metadata"]["ownerReferences"].as_array()?.iter();
        owners.find(|owner| owner["controller"] == true)?["name"].as_str()
    }

    fn condition(&self, topic: &str) -> String {
        let mut conditions = self["status"]["conditions"].as_array().into_iter().flatten();
        conditions.find(|it| it["type"] == topic).map_or_else(String::new, |it| {
            let words = [&it["status"], &it["reason"]].map(Value::as_str);
            words.into_iter().flatten().collect::<Vec<_>>().join(" ")
        })
    }

    fn is_terminating(&self) -> bool {
        self["metadata"]["deletionTimestamp"].is_string()
    }

    fn is_serving(&self) -> bool {
        !self.is_terminating() && self.condition("Ready").starts_with("True")
    }
}
