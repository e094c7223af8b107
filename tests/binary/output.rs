//! The forms in which `rollcall plan` prints a forecast.

use serde_json::Value;

use crate::input::{WEB, folder, run};

/// The exit code and the forecast, for a change from one text to another.
fn plan(old: &str, new: &str, flags: &str) -> (i32, String) {
    let folder = folder(&[("old.yaml", old), ("new.yaml", new)]);
    let (code, printed, errors) =
        run(&folder, &format!("plan --from old.yaml -f new.yaml {flags}"));
    assert_eq!(errors, "");
    (code, printed)
}

#[test]
fn every_form_leads_with_the_table() {
    let forecast = |format| plan(WEB, &WEB.replace("web:1", "web:2"), format).1;
    let (text, comment, page) = (forecast("-o text"), forecast("-o markdown"), forecast("-o html"));
    assert!(
        text.starts_with("WORKLOAD") && text.contains("default/web  completes  3 of 4"),
        "{text}"
    );
    assert!(comment.starts_with("| Workload |"), "{comment}");
    assert!(
        comment.contains("| Deployment `default/web` | ✅ completes | 3 of 4 | 4 |"),
        "{comment}"
    );
    assert!(comment.contains("- `spec.containers[web].image`: `web:1` → `web:2`"), "{comment}");
    assert!(!comment.contains("\n### Deployment"), "it needs no attention: {comment}");
    assert!(page.find("<table").unwrap() < page.find("<section").unwrap(), "{page}");
}

#[test]
fn an_allowed_unknown_is_still_called_unknown() {
    let new =
        WEB.replace("image: web:1", "image: web:1\n        envFrom: [{secretRef: {name: keys}}]");
    let (code, comment) = plan(WEB, &new, "--allow-unknown -o markdown");
    assert_eq!(code, 0);
    for part in
        ["⚠️ **unknown**", "**Unknown:** the Secret keys", "**Remedy:**", "only by --allow-unknown"]
    {
        assert!(comment.contains(part), "{part}: {comment}");
    }
}

#[test]
fn a_drain_has_the_first_row_and_names_what_blocks_it() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: debug}, spec: {containers: [{name: a, image: a}]}}";
    let (code, text, _) = run(
        folder(&[("pod.yaml", pod)]).path(),
        "plan --from pod.yaml --nodes 1 --drain kubernetes.io/hostname",
    );
    let lines: Vec<_> =
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!((code, &*lines[1]), (3, "Drain of 1 node stalls - 0 blocked at node-1"));
    assert!(lines.contains(&"node-1 blocked 0 default/debug".to_owned()), "{text}");
}

#[test]
fn a_fix_that_takes_the_only_pod_is_called_an_outage() {
    let old = WEB
        .replace("replicas: 4", "replicas: 1")
        .replace("containerPort: 8080", "containerPort: 8080, hostPort: 8080");
    let (_, text) = plan(&old, &old.replace("web:1", "web:2"), "--nodes 1");
    assert!(text.contains("(this is an outage") && !text.contains("at least 0"), "{text}");
}

#[test]
fn no_form_holds_a_control_character() {
    let new = WEB.replace("web:1", r#""x\e\x9b\u202e\u200f""#);
    for format in ["text", "markdown", "html", "json"] {
        let (_, printed) = plan(WEB, &new, &format!("--broken-image=x* -o {format}"));
        assert!(
            printed.contains("202e")
                && !printed.contains(['\x1b', '\u{9b}', '\u{202e}', '\u{200f}']),
            "{printed}"
        );
        if format == "json" {
            let cause = &printed.parse::<Value>().unwrap()["workloads"][0]["cause"];
            assert!(cause.as_str().unwrap().contains("\u{9b}\u{202e}"), "{cause}");
        }
    }
}

#[test]
fn a_comment_on_a_large_release_fits_and_leads_with_what_stalls() {
    let (deployment, _) = WEB.split_once("---").unwrap();
    let image = format!("image: {}", "x".repeat(900));
    let workload = |number: u32| {
        let named = deployment
            .replace("web", &format!("web-{number}"))
            .replace("replicas: 4", "replicas: 1");
        if number < 5 { named } else { named.replace(&format!("image: web-{number}"), &image) }
    };
    let release = (0..70).map(workload).collect::<Vec<_>>().join("---\n");
    let (code, comment) = plan(WEB, &release, "--broken-image=x* -o markdown");
    assert_eq!(code, 3);
    assert!((40_000..=65_536).contains(&comment.len()), "{}", comment.len());
    assert!(comment.lines().nth(2).unwrap().contains("web-5` | ❌ **stalls**"), "{comment}");
    assert!(
        comment.contains("Stalls: 65 of 70") && comment.contains("more workloads"),
        "{comment}"
    );
}
