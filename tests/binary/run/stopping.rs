//! SIGTERM, while a request has no answer.

use rustix::process::Signal;

use super::mock::{ALONE, Answer, CREATE_POD, Call, Mock, refusal, usual_answer};

const CREATE_EVENT: &str = "POST /api/v1/namespaces/default/events";

type Script = fn(&Call<'_>) -> Answer;

async fn exit_code_during(request: &str, script: Script) -> Option<i32> {
    let mock = Mock::start(script);
    let mut copy = mock.run(ALONE);
    mock.arrivals::<1>(request).await;
    copy.signal(Signal::TERM);
    copy.exit_code().await
}

#[tokio::test]
async fn an_unanswered_write_is_a_failure() {
    let script: Script =
        |call| if call.name == CREATE_POD { Answer::Silence } else { usual_answer(call) };
    assert_eq!(exit_code_during(CREATE_POD, script).await, Some(1));
}

#[tokio::test]
async fn an_unanswered_event_is_none() {
    let script: Script = |call| match call.name {
        CREATE_POD => refusal(403),
        CREATE_EVENT => Answer::Silence,
        _ => usual_answer(call),
    };
    assert_eq!(exit_code_during(CREATE_EVENT, script).await, Some(0));
}
