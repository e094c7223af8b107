//! Canary steps and automatic rollback, with our own controllers and beside stock's.

use rollcall_workloads::rollout::{ABORT, Answer, CHECK, HELD, ON_FAILURE, PROMOTE, STEPS};
use rollcall_workloads::{Settings, WorkloadController};

use crate::harness::*;

const KINDS: [Kind; 3] = [Kind::DEPLOYMENT, Kind::DAEMON_SET, Kind::STATEFUL_SET];

/// The workload `web`, with 8 pods of which one may be unavailable.
struct Trial {
    cluster: Cluster,
    kind: Kind,
    is_beside: bool,
}

/// For each kind, both ways.
fn each(steps: &str, play: impl Fn(&mut Trial)) {
    for (kind, is_beside) in KINDS.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
        println!("{kind}, beside stock: {is_beside}");
        play(&mut Trial::new(kind, is_beside, steps));
    }
}

impl Trial {
    fn new(kind: Kind, is_beside: bool, steps: &str) -> Self {
        let mimics_stock = if is_beside { WorkloadController::ALL.into() } else { Vec::new() };
        let mut cluster =
            Cluster::with_settings(8, Settings { mimics_stock, ..Settings::default() });
        let web = match kind {
            Kind::DEPLOYMENT => deployment("web").replicas(8).rolling(2, 1),
            Kind::DAEMON_SET => daemon_set("web"),
            _ => stateful_set("web").replicas(8),
        };
        cluster.create(web.annotation(STEPS, steps).pod_annotation(START_SECONDS, "2"));
        cluster.run_for(60);
        cluster.always(|cluster| assert!(cluster.serving() >= 7, "{:?}", cluster.images()));
        Self { cluster, kind, is_beside }
    }

    fn act(&mut self, seconds: u32, action: impl FnOnce(&mut Cluster)) {
        self.cluster.at_once(action);
        self.cluster.run_for(seconds);
    }

    fn release(&mut self, image: &str, seconds: u32) {
        self.act(seconds, |cluster| cluster.set_image("web", image));
    }

    fn annotate(&mut self, name: &str, value: Option<&str>, seconds: u32) {
        let (kind, patch) = (self.kind, json!({"metadata": {"annotations": {name: value}}}));
        self.act(seconds, |cluster| cluster.patch(kind, "web", patch));
    }

    fn pods_of(&self, image: &str) -> usize {
        self.cluster.images().iter().filter(|own| *own == image).count()
    }

    fn template_image(&self) -> Value {
        self.cluster.workload("web")["spec"]["template"]["spec"]["containers"][0]["image"].clone()
    }

    /// Beside stock, only the old template takes a DaemonSet's pods back.
    fn must_undo(&self) -> bool {
        self.is_beside && self.kind == Kind::DAEMON_SET
    }

    fn assert_as_written(&self, image: &str) {
        assert_eq!(self.cluster.images(), [image; 8]);
        let web = self.cluster.workload("web");
        let strategy = &web["spec"]["updateStrategy"];
        assert!(web.annotation(HELD).is_none() && web["spec"]["paused"] != true, "{web}");
        assert!(strategy["type"] != "OnDelete", "{web}");
        assert_eq!(strategy["rollingUpdate"]["partition"].as_u64().unwrap_or(0), 0);
    }

    /// Answers each check as it comes.
    fn answer(&mut self, answer: &Answer, seconds: u32) -> Vec<String> {
        let mut asked = Vec::new();
        for _ in 0..seconds {
            for query in self.cluster.world.take_queries() {
                self.cluster.world.answer_query(&query, answer);
                asked.push(query.text);
            }
            self.cluster.run_for(1);
        }
        asked
    }
}

#[test]
fn a_release_holds_at_each_step_and_then_finishes() {
    each("1:20m, 25%:manual, 75%:2m", |trial| {
        trial.release("app:2", 1100);
        assert_eq!(trial.pods_of("app:2"), 1);
        // A promotion is for one step of one revision.
        for stale in ["1:2", "2:3"] {
            trial.annotate(PROMOTE, Some(stale), 2000);
            assert_eq!(trial.pods_of("app:2"), 2);
        }
        assert_ne!(
            trial.cluster.workload("web").condition("Progressing"),
            "False ProgressDeadlineExceeded"
        );
        trial.annotate(PROMOTE, Some("2:2"), 60);
        assert_eq!(trial.pods_of("app:2"), 6);
        assert_eq!(trial.cluster.events("RolloutStep").len(), 3);
    });
    each("1:1m, 50%:1m", |trial| {
        trial.release("app:2", 300);
        trial.assert_as_written("app:2");
        assert_eq!(trial.cluster.events("RolloutComplete"), ["Revision 2 is on every pod"]);
    });
}

#[test]
fn our_own_controllers_never_pass_the_step() {
    for kind in KINDS {
        let mut trial = Trial::new(kind, false, "2:manual");
        trial.cluster.always(|cluster| {
            assert!(cluster.images().iter().filter(|image| *image == "app:2").count() <= 2);
        });
        trial.release("app:2", 100);
        assert_eq!([trial.pods_of("app:1"), trial.pods_of("app:2")], [6, 2], "{kind}");
    }
}

