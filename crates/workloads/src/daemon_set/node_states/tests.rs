use fastrand::Rng;
use rollcall_objects::node::{Taint, TaintEffect};
use rollcall_objects::pod::PodPhase;
use rollcall_objects::{Labels, ObjectMeta};

use super::*;

const NODE_NAMES: [&str; 4] = ["a", "b", "c", "d"];

fn labels(pairs: &[(&str, &str)]) -> Labels {
    pairs.iter().copied().collect()
}

fn rules(surges: bool) -> NodeRules {
    NodeRules {
        selector: labels(&[("app", "agent")]).into(),
        template: serde_json::from_str(r#"{"spec": {"nodeSelector": {"agent": "yes"}}}"#).unwrap(),
        scheduling: Default::default(),
        current: crate::revisions::CurrentRevision {
            hashes: vec!["new".into()],
            template_generation: None,
        },
        min_ready_seconds: 5,
        surges,
        canary: None,
    }
}

fn random_node(rng: &mut Rng) -> Option<Node> {
    let labels = labels(&[("agent", if rng.u8(..4) == 0 { "no" } else { "yes" })]);
    let effect = [TaintEffect::NoSchedule, TaintEffect::NoExecute].get(rng.usize(..6));
    let taints =
        effect.map(|effect| Taint { key: "busy".into(), effect: *effect, ..Taint::default() });
    let node = Node {
        meta: ObjectMeta { labels, ..ObjectMeta::default() },
        taints: taints.into_iter().collect(),
    };
    (rng.u8(..6) > 0).then_some(node)
}

fn random_pod(rng: &mut Rng, name: usize, now: Time) -> Arc<Pod> {
    let app = if rng.u8(..8) == 0 { "other" } else { "agent" };
    let labels = labels(&[("app", app), (HASH_LABEL, if rng.bool() { "new" } else { "old" })]);
    let (uid, is_ready) = (Text::from(name.to_string()), rng.bool());
    Arc::new(Pod {
        meta: ObjectMeta {
            key: Key::cluster_scoped(&uid),
            uid,
            labels,
            deleting: rng.u8(..5) == 0,
            ..ObjectMeta::default()
        },
        node: rng.choice(NODE_NAMES).map(Text::from),
        is_bound: rng.bool(),
        phase: if rng.u8(..5) == 0 { PodPhase::Failed } else { PodPhase::Running },
        is_ready,
        ready_since: is_ready.then_some(now),
        ..Pod::default()
    })
}

#[test]
fn a_fleet_that_followed_every_change_equals_one_judged_afresh() {
    for seed in 0..20 {
        let (mut rng, mut now) = (Rng::with_seed(seed), Time::default());
        let rules = rules(rng.bool());
        let mut nodes: HashMap<_, _> = NODE_NAMES.map(|name| (name, random_node(&mut rng))).into();
        let mut pods: Vec<_> = (0..6).map(|name| random_pod(&mut rng, name, now)).collect();
        let afresh = |nodes: &HashMap<&str, Option<Node>>, pods: &[Arc<Pod>], now| {
            let mut all = NodeStates::new(rules.clone()).unwrap();
            NODE_NAMES.iter().for_each(|name| all.touch(&(*name).into()));
            pods.iter().for_each(|pod| all.add(pod));
            all.judge(|name| nodes[&**name].as_ref(), now);
            all
        };
        let mut followed = afresh(&nodes, &pods, now);
        for _ in 0..100 {
            if rng.u8(..4) == 0 {
                let name = rng.choice(NODE_NAMES).unwrap();
                nodes.insert(name, random_node(&mut rng));
                followed.touch(&name.into());
            } else {
                let name = rng.usize(..pods.len());
                followed.remove(&pods[name]);
                pods[name] = random_pod(&mut rng, name, now);
                followed.add(&pods[name]);
            }
            now = now.plus_seconds(rng.u32(..3));
            followed.judge(|name| nodes[&**name].as_ref(), now);
            let expected = afresh(&nodes, &pods, now);
            assert_eq!(
                (&followed.judged, &followed.hashes),
                (&expected.judged, &expected.hashes),
                "seed {seed}"
            );
        }
    }
}
