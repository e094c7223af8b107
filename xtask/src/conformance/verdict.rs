//! Judges a run against the tests that are known to fail.

/// Words from the name of each test that must fail.
///
/// Kubernetes 1.32's tests compare a revision's bytes with a form that servers since 1.34 do not
/// give. Stock fails them too.
pub(super) const EXPECTED_FAILURES: [&str; 3] = [
    "should not update pod when spec was updated and update strategy is OnDelete",
    "should update pod when spec was updated and update strategy is RollingUpdate",
    "should surge pods onto nodes when spec was updated and update strategy is RollingUpdate",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TestState {
    Passed,
    Failed,
    Skipped,
}

impl TestState {
    /// Ginkgo has many words for a failure, such as `panicked` and `timedout`.
    pub(super) fn read(word: &str) -> Self {
        match word {
            "passed" => Self::Passed,
            "skipped" => Self::Skipped,
            _ => Self::Failed,
        }
    }
}

/// All that is wrong with a run. One that is `is_focused` need not hold every expected failure.
pub(super) fn surprises(
    tests: &[(String, TestState)],
    expected_failures: &[&str],
    is_focused: bool,
) -> Vec<String> {
    let mut surprises = Vec::new();
    for (name, state) in tests {
        let must_fail = expected_failures.iter().any(|words| name.contains(words));
        match (state, must_fail) {
            (TestState::Failed, false) => surprises.push(format!("unexpected failure: {name}")),
            (TestState::Passed, true) => surprises.push(format!("unexpected pass: {name}")),
            _ => {}
        }
    }
    let ran = || tests.iter().filter(|(_, state)| *state != TestState::Skipped);
    if ran().next().is_none() {
        surprises.push("no test ran".to_owned());
    } else if !is_focused {
        let has_run = |words: &str| ran().any(|(name, _)| name.contains(words));
        let absent = expected_failures.iter().filter(|words| !has_run(words));
        surprises.extend(absent.map(|words| format!("expected to fail, but did not run: {words}")));
    }
    surprises
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: [&str; 0] = [];

    fn judge(tests: &[(&str, &str)], is_focused: bool) -> Vec<String> {
        let read = |(name, state): &(&str, &str)| (name.to_string(), TestState::read(state));
        surprises(&tests.iter().map(read).collect::<Vec<_>>(), &["is known"], is_focused)
    }

    #[test]
    fn expected_failures_and_skips_are_no_surprise() {
        let tests = [("Job runs", "passed"), ("Job is known [Serial]", "failed"), ("X", "skipped")];
        assert_eq!(judge(&tests, false), NONE);
    }

    #[test]
    fn any_other_failure_is_one() {
        for state in ["failed", "panicked", "timedout", "interrupted", ""] {
            let tests = [("Job runs", state), ("Job is known", "failed")];
            assert_eq!(judge(&tests, false), ["unexpected failure: Job runs"]);
        }
    }

    #[test]
    fn so_is_the_pass_of_an_expected_failure() {
        assert_eq!(judge(&[("Job is known", "passed")], false), ["unexpected pass: Job is known"]);
    }

    #[test]
    fn a_run_of_no_tests_fails() {
        for is_focused in [false, true] {
            assert_eq!(judge(&[], is_focused), ["no test ran"]);
            assert_eq!(judge(&[("Job runs", "skipped")], is_focused), ["no test ran"]);
        }
    }

    #[test]
    fn only_a_focused_run_may_leave_an_expected_failure_out() {
        let tests = [("Job runs", "passed"), ("Job is known", "skipped")];
        assert_eq!(judge(&tests, true), NONE);
        assert_eq!(judge(&tests, false), ["expected to fail, but did not run: is known"]);
    }
}
