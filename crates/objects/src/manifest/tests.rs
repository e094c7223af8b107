//! The expected values are those that kubectl 1.34.3 reads.

use serde_json::json;

use super::*;
use crate::status::StatusError;

const HEADER: &str = "apiVersion: v1\nkind: Pod\n";

fn file(bytes: impl Into<Vec<u8>>) -> [Manifest; 1] {
    [Manifest { name: "f".into(), bytes: bytes.into() }]
}

fn objects(bytes: impl Into<Vec<u8>>) -> Result<Vec<Value>, String> {
    let files = file(bytes);
    let objects = Document::read(&files).and_then(|all| all.iter().map(Document::object).collect());
    objects.map_err(|error| error.to_string())
}

/// The value of `x`, in an object that goes on with this text.
fn x(rest: &str) -> Value {
    objects(format!("{HEADER}{rest}")).unwrap()[0]["x"].take()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn scalars_are_those_of_yaml_1_1() {
    assert_eq!(
        x("x: [y, Off, ~, 0644, 0o17, -0x1F, 0b11, 1_000, 08, 3.0, 1e3, .5, !!int '7']"),
        json!([true, false, null, 420, 15, -31, 3, 1000, 8, 3, 1000, 0.5, 7])
    );
    let strings =
        ["123e456", "yEs", "nULL", "1:30", "2026-01-31", "1.2.3", "-inf", "0x", "-", "C:", "<<"];
    assert_eq!(x(&format!("x: [{}]", strings.join(", "))), json!(strings));
    assert_eq!(
        x("x: [!!str 1, !Ref 2, !!binary aGk=, ' -]', -]"),
        json!(["1", "2", "hi", " -]", "-"])
    );
    assert_eq!(x("x: {on: 1, 0x50: 2, 1.50: 3}"), json!({"true": 1, "80": 2, "1.5": 3}));
}

#[test]
fn the_later_value_of_a_key_wins_even_if_it_is_merged() {
    let anchors = "a: &a {k: a}\nb: &b {k: b, l: b}\n";
    assert_eq!(x(&format!("{anchors}x: {{k: own, <<: *a}}")), json!({"k": "a"}));
    assert_eq!(x(&format!("{anchors}x: {{<<: *a, k: own}}")), json!({"k": "own"}));
    assert_eq!(x(&format!("{anchors}x: {{<<: [*a, *b]}}")), json!({"k": "a", "l": "b"}));
    assert_eq!(x("x: {k: 1, k: 2, '<<': 3}"), json!({"k": 2, "<<": 3}));
}

#[test]
fn documents_are_found_in_any_encoding_and_with_either_line_ending() {
    let json = r#"{"apiVersion": "v1", "kind": "Pod", "x": 1.0}"#;
    for text in [
        format!(
            "---\n# nothing\n---\n{HEADER}# a\nx: 1 # b\n---# comment\n{HEADER}x: 1\n...\n---\n"
        ),
        format!("{json}\n{json}"),
        format!("{json}\n---\n{HEADER}x: 1"),
        format!("{{kind: PodList, apiVersion: v1, items: [{{x: 1}},\n {json}]}}"),
    ] {
        let crlf = text.replace('\n', "\r\n");
        for bytes in [utf16(&crlf), format!("\u{feff}{text}").into(), crlf.into(), text.into()] {
            assert_eq!(
                objects(bytes),
                Ok(vec![json!({"apiVersion": "v1", "kind": "Pod", "x": 1}); 2])
            );
        }
    }
}

#[test]
fn a_byte_of_another_encoding_is_replaced_with_a_warning() {
    let bytes = [HEADER.as_bytes(), b"x: caf\xe9"].concat();
    assert_eq!(objects(&*bytes).unwrap()[0]["x"], "caf\u{fffd}");
    assert!(file(&*bytes)[0].encoding_warning().unwrap().starts_with("f:3: a byte is not valid"));
    assert_eq!(read_yaml(&bytes).unwrap_err().line, 3);
}

#[test]
fn what_cannot_be_read_has_its_line_and_cause() {
    for (rest, start) in [
        ("--- x", "f:6: only a comment may follow"),
        ("x: .inf", "f:6: .inf is a number that JSON cannot hold"),
        ("x: a\x07", "f:6: YAML does not allow the character U+0007"),
        ("x:\n\ty: 1", "f:7: invalid YAML at column 2: tab"),
        ("x: {{ .Values.x }}", "f:6: a mapping cannot be a key"),
        ("x: &x [*x]", "f:6: an alias is inside its own anchor"),
        ("x: [--url, /a?b]", "f:6: within [ ] or { }, kubectl needs quotes"),
        ("x: [--listen, :80]", "f:6: within [ ] or { }, kubectl needs quotes"),
        ("x: 1\n\t\nz: 2", "f:7: kubectl takes no tab here"),
        (r#"x: "a\/b""#, "f:6: kubectl does not know the escape"),
        ("x: &a.b 1", "f:6: kubectl takes only letters"),
        ("metadata:\n  annotations: [a]", "f:7: metadata.annotations: expected an object"),
        ("<<: 1", "f:6: << takes a mapping"),
        ("...\nx: 1", "f:7: kubectl would ignore this document"),
        ("metadata:\n  name: 1", "f:7: metadata.name: found 1, but expected a string"),
        ("metadata: []", "f:6: metadata: expected an object"),
    ] {
        let error = objects(format!("{HEADER}---\n{HEADER}{rest}")).unwrap_err();
        assert!(error.starts_with(start), "{error}");
    }
    let error = objects("{\"kind\": \"Pod\"\n \"x\": 1}").unwrap_err();
    assert_eq!(error, "f:2: invalid JSON at column 2: expected `,` or `}`");
}

#[test]
fn a_field_or_its_nearest_parent_has_a_line() {
    let yaml = "---\nkind: List\nitems:\n- {apiVersion: v1, kind: Pod}\n- apiVersion: v1\n  kind: Pod\n  a:\n    x: 1\n    x.io/y:\n    - 1\n    - 2";
    let json = "{\"apiVersion\": \"v1\", \"kind\": \"Pod\"}\n\n\n\n{\"apiVersion\": \"v1\",\n\"kind\": \"Pod\",\n\"a\": {\n\"x\": 1,\n\"x.io/y\": [\n1,\n2]}}";
    for files in [file(yaml), file(json), file(utf16(json))] {
        let origin = &Document::read(&files).unwrap()[1].origin;
        let paths = ["", "a.absent", "a.x", "a[x.io/y]", "a.x.io/y[1]"];
        assert_eq!(paths.map(|path| origin.error(path, "").0[0].line), [5, 7, 8, 9, 11].map(Some));
    }
}

#[test]
fn a_patch_that_the_api_cannot_decode_is_traced_to_its_field() {
    let refusal = |rest: &str, message| {
        let files = file(format!("{HEADER}spec:\n  containers:\n{rest}"));
        let origin = &Document::read(&files).unwrap()[0].origin;
        origin.refusal(&StatusError::bad_request(message)).to_string()
    };
    assert_eq!(
        refusal("  - name: a\n    image: 1", "invalid patch"),
        "f:6: spec.containers[0].image: found 1, but expected a string; put it in quotes"
    );
    assert_eq!(
        refusal("  - name: a\n  - image: b", "an item does not contain its merge key"),
        "f:6: spec.containers[1].name: Required value"
    );
}

#[test]
fn a_large_value_is_left_out_of_a_refusal() {
    let files = file(format!("{HEADER}spec: {{}}"));
    let cause = format!("Invalid value: {}: field is immutable", json!({"a": "}: ".repeat(40)}));
    let refusal = StatusError::bad_request("").because("FieldValueInvalid", "spec", cause);
    let error = Document::read(&files).unwrap()[0].origin.refusal(&refusal);
    assert_eq!(error.to_string(), "f:3: spec: Invalid value: field is immutable");
}

#[test]
fn alias_bombs_and_deep_nesting_are_refused() {
    let layers = |width, count| {
        let layer = |n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(width));
        format!("a0: &a0 x\n{}", (1..count).map(layer).collect::<String>())
    };
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(40_000));
    for text in [layers(3, 30), layers(1, 100), wide, "[".repeat(100_000), "- ".repeat(100_000)] {
        assert!(read_yaml(text.as_bytes()).is_err());
    }
}
