use rollcall_objects::node::Node;
use serde_json::json;

use super::*;

/// A node whose UID is its name and whose only label is `size`.
fn node(name: &str, version: u64, size: &str) -> String {
    let version = version.to_string();
    let labels = json!({"size": size});
    json!({"metadata": {"name": name, "uid": name, "resourceVersion": version, "labels": labels}})
        .to_string()
}

#[derive(Default)]
struct Probe {
    cache: Store<Node>,
    interner: Interner,
}

impl Probe {
    /// Returns how many changes the fact made.
    fn learn(&mut self, observation: Observation<'_>) -> usize {
        let mut changes = Vec::new();
        let object = observation.object().map(|it| (Decoder::new(it), it.identity().unwrap()));
        let object = object.as_ref().map(|(decoder, identity)| (decoder, identity));
        assert!(self.cache.learn(observation, object, &mut self.interner, &mut changes).is_ok());
        changes.len()
    }

    fn update(&mut self, update: Update<'_>) -> usize {
        self.learn(Observation::Update(update))
    }

    fn list(&mut self, version: u64, nodes: &[String]) {
        self.update(Update::ListBegan);
        for node in nodes {
            self.update(Update::Listed(node.into()));
        }
        self.update(Update::ListEnded(ResourceVersion(version)));
    }

    fn held(&self, name: &str) -> Option<u64> {
        self.cache.objects.get(&Key::cluster_scoped(name)).map(|node| node.meta.version.0)
    }
}

#[test]
fn a_lagging_watch_does_not_undo_a_confirmed_write() {
    let mut probe = Probe::default();
    probe.learn(Observation::Reply((&node("a", 5, "big")).into()));
    assert_eq!(probe.update(Update::Changed((&node("a", 4, "small")).into())), 0);
    assert_eq!(probe.held("a"), Some(5));
}

#[test]
fn the_watch_removes_what_the_reply_to_its_deletion_still_showed() {
    let mut probe = Probe::default();
    probe.learn(Observation::Reply((&node("a", 5, "big")).into()));
    assert_eq!(probe.update(Update::Deleted((&node("a", 5, "big")).into())), 1);
    assert_eq!(probe.held("a"), None);
}

#[test]
fn a_late_reply_does_not_revive_what_the_watch_saw_go() {
    let mut probe = Probe::default();
    probe.update(Update::Changed((&node("a", 4, "big")).into()));
    probe.update(Update::Deleted((&node("a", 5, "big")).into()));
    probe.learn(Observation::Reply((&node("a", 4, "big")).into()));
    assert_eq!(probe.held("a"), None);
}

#[test]
fn a_lagging_watch_does_not_revive_what_a_reply_saw_go() {
    let mut probe = Probe::default();
    probe.learn(Observation::Reply((&node("a", 4, "big")).into()));
    assert_eq!(probe.learn(Observation::Gone(&Key::cluster_scoped("a"), &"a".into())), 1);
    probe.update(Update::Changed((&node("a", 4, "big")).into()));
    assert_eq!(probe.held("a"), None);
    probe.update(Update::Deleted((&node("a", 5, "big")).into()));
    assert!(probe.cache.deleted.is_empty());
}

#[test]
fn a_lagging_watch_does_not_bring_back_an_earlier_object_of_a_buried_name() {
    let mut probe = Probe::default();
    let earlier = |version| node("a", version, "big").replace(r#""uid":"a""#, r#""uid":"earlier""#);
    probe.learn(Observation::Reply((&node("a", 6, "big")).into()));
    probe.learn(Observation::Gone(&Key::cluster_scoped("a"), &"a".into()));
    assert_eq!(probe.update(Update::Changed((&earlier(4)).into())), 0);
    probe.update(Update::Deleted((&earlier(5)).into()));
    probe.update(Update::Deleted((&node("a", 7, "big")).into()));
    assert!(probe.cache.floors.is_empty());
}

#[test]
fn a_change_outside_the_view_is_stored_but_wakes_nobody() {
    let mut probe = Probe::default();
    assert_eq!(probe.update(Update::Changed((&node("a", 1, "big")).into())), 1);
    assert_eq!(probe.update(Update::Changed((&node("a", 2, "big")).into())), 0);
    assert_eq!(probe.held("a"), Some(2));
}

#[test]
fn a_relist_keeps_only_what_it_holds_and_replies_ahead_of_it() {
    let mut probe = Probe::default();
    probe.list(3, &[node("stays", 1, ""), node("vanished", 2, ""), node("deleted", 3, "")]);
    probe.update(Update::ListBegan);
    probe.learn(Observation::Reply((&node("behind", 9, "")).into()));
    probe.learn(Observation::Reply((&node("ahead", 11, "")).into()));
    probe.learn(Observation::Reply((&node("stays", 12, "")).into()));
    probe.learn(Observation::Gone(&Key::cluster_scoped("deleted"), &"deleted".into()));
    probe.update(Update::Listed((&node("stays", 1, "")).into()));
    probe.update(Update::Listed((&node("deleted", 3, "")).into()));
    probe.update(Update::ListEnded(ResourceVersion(10)));
    let held = ["stays", "vanished", "deleted", "behind", "ahead"].map(|name| probe.held(name));
    assert_eq!(held, [Some(12), None, None, None, Some(11)]);
}

#[test]
fn a_relist_wins_after_etcd_was_restored_to_lower_versions() {
    let mut probe = Probe::default();
    probe.list(100, &[node("a", 90, "big"), node("b", 95, "big")]);
    probe.list(50, &[node("a", 40, "small")]);
    assert_eq!([probe.held("a"), probe.held("b")], [Some(40), None]);
}

#[test]
fn so_does_a_reply_that_comes_while_that_list_is_on_its_way() {
    let mut probe = Probe::default();
    probe.list(100, &[node("a", 90, "big")]);
    probe.update(Update::ListBegan);
    probe.learn(Observation::Reply((&node("a", 41, "small")).into()));
    probe.update(Update::Listed((&node("a", 40, "small")).into()));
    probe.update(Update::ListEnded(ResourceVersion(40)));
    assert_eq!(probe.held("a"), Some(41));
}

#[test]
fn an_object_that_a_restore_took_away_does_not_hide_the_next_of_its_name() {
    let mut probe = Probe::default();
    probe.list(100, &[node("a", 90, "big")]);
    probe.update(Update::ListBegan);
    probe.learn(Observation::Gone(&Key::cluster_scoped("a"), &"a".into()));
    probe.update(Update::ListEnded(ResourceVersion(40)));
    let next = node("a", 41, "big").replace(r#""uid":"a""#, r#""uid":"next""#);
    probe.update(Update::Changed((&next).into()));
    assert_eq!(probe.held("a"), Some(41));
}
