//! A leader whose requests for the Lease are slow or refused.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::mock::{Answer, CREATE_POD, Call, Mock, READ_LEASE, refusal, usual_answer};
use super::process::until;

const RENEW: &str = "PATCH /apis/coordination.k8s.io/v1/namespaces/kube-system/leases/rollcall";
const DEADLINE: &str = "--leader-elect-renew-deadline=8s";

/// Runs a leader until it has sent its `N`th renewal, by which time it must be at work.
async fn outlasts<const N: usize>(mock: &Mock, flags: &[&str]) {
    let _copy = mock.run(flags);
    let renewals: [_; N] = mock.arrivals(RENEW).await;
    let [first_write] = mock.arrivals(CREATE_POD).await;
    assert!(first_write < renewals[N - 1]);
    assert_eq!(mock.count(READ_LEASE), 1, "a renewal needs no read");
}

#[tokio::test]
async fn it_wins_and_leads_though_each_request_takes_over_a_third_of_the_deadline() {
    let mock = Mock::start(|call| {
        if call.name.contains("/leases") {
            std::thread::sleep(Duration::from_millis(2800));
        }
        usual_answer(call)
    });
    outlasts::<4>(&mock, &[DEADLINE]).await;
}

#[tokio::test]
async fn it_outlasts_a_long_retry_after_an_error_and_a_request_that_hangs() {
    let mock = Mock::start(|call| match (call.name, call.count) {
        (RENEW, 1) => Answer::Refusal(429, Duration::from_secs(200)),
        (RENEW, 3) => refusal(500),
        (RENEW, 5) => Answer::Silence,
        _ => usual_answer(call),
    });
    outlasts::<7>(&mock, &[DEADLINE, "--leader-elect-retry-period=500ms"]).await;
}

#[tokio::test]
async fn past_its_deadline_it_stops_leading_and_resumes_if_the_lease_is_still_its_own() {
    const LEADING: &str = "leader_election_master_status{name=\"rollcall\"}";
    let first_renewal = Mutex::new(None);
    // The outage is from 5 s to 8 s. The deadline passes at 6 s, and client-go would give up at 11 s.
    let is_down = move |call: &Call<'_>| {
        call.name == RENEW
            && first_renewal.lock().unwrap().get_or_insert_with(Instant::now).elapsed().as_secs()
                < 3
    };
    let mock =
        Mock::start(move |call| if is_down(call) { refusal(503) } else { usual_answer(call) });
    let copy = mock.run(&["--leader-elect-renew-deadline=6s", "--leader-elect-retry-period=5s"]);
    mock.arrivals::<1>(RENEW).await;
    copy.shows("/metrics", &format!("{LEADING} 0")).await;
    copy.shows("/metrics", &format!("{LEADING} 1")).await;
    let writes = mock.count(CREATE_POD);
    until("a write", || (mock.count(CREATE_POD) > writes).then_some(())).await;
}
