//! Seeded tests of selectors against a naive matcher.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::oracle::check;

const KEYS: [&str; 4] = ["a", "in", "notin", "x.io/tier"];
const VALUES: [&str; 6] = ["", "1", "07", "10", "in", "web-1"];

fn labels(rng: &mut Rng) -> BTreeMap<&'static str, &'static str> {
    (0..4).map(|_| (rng.choice(KEYS).unwrap(), rng.choice(VALUES).unwrap())).collect()
}

fn requirement(rng: &mut Rng) -> String {
    let (key, gap) = (rng.choice(KEYS).unwrap(), rng.choice(["", " ", "\t "]).unwrap());
    let [value, other] = [(); 2].map(|()| rng.choice(VALUES).unwrap());
    match rng.u8(..5) {
        0 => format!("{gap}{key}"),
        1 => format!("!{gap}{key}"),
        2 => format!("{key}{gap}{}{gap}{value}", rng.choice(["=", "==", "!="]).unwrap()),
        3 => format!("{key}{gap}{}{}", rng.choice(["<", ">"]).unwrap(), rng.u8(..12)),
        _ => format!("{key} {}{gap}({value},{gap}{other})", rng.choice(["in", "notin"]).unwrap()),
    }
}

fn selector(rng: &mut Rng) -> String {
    (0..rng.usize(1..4)).map(|_| requirement(rng)).collect::<Vec<_>>().join(",")
}

#[test]
fn a_selector_and_its_printed_form_select_what_a_naive_matcher_does() {
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        assert!(check(&selector(&mut rng), &labels(&mut rng)), "seed {seed}");
    }
}

#[test]
fn a_damaged_selector_is_read_only_if_the_grammar_allows_it() {
    let is_accepted = |seed: &u64| {
        let mut rng = Rng::with_seed(*seed);
        let mut text = selector(&mut rng);
        let at = rng.usize(..text.len());
        let stray = rng.choice(["", " ", ",", "(", ")", "!", "=", "<", "-", "/", "é"]).unwrap();
        text.replace_range(at..at + rng.usize(..2), stray);
        check(&text, &labels(&mut rng))
    };
    let accepted = (0..2000).filter(is_accepted).count();
    assert!((200..1800).contains(&accepted), "{accepted}");
}
