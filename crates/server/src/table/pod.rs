//! The cells that sum up a pod.

use rollcall_api::Fields;
use rollcall_objects::Time;
use serde_json::Value;

use super::cells;
use super::cells::{NONE, has_condition};

pub(super) fn ready(pod: &Value) -> String {
    let sidecars =
        pod["spec"]["initContainers"].items().iter().filter(|it| it["restartPolicy"] == "Always");
    let ready =
        statuses(pod).filter(|it| it["ready"] == true && it["state"]["running"].is_object());
    format!("{}/{}", ready.count(), pod["spec"]["containers"].items().len() + sidecars.count())
}

pub(super) fn status(pod: &Value) -> String {
    let status = &pod["status"];
    let reason = |container: &Value| {
        let state = &container["state"];
        let exit = state["terminated"]
            .is_object()
            .then(|| format!("ExitCode:{}", state["terminated"]["exitCode"]));
        state["waiting"]["reason"]
            .as_str()
            .or(state["terminated"]["reason"].as_str())
            .map(str::to_owned)
            .or(exit)
    };
    let inits = status["initContainerStatuses"].items();
    let is_done = |it: &Value| it["state"]["terminated"]["exitCode"] == 0 || it["started"] == true;
    let unfinished_init =
        inits.iter().position(|it| !is_done(it)).filter(|_| !has_condition(pod, "Initialized"));
    if pod["metadata"]["deletionTimestamp"].is_string()
        && !matches!(status["phase"].text(), "Succeeded" | "Failed")
    {
        "Terminating".to_owned()
    } else if let Some(index) = unfinished_init {
        let reason = reason(&inits[index]).filter(|reason| reason != "PodInitializing");
        format!("Init:{}", reason.unwrap_or_else(|| format!("{index}/{}", inits.len())))
    } else if pod["spec"]["schedulingGates"].is_array() {
        "SchedulingGated".to_owned()
    } else {
        let of_container = status["containerStatuses"].items().iter().find_map(reason);
        of_container.unwrap_or_else(|| cells::or(status["reason"].text(), status["phase"].text()))
    }
}

pub(super) fn restarts(pod: &Value, now: Time) -> String {
    let count = statuses(pod).map(|it| it["restartCount"].int()).sum::<i64>();
    let last = statuses(pod)
        .map(|it| &it["lastState"]["terminated"]["finishedAt"])
        .max_by_key(|it| it.text());
    match last.and_then(|time| cells::age(time, now)).filter(|_| count > 0) {
        Some(age) => format!("{count} ({age} ago)"),
        None => count.to_string(),
    }
}

pub(super) fn readiness_gates(pod: &Value) -> String {
    let gates = &pod["spec"]["readinessGates"];
    let open = cells::each(gates, "conditionType").filter(|it| has_condition(pod, it)).count();
    if gates.is_array() { format!("{open}/{}", gates.items().len()) } else { NONE.to_owned() }
}

fn statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    ["initContainerStatuses", "containerStatuses"]
        .into_iter()
        .flat_map(|list| pod["status"][list].items())
}
