//! Commands to suggest, quoted for a shell.

use crate::options::Options;

/// A kubectl command for the cluster at hand. An empty namespace is left out.
///
/// None if a word has a control character, which a terminal would show otherwise than it is.
pub(crate) fn kubectl(options: &Options, namespace: &str, words: &[&str]) -> Option<String> {
    command("kubectl", options.kubectl_flags.iter().map(String::as_str), namespace, words)
}

/// Likewise for rollcall, which takes its flags after the command.
pub(crate) fn rollcall(options: &Options, namespace: &str, words: &[&str]) -> Option<String> {
    let flags = options.kubectl_flags.iter().map(String::as_str);
    command("rollcall", words.iter().copied().chain(flags), namespace, &[])
}

/// Likewise for Helm, which spells `--context` its own way.
pub(super) fn helm(options: &Options, namespace: &str, words: &[&str]) -> Option<String> {
    let flags = options.kubectl_flags.iter().map(|flag| match &**flag {
        "--context" => "--kube-context",
        other => other,
    });
    command("helm", flags, namespace, words)
}

fn command<'a>(
    program: &'a str,
    flags: impl Iterator<Item = &'a str>,
    namespace: &'a str,
    words: &[&'a str],
) -> Option<String> {
    let namespace = ["-n", namespace].into_iter().filter(|_| !namespace.is_empty());
    let all = [program].into_iter().chain(flags).chain(namespace).chain(words.iter().copied());
    Some(all.map(quote).collect::<Option<Vec<_>>>()?.join(" "))
}

fn quote(word: &str) -> Option<String> {
    if word.contains(char::is_control) {
        None
    } else if word.contains('"') && !word.contains(['\'', '\\']) {
        // JSON reads best between single quotes.
        Some(format!("'{word}'"))
    } else {
        shlex::try_quote(word).ok().map(String::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_the_words_that_were_given() {
        let options = Options::default();
        for word in [r#"{"a":"$(b)"}"#, r#"it's "so"; rm x"#, "a b", r#"\"`c`"#] {
            let command = kubectl(&options, "", &[word]).unwrap();
            assert_eq!(shlex::split(&command).unwrap(), ["kubectl", word]);
        }
        assert_eq!(kubectl(&options, "shop", &["a\nb"]), None);
    }
}
