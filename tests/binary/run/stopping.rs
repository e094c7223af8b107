//! SIGTERM, while a request has no answer.

use rustix::process::Signal;

use super::mock::{CREATE_POD, Mock, Script, usual_reply};

const CREATE_EVENT: &str = "POST /api/v1/namespaces/default/events";

async fn exit_code_during(request: &str, script: Script) -> Option<i32> {
    let mock = Mock::start(script);
    let mut copy = mock.run("--leader-elect=false");
    mock.arrivals::<1>(request).await;
    copy.signal(Signal::TERM);
    copy.exit_code().await
}

#[tokio::test]
async fn an_unanswered_write_is_a_failure() {
    let script: Script = |request, _| (request != CREATE_POD).then(|| usual_reply(request));
    assert_eq!(exit_code_during(CREATE_POD, script).await, Some(1));
}

#[tokio::test]
async fn an_unanswered_event_is_none() {
    let script: Script = |request, _| match request {
        CREATE_POD => Some((403, String::new())),
        CREATE_EVENT => None,
        _ => Some(usual_reply(request)),
    };
    assert_eq!(exit_code_during(CREATE_EVENT, script).await, Some(0));
}
