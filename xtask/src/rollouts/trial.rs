//! One case on one kind: what its user does, and what the user may then expect.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::{Request, header};
use jiff::SignedDuration;
use rollcall_fixtures::Manifest;
use serde_json::{Value, json};

use super::Rig;
use super::cases::Case;
use super::guard::Way;
use super::timeline::{Counts, Timeline};
use super::workload::{HELD, NAME, Shape, node};
use crate::api::{Fields, Kind};
use crate::control_plane::{User, local_command, output_of};
use crate::e2e::namespace::{Namespace, image, is};
use crate::wait::eventually;

/// Every case runs at once, so a stage takes long on a small machine.
pub(super) const STAGE_TIMEOUT: Duration = Duration::from_secs(120);
/// For how long a hold is watched.
const STILLNESS: Duration = Duration::from_secs(2);

pub(super) struct Trial<'a> {
    pub(super) rig: &'a Rig<'a>,
    pub(super) case: &'static Case,
    pub(super) kind: Kind,
    pub(super) ns: Namespace<'a>,
    pub(super) timeline: Rc<RefCell<Timeline>>,
    /// What its user last wrote, or is about to.
    pub(super) manifest: Manifest,
    /// The image of the last good revision.
    pub(super) stable: String,
    /// Figures that are printed, since nothing is promised of them.
    pub(super) measured: Vec<String>,
    shape: Shape,
    /// From where in the history to measure how far stock got before the guard caught it.
    unbounded_since: Option<usize>,
}

impl<'a> Trial<'a> {
    pub(super) async fn new(rig: &'a Rig<'a>, case: &'static Case, kind: Kind) -> Result<Self> {
        let ns = Namespace::create(rig.cluster, &case.name_for(kind)).await?;
        Ok(Self {
            timeline: rig.timelines.of(&ns.name),
            manifest: case.shape.manifest(kind, &ns.name, case.steps),
            stable: "app:1".to_owned(),
            measured: Vec::new(),
            shape: case.shape,
            unbounded_since: None,
            rig,
            case,
            kind,
            ns,
        })
    }

    pub(super) fn way(&self) -> Way {
        self.rig.guard.way
    }

    /// Whether it is of this kind, and stock runs it.
    pub(super) fn is_stocks(&self, kind: Kind) -> bool {
        self.kind == kind && self.way() != Way::Own
    }

    /// As kubectl takes it.
    pub(super) fn target(&self) -> String {
        format!("{}/{NAME}", self.kind).to_lowercase()
    }

    /// The image that its user wants.
    pub(super) fn image(&self) -> String {
        image(&self.manifest["spec"]["template"]).to_owned()
    }

    pub(super) fn edit(&mut self, edit: impl FnOnce(Manifest) -> Manifest) {
        self.manifest = edit(self.manifest.clone());
    }

    pub(super) async fn live(&self) -> Result<Value> {
        self.ns.get(self.kind, NAME).await
    }

    /// Applies the manifest on the server, by force, as Flux does.
    pub(super) async fn apply(&self) -> Result<()> {
        self.timeline.borrow_mut().say(format!("> apply {}", self.image()));
        let path = self.kind.object(&self.ns.name, NAME);
        let request = Request::patch(format!("{path}?fieldManager=user&force=true"))
            .header(header::CONTENT_TYPE, "application/apply-patch+yaml")
            .body(self.manifest.to_string().into_bytes())?;
        let reply = self.ns.api.exchange(request).await?;
        ensure!(reply.status().is_success(), "{}", String::from_utf8_lossy(reply.body()));
        Ok(())
    }

    /// Makes the first revision, which goes straight through.
    pub(super) async fn install(&mut self) -> Result<()> {
        self.apply().await?;
        self.completes().await
    }

    /// Releases an image whose first step has so many pods.
    pub(super) async fn release(&mut self, image: &str, first_step: u32) -> Result<()> {
        self.prepare(image, first_step);
        self.apply().await
    }

    /// All of [`Self::release`] but the write.
    pub(super) fn prepare(&mut self, image: &str, first_step: u32) {
        self.edit(|manifest| manifest.image(image));
        match self.way() {
            Way::Beside => self.measure(),
            _ => self.allow(first_step),
        }
    }

    /// From now on, no more than so many pods may be new.
    pub(super) fn allow(&self, new_pods: u32) {
        self.timeline.borrow_mut().promise.most.insert(self.image(), new_pods);
    }

