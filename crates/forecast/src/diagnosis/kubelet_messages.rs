//! The one reader of the words with which a kubelet, or the attach controller, tells of a pod.

use rollcall_objects::Kind;

use super::Probe;

/// What a container's environment or a volume lacks.
#[derive(Debug, PartialEq)]
pub(super) struct Lack<'a> {
    pub(super) kind: Kind,
    /// A volume's message names only the key.
    pub(super) name: Option<&'a str>,
    pub(super) key: Option<&'a str>,
}

/// From a `CreateContainerConfigError`, or a `FailedMount` event. Of several, the first.
pub(super) fn lack(message: &str) -> Option<Lack<'_>> {
    let after = |words: &str| Some(message.split_once(words)?.1);
    let kinds = [(Kind::CONFIG_MAP, "configmap", "config"), (Kind::SECRET, "secret", "secret")];
    kinds.into_iter().find_map(|(kind, noun, adjective)| {
        let object = || {
            let (name, _) = after(&format!("{noun} \""))?.split_once("\" not found")?;
            Some(Lack { kind, name: Some(name), key: None })
        };
        let variable = || {
            let (key, object) = after("couldn't find key ")?.split_once(&format!(" in {kind} "))?;
            Some(Lack { kind, name: Some(object.split_once('/')?.1), key: Some(key) })
        };
        let item = || {
            let keys = after(&format!("references non-existent {adjective} key: "))?;
            Some(Lack { kind, name: None, key: keys.split([',', ']']).next() })
        };
        object().or_else(variable).or_else(item)
    })
}

/// The volume that a `FailedAttachVolume` event finds attached elsewhere, and the pods that use it.
pub(super) fn multi_attach(message: &str) -> Option<(&str, Vec<&str>)> {
    let (volume, rest) =
        message.strip_prefix("Multi-Attach error for volume \"")?.split_once('"')?;
    let users = rest.split_once("pod(s) ").filter(|(before, _)| before.ends_with("used by "));
    let users = users.and_then(|(_, list)| list.split(" and ").next());
    Some((volume, users.map(|list| list.split(", ").collect()).unwrap_or_default()))
}

/// The probe that an `Unhealthy` event is about.
pub(super) fn failed_probe(message: &str) -> Option<Probe> {
    match message.split_once(" probe ")?.0 {
        "Startup" => Some(Probe::Startup),
        "Liveness" => Some(Probe::Liveness),
        "Readiness" => Some(Probe::Readiness),
        _ => None,
    }
}

/// The container that an event's `fieldPath` names, as in `spec.containers{web}`.
pub(super) fn container_at(field_path: &str) -> Option<&str> {
    field_path.split_once('{')?.1.strip_suffix('}')
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOUNT: &str = r#"MountVolume.SetUp failed for volume "secret" : "#;
    const ATTACH: &str = r#"Multi-Attach error for volume "pv" Volume is already used by "#;

    #[test]
    fn what_a_pod_lacks_is_read_from_each_form_of_message() {
        for (message, kind, name, key) in [
            (r#"secret "tls" not found"#.to_owned(), Kind::SECRET, Some("tls"), None),
            (format!(r#"{MOUNT}configmap "a" not found"#), Kind::CONFIG_MAP, Some("a"), None),
            ("couldn't find key k in Secret n/s".to_owned(), Kind::SECRET, Some("s"), Some("k")),
            (
                format!("{MOUNT}references non-existent secret key: k"),
                Kind::SECRET,
                None,
                Some("k"),
            ),
        ] {
            assert_eq!(lack(&message), Some(Lack { kind, name, key }));
        }
        assert_eq!(lack("container has runAsNonRoot and image will run as root"), None);
    }

    #[test]
    fn only_the_users_in_the_same_namespace_are_named() {
        let both = format!("{ATTACH}pod(s) a, b and 2 pod(s) in different namespaces");
        assert_eq!(multi_attach(&both), Some(("pv", vec!["a", "b"])));
        let foreign = format!("{ATTACH}2 pod(s) in different namespaces");
        assert_eq!(multi_attach(&foreign), Some(("pv", vec![])));
    }

    #[test]
    fn what_is_read_from_any_jumble_of_words_is_a_part_of_it() {
        let parts =
            [MOUNT, ATTACH, "secret \"", "\" not found", "pod(s) ", "é", ", ", "/", " and "];
        let mut found = 0;
        for seed in 0..2000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let message: String = (0..6).map(|_| parts[rng.usize(..parts.len())]).collect();
            let users = multi_attach(&message).map(|(_, users)| users).unwrap_or_default();
            for name in users.into_iter().chain(lack(&message).and_then(|lack| lack.name)) {
                assert!(message.contains(name), "{message}");
                found += 1;
            }
        }
        assert!(found > 100, "{found}");
    }
}
