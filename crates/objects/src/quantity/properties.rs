//! Seeded tests of quantities against exact arithmetic.

use fastrand::Rng;

use super::oracle::{check, exact_nanos};
use super::{BINARY_SUFFIXES, DECIMAL_SUFFIXES, Quantity};

fn spelling(rng: &mut Rng, most_digits: usize, largest_exponent: i32) -> String {
    let mut digits = |least| -> String {
        let alphabet = rng.choice(["0123456789", "0001", "09"]).unwrap().as_bytes();
        let length = rng.usize(least..=most_digits) >> rng.usize(..3);
        (0..length.max(least)).map(|_| char::from(*rng.choice(alphabet).unwrap())).collect()
    };
    let (whole, fraction) = (digits(1), digits(0));
    let number = if rng.bool() { whole } else { format!("{whole}.{fraction}") };
    let suffix = match rng.u8(..3) {
        0 => rng.choice(BINARY_SUFFIXES).unwrap().to_owned(),
        1 => rng.choice(DECIMAL_SUFFIXES).unwrap().to_owned(),
        _ => format!("e{}", rng.i32(-largest_exponent..=largest_exponent)),
    };
    format!("{}{number}{suffix}", rng.choice(["", "+", "-"]).unwrap())
}

#[test]
fn every_spelling_has_its_exact_value_and_survives_printing() {
    for seed in 0..2000 {
        let text = spelling(&mut Rng::with_seed(seed), 50, 60);
        assert!(check(&text), "{text}");
    }
}

#[test]
fn a_damaged_spelling_is_read_only_if_the_grammar_allows_it() {
    let damaged = (0..2000).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let mut text = spelling(&mut rng, 4, 20);
        let at = rng.usize(..text.len());
        let stray = rng.choice(["", ".", "-", "+", "e", "E", "i", " ", "_", "0", "٣"]).unwrap();
        text.replace_range(at..at + rng.usize(..2), stray);
        text
    });
    let accepted = damaged.filter(|text| check(text)).count();
    assert!((200..1800).contains(&accepted), "{accepted}");
}

#[test]
fn sums_differences_and_comparisons_are_exact() {
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let texts = [(); 2].map(|()| spelling(&mut rng, 9, 12));
        let [a, b] = texts.each_ref().map(|it| it.parse::<Quantity>().unwrap());
        let [exact_a, exact_b] = texts.each_ref().map(|it| exact_nanos(it).unwrap());
        assert_eq!(a.cmp(&b), exact_a.cmp(&exact_b), "{texts:?}");
        assert_eq!(exact_nanos(&(a + b).to_string()), Some(&exact_a + &exact_b), "{texts:?}");
        assert_eq!(exact_nanos(&(a - b).to_string()), Some(exact_a - exact_b), "{texts:?}");
    }
}

#[test]
fn trailing_zeros_change_nothing() {
    for zeros in [21, 40, 10_000] {
        let quantity = format!("1.{}Ei", "0".repeat(zeros)).parse::<Quantity>();
        assert_eq!(quantity.map(|it| it.to_string()).as_deref(), Ok("1Ei"));
    }
}

#[test]
fn a_binary_amount_that_no_binary_suffix_fits_is_written_as_a_decimal_one() {
    assert_eq!("1.953125Ki".parse::<Quantity>().unwrap().to_string(), "2k");
}