#[test]
fn one_replica_is_held_too_or_else_the_step_is_refused() {
    for is_beside in [false, true] {
        let mimics_stock = if is_beside { WorkloadController::ALL.into() } else { Vec::new() };
        let mut cluster =
            Cluster::with_settings(1, Settings { mimics_stock, ..Settings::default() });
        let web = deployment("web").replicas(1).annotation(STEPS, "1:manual");
        cluster.create(web.pod_annotation(START_SECONDS, "2"));
        cluster.run_for(10);
        cluster.set_image("web", "app:2");
        cluster.run_for(10);
        assert_eq!(cluster.images(), [if is_beside { "app:1" } else { "app:2" }]);
        assert_eq!(cluster.events("CannotHold").len(), usize::from(is_beside));
        cluster.annotate(Kind::DEPLOYMENT, "web", ABORT, "2");
        cluster.run_for(10);
        assert_eq!(cluster.images(), ["app:1"]);
    }
}

#[test]
fn a_crashing_release_is_aborted_and_the_next_starts_afresh() {
    each("1:30m", |trial| {
        let crash =
            |value: Value| json!({"template": {"metadata": {"annotations": {CRASH: value}}}});
        trial.act(550, |cluster| {
            cluster.edit("web", crash("true".into()));
            cluster.set_image("web", "app:2");
        });
        assert_eq!(trial.cluster.images(), ["app:1"; 8]);
        assert!(trial.cluster.events("RolloutAborted")[0].contains("restarted more than 5 times"));
        assert_eq!(trial.template_image(), if trial.must_undo() { "app:1" } else { "app:2" });
        let is_timed_out = |trial: &Trial| {
            trial.cluster.workload("web").condition("Progressing")
                == "False ProgressDeadlineExceeded"
        };
        assert_eq!(is_timed_out(trial), trial.kind == Kind::DEPLOYMENT);

        trial.act(60, |cluster| {
            cluster.edit("web", crash(Value::Null));
            cluster.set_image("web", "app:3");
        });
        assert_eq!((trial.pods_of("app:3"), is_timed_out(trial)), (1, false));
    });
}

#[test]
fn on_failure_says_what_follows_a_passed_deadline() {
    for (action, broken_pods, image) in
        [("abort", 0, BROKEN_IMAGE), ("undo", 0, "app:1"), ("hold", 1, BROKEN_IMAGE)]
    {
        each("1:1m", |trial| {
            trial.annotate(ON_FAILURE, Some(action), 1);
            trial.release(BROKEN_IMAGE, 590);
            assert_eq!(trial.pods_of(BROKEN_IMAGE), 1);
            trial.cluster.run_for(200);
            assert_eq!(trial.pods_of(BROKEN_IMAGE), broken_pods, "{action}");
            let image = if action == "abort" && trial.must_undo() { "app:1" } else { image };
            assert_eq!(trial.template_image(), image, "{action}");
            // The way back has no steps.
            trial.release("app:1", 30);
            trial.assert_as_written("app:1");
        });
    }
}

#[test]
fn a_release_without_steps_is_aborted_too() {
    each("1:1m", |trial| {
        trial.annotate(ON_FAILURE, Some("abort"), 1);
        trial.annotate(STEPS, None, 1);
        trial.release(BROKEN_IMAGE, 800);
        assert_eq!(trial.cluster.images(), ["app:1"; 8]);
        trial.release("app:2", 100);
        trial.assert_as_written("app:2");
    });
}

#[test]
fn a_third_release_takes_the_place_of_the_second_and_goes_back_to_the_first() {
    each("1:1m, 3:manual", |trial| {
        trial.release("app:2", 120);
        assert_eq!(trial.pods_of("app:2"), 3);
        trial.release("app:3", 50);
        let left = if trial.must_undo() { 2 } else { 0 };
        assert_eq!([trial.pods_of("app:2"), trial.pods_of("app:3")], [left, 1]);
        trial.annotate(ABORT, Some("3"), 60);
        assert_eq!(trial.cluster.images(), ["app:1"; 8]);
    });
}

#[test]
fn a_step_follows_the_size_of_its_workload() {
    each("25%:manual", |trial| {
        trial.release("app:2", 60);
        for (size, new) in [(16, 4), (9, 3)] {
            trial.act(120, |cluster| match cluster.workload("web")["spec"]["replicas"].is_null() {
                true if size == 16 => {
                    (9..=16).for_each(|number| cluster.add_node(&format!("late-{number}")))
                }
                true => (10..=16).for_each(|number| {
                    cluster.taint(&format!("late-{number}"), "gone", "NoExecute")
                }),
                false => cluster.scale("web", size),
            });
            // Beside stock, each node that joins gets a new pod.
            assert!(
                trial.pods_of("app:2") == new || trial.must_undo(),
                "{:?}",
                trial.cluster.images()
            );
            let surge = if trial.is_beside && trial.kind == Kind::DEPLOYMENT { 2 } else { 0 };
            assert_eq!(trial.cluster.serving() as u64, size + surge);
        }
        assert_eq!(trial.cluster.events("CannotHold").is_empty(), !trial.must_undo());
    });
}

