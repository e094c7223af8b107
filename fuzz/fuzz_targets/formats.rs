//! The input is read as each of Go's and OpenAPI's formats.

#![no_main]

use rollcall_cel::{go, strfmt};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A definition is only checked, so what passes that must compile, unless it is too large.
    match (go::check_regex(text), go::compile_regex(text)) {
        (Ok(()), Err(error)) => assert!(text.contains(['{', '(']), "{error}"),
        (checked, compiled) => assert_eq!(checked, compiled.map(drop)),
    }
    if let (Ok(request), Ok(url)) = (go::parse_request_uri(text), go::Url::parse(text)) {
        assert_eq!(request.scheme, url.scheme);
    }
    if let Some(nanos) = go::parse_duration(text) {
        assert_eq!(strfmt::parse_duration(text), Some(nanos));
    } else {
        assert!(
            strfmt::parse_duration(text).is_none()
                || text.contains(|digit: char| digit.is_ascii_digit())
        );
    }
    assert!(
        strfmt::parse_date(text).is_none() || strfmt::is_date_time(&format!("{text}T00:00:00Z"))
    );
    assert!(!strfmt::is_date_time(text) || text.len() >= 20);
    assert!(strfmt::parse_date_time(text).is_none() || text.is_ascii());
    assert!(!strfmt::is_uuid(text) || text.replace('-', "").len() == 32);
    assert!(
        !strfmt::is_base64(text)
            || strfmt::parse_bytes(&text.replace('+', "-").replace('/', "_")).is_some()
    );
});
