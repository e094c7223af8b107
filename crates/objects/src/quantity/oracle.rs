//! What must hold of any text read as a quantity. The fuzzer shares this file.

use num_bigint::BigInt;

use crate::Quantity;

/// Compares the parser with exact arithmetic. Returns whether the text is a quantity.
pub(crate) fn check(text: &str) -> bool {
    let (parsed, exact) = (text.parse::<Quantity>().ok(), exact_nanos(text));
    assert_eq!(parsed.is_some(), exact.is_some(), "{text:?}");
    let Some(quantity) = parsed else { return false };
    let printed = quantity.to_string();
    assert_eq!(exact_nanos(&printed), exact, "{text:?} is printed as {printed}");
    let reread = printed.parse::<Quantity>().map(|it| (it, it.to_string()));
    assert_eq!(reread, Ok((quantity, printed)), "{text:?}");
    true
}

/// The billionths that the text stands for, rounded away from zero and capped at 127 bits.
pub(crate) fn exact_nanos(text: &str) -> Option<BigInt> {
    let mut rest = text.chars().peekable();
    let sign = if rest.next_if(|it| "+-".contains(*it)) == Some('-') { -1 } else { 1 };
    let whole: String = std::iter::from_fn(|| rest.next_if(char::is_ascii_digit)).collect();
    rest.next_if_eq(&'.');
    let fraction: String = std::iter::from_fn(|| rest.next_if(char::is_ascii_digit)).collect();
    let (twos, tens) = powers(&rest.collect::<String>())?;

    // Beyond this, a greater exponent cannot change the result.
    let reach = i32::try_from(text.len()).ok()? + 50;
    let tens = tens.clamp(-reach, reach) + 9 - i32::try_from(fraction.len()).ok()?;
    let ten_to = |power: i32| BigInt::from(10).pow(power.max(0).unsigned_abs());
    let numerator = ((whole + &fraction).parse::<BigInt>().ok()? << twos) * ten_to(tens);
    let nanos: BigInt = (numerator + ten_to(-tens) - 1) / ten_to(-tens);
    Some(nanos.min(i128::MAX.into()) * sign)
}

/// The powers of two and of ten that a suffix stands for.
fn powers(suffix: &str) -> Option<(u32, i32)> {
    Some(match suffix {
        "Ki" => (10, 0),
        "Mi" => (20, 0),
        "Gi" => (30, 0),
        "Ti" => (40, 0),
        "Pi" => (50, 0),
        "Ei" => (60, 0),
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "" => (0, 0),
        "k" => (0, 3),
        "M" => (0, 6),
        "G" => (0, 9),
        "T" => (0, 12),
        "P" => (0, 15),
        "E" => (0, 18),
        _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    })
}
