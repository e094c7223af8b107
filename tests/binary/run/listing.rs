//! The start, lists and watches, on a server in trouble.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::mock::{
    ALONE, Answer, CREATE_POD, Call, LIST_SETS, Mock, WATCH_SETS, refusal, replica_set,
    usual_answer,
};
use crate::sandbox::rollcall;

const SETS: usize = 1500;
const LIST_PODS: &str = "GET /api/v1/pods?limit";
const WATCH_PODS: &str = "GET /api/v1/pods?watch";

/// A page of many ReplicaSets, of which only the first and the last want a pod.
fn page(call: &Call<'_>) -> Answer {
    let start = call.number("continue").unwrap_or(0);
    let limit = call.number("limit").filter(|limit| *limit > 0).unwrap_or(SETS);
    let end = SETS.min(start + limit);
    let items = (start..end).map(|index| {
        let mut set = replica_set(&format!("web-{index}"));
        set["spec"]["replicas"] = json!(u8::from(index == 0 || index == SETS - 1));
        set
    });
    let token = if end < SETS { end.to_string() } else { String::new() };
    let metadata = json!({"resourceVersion": "9", "continue": token});
    Answer::Body(json!({"metadata": metadata, "items": items.collect::<Vec<_>>()}))
}

/// Both a running copy and a dry run must come to the end of the list.
async fn is_listed_whole(mock: &Mock) {
    mock.run(ALONE).shows("/readyz", "200 OK").await;
    let mut dry_run = rollcall();
    dry_run.env_clear().args(["run", "--dry-run", "--controllers=replicaset", "--kubeconfig"]);
    let output = dry_run.arg(mock.kubeconfig.path()).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let owners: Vec<_> = printed
        .lines()
        .filter_map(|line| line.strip_prefix("create Pod default/web-")?.split('-').next())
        .collect();
    assert_eq!(owners, ["0", "1499"], "{}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
async fn a_list_ends_though_every_other_request_fails() {
    let mock = Mock::start(|call| match (call.name, call.count % 6) {
        (LIST_SETS, 2) => refusal(429),
        (LIST_SETS, 4) => refusal(500),
        (LIST_SETS, 0) => Answer::Cut,
        (LIST_SETS, _) => page(call),
        _ => usual_answer(call),
    });
    is_listed_whole(&mock).await;
}

#[tokio::test]
async fn a_list_ends_though_every_continue_token_expires() {
    let mock = Mock::start(|call| match (call.name, call.number("continue")) {
        (LIST_SETS, Some(_)) => refusal(410),
        (LIST_SETS, None) => page(call),
        _ => usual_answer(call),
    });
    is_listed_whole(&mock).await;
}

#[tokio::test]
async fn a_list_begins_again_when_a_later_page_keeps_failing() {
    let mock = Mock::start(|call| match (call.name, call.count) {
        (LIST_SETS, 1) => Answer::Body(
            json!({"metadata": {"resourceVersion": "9", "continue": "1"}, "items": []}),
        ),
        (LIST_SETS, _) if call.number("continue").is_some() => refusal(500),
        _ => usual_answer(call),
    });
    mock.run(ALONE).shows("/readyz", "200 OK").await;
}

#[tokio::test]
async fn it_starts_through_passing_errors_and_without_any_access_review() {
    let mock = Mock::start(|call| match call.count {
        _ if call.name.ends_with("accessreviews") => refusal(503),
        1 => refusal(503),
        2 => Answer::Cut,
        _ => usual_answer(call),
    });
    let copy = mock.run(ALONE);
    copy.says("cannot check the permissions").await;
    copy.shows("/readyz", "200 OK").await;
}

#[tokio::test]
async fn controllers_go_on_while_an_expired_watch_is_listed_again() {
    let mock = Mock::start(|call| match (call.name, call.count) {
        (WATCH_PODS, _) => refusal(410),
        (LIST_PODS, 2..) => Answer::Silence,
        (CREATE_POD, _) => refusal(403),
        (name, _) if name.ends_with("/status") => refusal(403),
        _ => usual_answer(call),
    });
    let _copy = mock.run(ALONE);
    let [_, relisted] = mock.arrivals(LIST_PODS).await;
    let attempts: [_; 6] = mock.arrivals(CREATE_POD).await;
    assert!(attempts[4] > relisted);
}

/// Every watch is cut once the controller is at work.
fn cutting_the_watches(replay: fn(&Call<'_>) -> Answer) -> Mock {
    let creations = AtomicUsize::new(0);
    Mock::start(move |call| match (call.name, call.count) {
        (CREATE_POD, count) => {
            creations.store(count, Ordering::Relaxed);
            refusal(403)
        }
        (name, 1) if name.ends_with("?watch") => {
            while creations.load(Ordering::Relaxed) == 0 {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            Answer::Cut
        }
        (WATCH_SETS, _) if call.number("resourceVersion") < Some(9) => replay(call),
        _ => usual_answer(call),
    })
}

#[tokio::test]
async fn a_cut_watch_costs_no_list_if_the_server_replays_what_was_seen() {
    let mock = cutting_the_watches(usual_answer);
    let copy = mock.run(ALONE);
    mock.arrivals::<2>(WATCH_PODS).await;
    copy.shows("/readyz", "200 OK").await;
    assert_eq!([LIST_PODS, LIST_SETS].map(|list| mock.count(list)), [1, 1]);
}

#[tokio::test]
async fn every_kind_is_listed_afresh_if_the_server_has_another_history() {
    let replays: [fn(&Call<'_>) -> Answer; 3] = [
        |_| Answer::Events(Vec::new()),
        |_| refusal(410),
        |_| Answer::Events(vec![json!({"type": "ADDED", "object": replica_set("other")})]),
    ];
    for replay in replays {
        let mock = cutting_the_watches(replay);
        let _copy = mock.run(ALONE);
        mock.arrivals::<2>(LIST_SETS).await;
        mock.arrivals::<2>(LIST_PODS).await;
    }
}

#[tokio::test]
async fn a_watch_that_keeps_ending_at_once_costs_a_list_of_its_own_kind_only() {
    let mock = Mock::start(|call| match call.name {
        WATCH_PODS if call.count == 1 => {
            std::thread::sleep(std::time::Duration::from_secs(1));
            Answer::Cut
        }
        WATCH_PODS => Answer::Cut,
        WATCH_SETS if call.number("resourceVersion") < Some(9) => refusal(410),
        _ => usual_answer(call),
    });
    let _copy = mock.run(ALONE);
    mock.arrivals::<2>(LIST_PODS).await;
    assert_eq!(mock.count(LIST_SETS), 1);
}