#[test]
fn a_check_holds_passes_or_fails_a_step() {
    each("1:30s, 2:10m", |trial| {
        trial.annotate(CHECK, Some("up{namespace=\"{{namespace}}\",app=\"{{workload}}\"}"), 1);
        trial.release("app:2", 20);
        let asked = trial.answer(&Answer::Missing("no data".to_owned()), 100);
        assert_eq!(asked[0], "up{namespace=\"default\",app=\"web\"}");
        assert!((10..=12).contains(&asked.len()), "{asked:?}");
        assert_eq!(trial.pods_of("app:2"), 1);
        trial.answer(&Answer::Passed, 40);
        assert_eq!(trial.pods_of("app:2"), 2);
        trial.answer(&Answer::Failed, 60);
        assert_eq!(trial.cluster.images(), ["app:1"; 8]);
    });
}

#[test]
fn a_policy_that_cannot_be_read_lets_nothing_through_until_it_is_mended_or_removed() {
    each("1:soon", |trial| {
        trial.release("app:2", 100);
        assert!(trial.pods_of("app:2") <= usize::from(trial.must_undo()));
        assert!(
            trial.cluster.events("InvalidRolloutPolicy")[0]
                .contains("rollcall/steps: in the step \"1:soon\"")
        );
        trial.annotate(STEPS, Some("2:manual"), 100);
        assert_eq!(trial.pods_of("app:2"), 2);
        trial.annotate(STEPS, None, 100);
        trial.assert_as_written("app:2");
        let revisions =
            [Kind::REPLICA_SET, Kind::CONTROLLER_REVISION].map(|kind| trial.cluster.list(kind));
        assert!(!json!(revisions).to_string().contains("rollcall/phase"));
    });
}

#[test]
fn a_release_that_mends_a_broken_revision_goes_straight_through() {
    for kind in KINDS {
        let web = workload(kind, "web").annotation(STEPS, "1:manual").image(BROKEN_IMAGE);
        let mut cluster = Cluster::with_nodes(3);
        cluster.create(if kind == Kind::DAEMON_SET { web } else { web.replicas(3) });
        cluster.run_for(300);
        cluster.set_image("web", "app:2");
        cluster.run_for(60);
        assert_eq!(cluster.images(), ["app:2"; 3], "{kind}");
    }
}

#[test]
fn a_stable_pod_that_is_only_starting_lets_no_release_skip_its_steps() {
    let mut cluster = Cluster::with_nodes(1);
    let web = deployment("web").replicas(1).annotation(STEPS, "1:manual");
    cluster.create(web.pod_annotation(START_SECONDS, "5"));
    cluster.run_for(30);
    let pod = cluster.pod_names().remove(0);
    cluster.delete(Kind::POD, &pod, rollcall_objects::PropagationPolicy::Background);
    cluster.set_image("web", "app:2");
    cluster.run_for(60);
    assert_eq!(cluster.events("RolloutHolding").len(), 1);
}

#[test]
fn an_abort_outlasts_the_stable_revision() {
    let mut trial = Trial::new(Kind::STATEFUL_SET, false, "1:manual");
    trial.release("app:2", 30);
    trial.annotate(ABORT, Some("2"), 30);
    let stable = trial.cluster.workload("web")["status"]["currentRevision"].clone();
    let orphan = rollcall_objects::PropagationPolicy::Background;
    trial.act(100, |cluster| {
        cluster.delete(Kind::CONTROLLER_REVISION, stable.as_str().unwrap(), orphan)
    });
    assert_eq!(trial.cluster.images(), ["app:1"; 8]);
}

#[test]
fn a_daemon_set_is_excused_its_bad_nodes_but_not_a_template_that_fits_none() {
    let mut cluster = Cluster::with_nodes(4);
    cluster.create(daemon_set("web").unavailable(2).annotation(STEPS, "1:1m"));
    cluster.run_for(200);
    cluster.set_ready(false, |pod| pod.node() == "node-0");
    cluster.patch_status(Kind::NODE, "node-0", json!({"allocatable": {"pods": "0"}}));
    cluster.set_image("web", "app:2");
    cluster.run_for(2000);
    assert_eq!(
        cluster.events("RolloutComplete").len(),
        1,
        "{:?}",
        cluster.events("RolloutAborted")
    );

    cluster.patch(
        Kind::DAEMON_SET,
        "web",
        json!({"metadata": {"annotations": {STEPS: null, ON_FAILURE: "abort"}}}),
    );
    cluster.edit("web", json!({"template": {"spec": {"nodeSelector": {"typo": "yes"}}}}));
    cluster.run_for(700);
    assert_eq!(cluster.serving(), 3);
}

#[test]
fn scaling_does_not_put_the_deadline_off() {
    let mut trial = Trial::new(Kind::DEPLOYMENT, false, "1:manual");
    trial.release(BROKEN_IMAGE, 10);
    (9..16).for_each(|size| trial.act(100, |cluster| cluster.scale("web", size)));
    assert_eq!(trial.pods_of(BROKEN_IMAGE), 0);
}
