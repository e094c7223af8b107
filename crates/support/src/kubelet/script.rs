//! What a pod's annotations ask of its kubelet.

use std::time::Duration;

use crate::annotations::{CRASH, EXIT_CODE, FAIL, READY, RUN_SECONDS, START_SECONDS, STOP_SECONDS};
use crate::views::KubeletPod;

#[derive(Default)]
pub(super) struct Script {
    pub(super) start: Duration,
    pub(super) stop: Duration,
    /// None if its containers run for ever.
    pub(super) run: Option<Duration>,
    pub(super) exit_code: u8,
    pub(super) stays_unready: bool,
    pub(super) crashes: bool,
    pub(super) fails: bool,
    /// What is wrong with an annotation that is ignored.
    pub(super) complaint: Option<String>,
}

impl Script {
    pub(super) fn read(pod: &KubeletPod) -> Self {
        let mut script = Self::default();
        let can_end = pod.spec.restart_policy != "Always";
        for (name, value) in pod.script.iter() {
            let seconds = || {
                let number = value.strip_suffix('s').unwrap_or(value).parse().ok();
                number
                    .and_then(|it| Duration::try_from_secs_f64(it).ok())
                    .ok_or("give a number of seconds")
            };
            let truth = || value.parse::<bool>().or(Err(r#"give "true" or "false""#));
            let outcome = match &**name {
                START_SECONDS => seconds().map(|it| script.start = it),
                STOP_SECONDS => seconds().map(|it| script.stop = it),
                RUN_SECONDS | EXIT_CODE if !can_end => Err("its restartPolicy is Always"),
                RUN_SECONDS => seconds().map(|it| script.run = Some(it)),
                EXIT_CODE => value
                    .parse()
                    .map(|it| script.exit_code = it)
                    .or(Err("give a number from 0 to 255")),
                READY => truth().map(|it| script.stays_unready = !it),
                CRASH => truth().map(|it| script.crashes = it),
                FAIL => truth().map(|it| script.fails = it),
                _ => Err(
                    "the known ones are start-seconds, run-seconds, stop-seconds, exit-code, ready, crash and fail",
                ),
            };
            if let Err(remedy) = outcome {
                script.complaint =
                    Some(format!("Ignored the annotation {name}: {value:?}; {remedy}"));
            }
        }
        if can_end && (pod.is_task || pod.script.get(EXIT_CODE).is_some()) {
            script.run.get_or_insert(Duration::from_secs(1));
        }
        script
    }
}
