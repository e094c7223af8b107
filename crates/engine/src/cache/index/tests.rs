use fastrand::Rng;
use rollcall_objects::{Key, Labels, ObjectMeta};

use super::*;
use crate::cache::lister::{Indexed, Lister};

/// An object's own labels serve as its selector and as its terms.
struct OwnLabels;

impl Selecting<ObjectMeta> for OwnLabels {
    fn required(object: &ObjectMeta) -> Option<&Labels> {
        Some(&object.labels).filter(|labels| labels.get("c").is_none())
    }
}

impl IndexFunc<ObjectMeta> for OwnLabels {
    fn terms(object: &ObjectMeta) -> Vec<Key> {
        object.labels.iter().map(|(key, value)| Key::new(key, value)).collect()
    }
}

fn random(rng: &mut Rng) -> ObjectMeta {
    let values = ["a", "b", "c"].map(|key| (key, rng.u8(..3)));
    let present = values.into_iter().filter(|(_, value)| *value > 0);
    ObjectMeta {
        key: Key::new(rng.u8(..2).to_string(), rng.u8(..8).to_string()),
        labels: present.map(|(key, value)| (key, value.to_string())).collect(),
        ..ObjectMeta::default()
    }
}

#[test]
fn each_index_finds_what_a_search_does_whenever_it_was_built() {
    for seed in 0..20 {
        let (mut rng, mut objects) = (Rng::with_seed(seed), Indexed::default());
        for step in 0..200 {
            let object = random(&mut rng);
            drop(if rng.u8(..3) == 0 {
                objects.remove(&object.key)
            } else {
                objects.insert(&object.into())
            });
            if step < seed {
                continue;
            }
            let (all, probe) = (Lister::of(Some(&objects)), random(&mut rng));
            let near = || all.in_namespace(&probe.key.namespace);
            let labelled = near().filter(|it| it.labels.includes(&probe.labels));
            assert!(labelled.eq(all.labelled(&probe.key.namespace, &probe.labels)));
            let selects =
                |it: &&Arc<_>| OwnLabels::required(it).is_some_and(|it| probe.labels.includes(it));
            assert!(near().filter(selects).eq(all.selecting::<OwnLabels>(&probe)));
            let term = Key::new("b", "1");
            let with_term = all.iter().filter(|it| OwnLabels::terms(it).contains(&term));
            assert!(with_term.eq(all.by::<OwnLabels>(term.clone())));
        }
    }
}
