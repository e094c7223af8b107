//! Jobs, but for their policies and their status.

use serde_json::{Value, json};

use super::{
    asks_anew, check_selected, job_policies, prepare_template, selects, warn_of_name,
    warn_of_template,
};
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::pod::template;
use crate::registry::pod::update::remove_node_selection;
use crate::validation::{FieldPath, Shown, format, is_semantically_equal, metadata};

const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";
/// The labels that a Job gives its pods, and the fields of its metadata that they repeat.
const GENERATED_LABELS: [(&str, &str); 4] = [
    ("controller-uid", "uid"),
    ("job-name", "name"),
    (UID_LABEL, "uid"),
    ("batch.kubernetes.io/job-name", "name"),
];
/// Beyond these, the lists of indexes in a status could outgrow an object.
const MAX_INDEXES: i64 = 100_000;
const MAX_INDEXES_OF_LARGE_JOB: i64 = 10_000;

pub(super) fn prepare(job: &mut Value, attributes: &Attributes<'_>) {
    prepare_template(job, attributes);
    if attributes.old.is_none() && job["spec"]["manualSelector"] != true {
        for (label, field) in GENERATED_LABELS {
            let value = job["metadata"][field].text().to_owned();
            let template = &mut job["spec"]["template"]["metadata"];
            template.fill("labels", json!({}));
            template["labels"].fill(label, value);
        }
        let uid = job["metadata"]["uid"].clone();
        job["spec"].fill("selector", json!({}));
        job["spec"]["selector"].fill("matchLabels", json!({}));
        job["spec"]["selector"]["matchLabels"].fill(UID_LABEL, uid);
    }
    // A default, but one that includes the generated labels.
    let labels = job["spec"]["template"]["metadata"]["labels"].clone();
    job["metadata"].fill("labels", labels);
}

pub(super) fn validate(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let (spec, old) = (root.get("spec"), attributes.old_spec());
    let (selector, template) = (spec.get("selector"), spec.get("template"));
    let is_selector_valid = FieldPath::errors_of(selector.value, metadata::selector).is_empty();
    let is_as_before = old.is_some_and(|old| {
        ["/manualSelector", "/selector", "/template/metadata/labels"]
            .iter()
            .all(|field| old.pointer(field) == spec.value.pointer(field))
    });
    if spec.value["manualSelector"] != true && selector.is_set() && !is_as_before {
        generated_labels(&spec, old, is_selector_valid);
    }
    check_spec(&spec, old);
    metadata::selector(selector.require());
    if is_selector_valid {
        check_selected(&template, selector.value);
    }
    let completions = spec.get("completions").int();
    if is_indexed(spec.value) && completions > 0 {
        let hostname = format!("{}-{}", root.value["metadata"]["name"].text(), completions - 1);
        root.get("metadata").get("name").invalid_if(
            !format::dns_label(&hostname).is_empty(),
            format_args!("will not able to create pod with invalid DNS label: {hostname}"),
        );
    }
    if let Some(old) = attributes.old {
        check_update(&spec, old);
    }
}

fn generated_labels(spec: &FieldPath<'_>, old: Option<&Value>, is_selector_valid: bool) {
    let job = &spec.root().value["metadata"];
    // A Job from an older release has only the labels without a prefix.
    let was_there =
        |key: &str| old.is_none_or(|old| old["template"]["metadata"]["labels"].get(key).is_some());
    let generated =
        || GENERATED_LABELS.into_iter().filter(|(key, _)| !key.contains('/') || was_there(key));
    let template = spec.get("template");
    let metadata = template.get("metadata");
    let labels = metadata.get("labels");
    for (key, field) in generated() {
        let (label, expected) = (labels.key(key), job[field].text());
        if label.value.is_null() {
            label.missing(format_args!("must be '{expected}'"));
        } else if label.text() != expected {
            label.invalid_showing(Shown(labels.value), format_args!("must be '{expected}'"));
        }
    }
    let expected: Value = generated().map(|(key, field)| (key, job[field].text())).collect();
    let selector = spec.get("selector");
    selector.invalid_if(
        is_selector_valid && !selects(selector.value, &expected),
        "`selector` not auto-generated",
    );
}

pub(super) fn is_indexed(spec: &Value) -> bool {
    spec["completionMode"] == "Indexed"
}