    /// Until the next hold, the new pods are counted instead of limited.
    pub(super) fn measure(&mut self) {
        self.allow(u32::MAX);
        self.unbounded_since = Some(self.timeline.borrow().history.len());
    }

    /// Runs a command of rollcall in its namespace.
    pub(super) async fn rollcall(&self, arguments: &[&str]) -> Result<String> {
        self.timeline.borrow_mut().say(format!("> rollcall {}", arguments.join(" ")));
        let mut command = local_command(self.rig.guard.binary);
        command.args(arguments).args(["--namespace", &self.ns.name, "--kubeconfig"]);
        command.arg(self.rig.cluster.plane.kubeconfig(User::Admin));
        output_of(command).await
    }

    /// Promotes it, after which so many pods may be new.
    pub(super) async fn promote(&self, new_pods: u32) -> Result<()> {
        self.allow(new_pods);
        self.rollcall(&["promote", &self.target()]).await.map(drop)
    }

    /// Promotes it past its last step.
    pub(super) async fn finish(&mut self) -> Result<()> {
        self.promote(u32::MAX).await?;
        self.completes().await
    }

    /// Scales it as an autoscaler would, or gives a DaemonSet more or fewer nodes.
    pub(super) async fn scale(&mut self, replicas: u32) -> Result<()> {
        let before = std::mem::replace(&mut self.shape.replicas, replicas);
        self.timeline.borrow_mut().say(format!("> scale to {replicas}"));
        self.keep_serving(before.min(replicas));
        if self.kind != Kind::DaemonSet {
            self.edit(|manifest| manifest.replicas(replicas));
            let scale = json!({"spec": {"replicas": replicas}});
            return self.ns.patch(self.kind, &format!("{NAME}/scale"), scale).await;
        }
        let label =
            json!({"metadata": {"labels": {&self.ns.name: (replicas > before).then_some("")}}});
        for number in before.min(replicas)..before.max(replicas) {
            self.ns.patch(Kind::Node, &node(number + 1), label.clone()).await?;
        }
        Ok(())
    }

    /// The pods at a step. Beside stock, a held Deployment runs its surge too.
    pub(super) fn at_step(&self, new_pods: u32) -> Counts {
        let has_surge = self.is_stocks(Kind::Deployment) && new_pods > 0;
        let total = self.shape.replicas + if has_surge { self.shape.surge } else { 0 };
        let counts = [(self.image(), new_pods), (self.stable.clone(), total - new_pods)];
        counts.into_iter().filter(|(_, count)| *count > 0).collect()
    }

    /// Waits until the step of this number holds with exactly so many new pods, and sees it stay.
    pub(super) async fn holds(&mut self, step: u32, new_pods: u32) -> Result<()> {
        self.holds_with(step, &self.at_step(new_pods)).await
    }

    pub(super) async fn holds_with(&mut self, step: u32, pods: &Counts) -> Result<()> {
        let image = self.image();
        self.until(&format!("step {step} to hold with {pods:?}"), |timeline| {
            let labels = timeline.labels.get(&image).unwrap_or(&Value::Null);
            timeline.census.is(pods)
                && labels["rollcall/step"] == step.to_string().as_str()
                && !labels["rollcall/holding-since"].is_null()
        })
        .await?;
        let new_pods = pods.get(&image).copied().unwrap_or(0);
        if let Some(since) = self.unbounded_since.take() {
            let peak = self.new_pods_since(since).into_iter().fold(new_pods, u32::max);
            let all = self.shape.replicas;
            self.measured.push(format!("{image} got to {peak} of {all}, and holds at {new_pods}"));
        }
        self.allow(new_pods);
        self.keep_serving(self.shape.replicas);
        self.stays(STILLNESS).await;
        Ok(())
    }

    /// The number of new pods in each census from this place in the history on.
    pub(super) fn new_pods_since(&self, since: usize) -> Vec<u32> {
        let (image, timeline) = (self.image(), self.timeline.borrow());
        timeline.history.iter().skip(since).map(|(_, pods)| pods.count(&image)).collect()
    }

    /// Checks that a step of these pods was reached, and was not passed within its time.
    pub(super) fn has_held(&self, new_pods: u32, seconds: i64) -> Result<()> {
        let (image, pods, timeline) =
            (self.image(), self.at_step(new_pods), self.timeline.borrow());
        let mut history = timeline.history.iter();
        let (_, reached) = history
            .find(|(_, census)| census.is(&pods))
            .with_context(|| format!("never {pods:?}"))?;
        let began = reached.ready_since.get(&image).context("no pod says when it turned ready")?;
        let (ended, _) = history.next().context("the hold never ended")?;
        let held = ended.duration_since(*began);
        ensure!(held >= SignedDuration::from_secs(seconds), "{pods:?} held for only {held:#}");
        Ok(())
    }

