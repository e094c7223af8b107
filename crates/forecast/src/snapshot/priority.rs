//! The priority that admission gives a template's pods.

use rollcall_objects::Kind;
use serde::Deserialize;

use super::{AnyWorkload, Snapshot, WorkloadHistory};

/// That of the system's classes is a little higher still.
const SYSTEM_CRITICAL: i32 = 2_000_001_000;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PriorityClass {
    value: i32,
    global_default: bool,
}

impl Snapshot {
    /// It errs on the high side. Where the class is not seen, the workload's pods tell.
    pub(crate) fn priority_of(&self, workload: &AnyWorkload) -> Result<i32, serde_json::Error> {
        let named = workload.pod.spec.priority_class_name.as_ref();
        if named.is_some_and(|name| name.starts_with("system-")) {
            return Ok(SYSTEM_CRITICAL);
        }
        for (name, json) in self.all_of(Kind::PRIORITY_CLASS) {
            let class: PriorityClass = serde_json::from_str(json)?;
            if named.map_or(class.global_default, |named| *named == name.key.name) {
                return Ok(class.value);
            }
        }
        let pods: Vec<_> = match (named, self.workloads.get(&workload.name)) {
            (None, _) => Vec::new(),
            (_, Some(present)) => self.pods_near(&WorkloadHistory::of(present, self)?).collect(),
            (_, None) => self.pods_in(&workload.name.key.namespace).collect(),
        };
        let own = pods.into_iter().filter(|pod| workload.selector.matches(&pod.pod.meta.labels));
        Ok(own.map(|pod| pod.spec.priority).fold(workload.pod.spec.priority, i32::max))
    }
}
