//! A server that answers the first request of each kind with 429 and `Retry-After`.

use super::mock::{Answer, CREATE_POD, Mock, RETRY_AFTER, usual_answer};

#[tokio::test]
async fn the_start_and_the_election_wait_as_long_as_they_are_told() {
    let leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
    let requests = ["GET /version", &format!("GET {leases}/rollcall"), &format!("POST {leases}")];
    each_waits("--leader-elect=true", requests).await;
}

#[tokio::test]
async fn lists_watches_and_writes_wait_as_long_as_they_are_told() {
    let requests = ["GET /api/v1/pods?limit", "GET /api/v1/pods?watch", CREATE_POD];
    // A new leader lists and watches afresh, which would pass for an early retry.
    each_waits("--leader-elect=false", requests).await;
}

async fn each_waits(flag: &str, requests: [&str; 3]) {
    let mock = Mock::start(|call| match call.count {
        1 => Answer::Refusal(429, RETRY_AFTER),
        _ => usual_answer(call),
    });
    let _copy = mock.run(&[flag]);
    for request in requests {
        let [first, second] = mock.arrivals(request).await;
        assert!(second - first >= RETRY_AFTER, "{request} came again after {:?}", second - first);
    }
}