    /// No pod may change for this long.
    pub(super) async fn stays(&self, period: Duration) {
        self.timeline.borrow_mut().promise.is_still = true;
        tokio::time::sleep(period).await;
        self.timeline.borrow_mut().promise.is_still = false;
    }

    /// Waits until every pod is new, the release is complete, and the spec is as it was written.
    pub(super) async fn completes(&mut self) -> Result<()> {
        let image = self.image();
        self.runs_only(&image).await?;
        self.until("the release to be complete", |timeline| {
            timeline.labels.get(&image).is_some_and(|labels| labels["rollcall/phase"] == "Complete")
        })
        .await?;
        self.stable = image;
        self.keep_serving(self.shape.replicas);
        self.is_as_written().await
    }

    pub(super) async fn runs_only(&self, image: &str) -> Result<()> {
        let pods = Counts::from([(image.to_owned(), self.shape.replicas)]);
        self.until(&format!("{pods:?}"), |timeline| timeline.census.is(&pods)).await
    }

    /// The spec must be what the API server makes of the manifest alone.
    pub(super) async fn is_as_written(&self) -> Result<()> {
        let twin = self.manifest.clone().metadata(json!({"name": "twin"}));
        let path = format!("{}?dryRun=All", self.kind.collection(&self.ns.name));
        let mut written = self.ns.api.create(&path, &twin).await?["spec"].take();
        // A StatefulSet that names its strategy gets no default partition, and 0 means the same.
        let without_zero_partition = |spec: &mut Value| {
            if let Some(Value::Object(strategy)) = spec.get_mut("updateStrategy") {
                strategy.retain(|_, value| *value != json!({"partition": 0}));
            }
        };
        without_zero_partition(&mut written);
        eventually("the spec to be as written", STAGE_TIMEOUT, async || {
            let mut live = self.live().await?;
            without_zero_partition(&mut live["spec"]);
            is(HELD, &live["metadata"]["annotations"][HELD], &Value::Null)?;
            is("the spec", live["spec"].to_string(), written.to_string())
        })
        .await
    }

    /// Waits until every pod is back on the stable revision, with the template that is due.
    pub(super) async fn aborts(&mut self, cause: &str) -> Result<()> {
        let image = self.image();
        self.until(&format!("an abort for {cause}"), |timeline| {
            timeline.labels.get(&image).is_some_and(|labels| labels["rollcall/failure"] == cause)
        })
        .await?;
        self.runs_only(&self.stable).await?;
        self.unbounded_since = None;
        self.allow(0);
        self.tells("RolloutAborted").await?;
        self.stays(STILLNESS).await;
        let is_undone = self.is_stocks(Kind::DaemonSet)
            || self.manifest["metadata"]["annotations"]["rollcall/on-failure"] == "undo";
        let template = self.live().await?;
        let template = template.text("/spec/template/spec/containers/0/image");
        if is_undone {
            self.tells("RolloutUndone").await?;
            return is("the template's image", template, &self.stable);
        }
        is("the template's image", template, &image)?;
        if self.kind == Kind::Deployment {
            let status = self.ns.kubectl("rollout status deployment/web --timeout=60s").await;
            let error = status.err().context("`kubectl rollout status` succeeds")?.to_string();
            ensure!(error.contains("exceeded its progress deadline"), "{error}");
        }
        Ok(())
    }

    /// Waits for an event of the guard.
    pub(super) async fn tells(&self, reason: &str) -> Result<()> {
        self.until(&format!("the event {reason}"), |timeline| timeline.reasons.contains(reason))
            .await
    }

    pub(super) async fn until(&self, what: &str, is_so: impl Fn(&Timeline) -> bool) -> Result<()> {
        eventually(what, STAGE_TIMEOUT, async || {
            let timeline = self.timeline.borrow();
            ensure!(is_so(&timeline), "the pods are {}", timeline.census);
            Ok(())
        })
        .await
    }

    fn keep_serving(&self, replicas: u32) {
        let unavailable = if self.kind == Kind::Deployment { self.shape.unavailable } else { 1 };
        self.timeline.borrow_mut().promise.least_serving = replicas.saturating_sub(unavailable);
    }
}
