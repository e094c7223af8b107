//! Cells of workloads and their revisions.

use rollcall_api::Fields;
use rollcall_objects::Time;
use serde_json::Value;

use super::cells::{NONE, age, has_condition};

pub(super) fn containers(workload: &Value) -> &Value {
    &workload["spec"].get("jobTemplate").unwrap_or(workload)["spec"]["template"]["spec"]["containers"]
}

pub(super) fn controller(object: &Value) -> String {
    let owner =
        object["metadata"]["ownerReferences"].items().iter().find(|it| it["controller"] == true);
    owner.map_or(NONE.to_owned(), |owner| {
        let group =
            owner["apiVersion"].text().split_once('/').map(|(group, _)| format!(".{group}"));
        format!(
            "{}{}/{}",
            owner["kind"].text().to_lowercase(),
            group.unwrap_or_default(),
            owner["name"].text()
        )
    })
}

pub(super) fn job_status(job: &Value) -> String {
    let conditions = ["Complete", "Failed", "Suspended", "FailureTarget", "SuccessCriteriaMet"];
    conditions.into_iter().find(|it| has_condition(job, it)).unwrap_or("Running").to_owned()
}

pub(super) fn completions(job: &Value) -> String {
    match (
        job["status"]["succeeded"].int(),
        job["spec"]["completions"].as_i64(),
        job["spec"]["parallelism"].int(),
    ) {
        (done, None, parallelism @ 2..) => format!("{done}/1 of {parallelism}"),
        (done, wanted, _) => format!("{done}/{}", wanted.unwrap_or(1)),
    }
}

pub(super) fn duration(job: &Value, now: Time) -> String {
    age(&job["status"]["startTime"], job["status"]["completionTime"].text().parse().unwrap_or(now))
        .unwrap_or_default()
}
