//! What a pod's annotations ask of its kubelet.

use std::time::Duration;

use rollcall_objects::Labels;

use super::annotations::{CRASH, FAIL, READY, START_SECONDS, STOP_SECONDS};

#[derive(Default)]
pub(super) struct Script {
    pub(super) start: Duration,
    pub(super) stop: Duration,
    pub(super) stays_unready: bool,
    pub(super) crashes: bool,
    pub(super) fails: bool,
    /// What is wrong with an annotation that is ignored.
    pub(super) complaint: Option<String>,
}

impl Script {
    pub(super) fn read(annotations: &Labels) -> Self {
        let mut script = Self::default();
        for (name, value) in annotations.iter() {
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
                READY => truth().map(|it| script.stays_unready = !it),
                CRASH => truth().map(|it| script.crashes = it),
                FAIL => truth().map(|it| script.fails = it),
                _ => Err("the known ones are start-seconds, stop-seconds, ready, crash and fail"),
            };
            if let Err(remedy) = outcome {
                script.complaint =
                    Some(format!("Ignored the annotation {name}: {value:?}; {remedy}"));
            }
        }
        script
    }
}