/// What holds for the spec of a Job, and of a CronJob's template too.
pub(super) fn check_spec(spec: &FieldPath<'_>, old: Option<&Value>) {
    for field in [
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
        "backoffLimitPerIndex",
        "maxFailedIndexes",
    ] {
        spec.get(field).not_negative();
    }
    if spec.get("maxFailedIndexes").is_set() && !spec.get("backoffLimitPerIndex").is_set() {
        spec.get("backoffLimitPerIndex").missing("when maxFailedIndexes is specified");
    }
    if let Some(manager) = spec.present("managedBy") {
        metadata::domain_prefixed_path(&manager);
        manager.at_most_bytes(manager.text().len(), 63);
    }
    match spec.value["completionMode"].as_str() {
        Some("Indexed") => indexed(spec),
        Some("NonIndexed") | None => {
            for limit in ["backoffLimitPerIndex", "maxFailedIndexes"].map(|field| spec.get(field)) {
                limit.invalid_if(limit.is_set(), "requires indexed completion mode");
            }
        }
        Some(_) => spec.get("completionMode").one_of(&["NonIndexed", "Indexed"]),
    }
    job_policies::check(spec);

    let template = spec.get("template");
    template::check(&template, old.map(|old| &old["template"]));
    let pod = template.get("spec");
    let restart = pod.get("restartPolicy");
    match restart.text() {
        "Always" => restart.missing(r#"valid values: "OnFailure", "Never""#),
        "OnFailure" => restart.invalid_if(
            spec.get("podFailurePolicy").is_set(),
            r#"only "Never" is supported when podFailurePolicy is specified"#,
        ),
        _ => restart.one_of(&["OnFailure", "Never"]),
    }
}

fn indexed(spec: &FieldPath<'_>) {
    const AT_MOST: &str = "must be less than or equal to";
    let [completions, parallelism, failures] =
        ["completions", "parallelism", "maxFailedIndexes"].map(|field| spec.get(field));
    if !completions.is_set() {
        completions.missing("when completion mode is Indexed");
    }
    parallelism.invalid_if(
        parallelism.int() > MAX_INDEXES,
        format_args!("{AT_MOST} {MAX_INDEXES} when completion mode is Indexed"),
    );
    failures.invalid_if(
        completions.is_set() && failures.is_set() && failures.int() > completions.int(),
        format_args!("{AT_MOST} completions"),
    );
    failures.invalid_if(failures.int() > MAX_INDEXES, format_args!("{AT_MOST} {MAX_INDEXES}"));
    if completions.int() <= MAX_INDEXES || !spec.get("backoffLimitPerIndex").is_set() {
        return;
    }
    if !failures.is_set() {
        failures.missing(format_args!("must be specified when completions is above {MAX_INDEXES}"));
    }
    for count in [parallelism, failures] {
        count.invalid_if(
            count.int() > MAX_INDEXES_OF_LARGE_JOB,
            format_args!("{AT_MOST} {MAX_INDEXES_OF_LARGE_JOB} when completions are above {MAX_INDEXES} and used with backoff limit per index"),
        );
    }
}

fn check_update(spec: &FieldPath<'_>, old_job: &Value) {
    let old = &old_job["spec"];
    let completions = spec.get("completions");
    if !is_indexed(spec.value) {
        completions.immutable_pointer(&old["completions"]);
    } else if completions.is_set() && old["completions"] != *completions.value {
        let rule = "can only be modified in tandem with spec.parallelism";
        completions.invalid_if(*completions.value != spec.value["parallelism"], rule);
    }
    spec.get("selector").immutable_pointer(&old["selector"]);
    let template = spec.get("template");
    let has_not_started = old["suspend"] == true && old_job["status"].get("startTime").is_none();
    let is_only_redirected = || {
        is_semantically_equal(
            &without_placement(template.value),
            &without_placement(&old["template"]),
        )
    };
    if !(has_not_started && is_only_redirected()) {
        template.immutable_pointer(&old["template"]);
    }
    for field in
        ["completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy"]
    {
        spec.get(field).immutable_pointer(&old[field]);
    }
}

/// A template without what a queue may change before the Job starts.
fn without_placement(template: &Value) -> Value {
    let mut template = template.clone();
    for field in ["labels", "annotations"] {
        template["metadata"].remove(field);
    }
    for field in ["tolerations", "schedulingGates"] {
        template["spec"].remove(field);
    }
    remove_node_selection(&mut template["spec"]);
    template
}

pub(super) fn warnings(job: &Value, attributes: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(job, |root| {
        warn_of_name(root, attributes);
        warn_of_spec(&root.get("spec"), attributes);
    })
}

pub(super) fn warn_of_spec(spec: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let is_large = spec.get("completions").int() > MAX_INDEXES
        && spec.get("parallelism").int() > MAX_INDEXES_OF_LARGE_JOB;
    if is_large && is_indexed(spec.value) && asks_anew(spec.root().value, attributes) {
        spec.warn("In Indexed Jobs with a number of completions higher than 10^5 and a parallelism higher than 10^4, Kubernetes might not be able to track completedIndexes when a big number of indexes fail");
    }
    warn_of_template(&spec.get("template"), attributes);
}
