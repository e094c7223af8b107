//! Which admission plugins run, as kube-apiserver's flags choose them.

use super::chain::{PLUGINS, Plugin, UNSUPPORTED};
use crate::AdmissionPlugins;

/// What is wrong with `--enable-admission-plugins` or `--disable-admission-plugins`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PluginFlagError {
    /// kube-apiserver has no plugin of this name.
    #[error("{flag} plugin {name:?} is unknown")]
    Unknown {
        /// The flag that names it.
        flag: &'static str,
        /// The name.
        name: String,
    },
    /// Both flags name this plugin.
    #[error("[{0}] in enable-admission-plugins and disable-admission-plugins overlapped")]
    Overlapped(String),
    /// kube-apiserver has this plugin, and rollcall does not.
    #[error("rollcall does not support the admission plugin {0}")]
    Unsupported(String),
}

impl AdmissionPlugins {
    /// The default plugins, with those of `--enable-admission-plugins`, and without those of
    /// `--disable-admission-plugins`.
    pub fn from_flags(
        enable: &[impl AsRef<str>],
        disable: &[impl AsRef<str>],
    ) -> Result<Self, PluginFlagError> {
        let enable = known_names("enable-admission-plugins", enable)?;
        let disable = known_names("disable-admission-plugins", disable)?;
        if let Some(&name) = enable.iter().find(|name| disable.contains(name)) {
            return Err(PluginFlagError::Overlapped(name.into()));
        }
        if let Some(&name) = enable.iter().find(|name| UNSUPPORTED.contains(name)) {
            return Err(PluginFlagError::Unsupported(name.into()));
        }
        Ok(Self { added: enable.into_iter().map(String::from).collect(), removed: Vec::new() }
            .without(&disable))
    }

    /// The same, with these plugins off.
    #[must_use]
    pub fn without(mut self, names: &[&str]) -> Self {
        self.removed.extend(names.iter().copied().map(String::from));
        self
    }

    /// Whether the plugin that kube-apiserver knows by this name runs.
    pub fn is_enabled(&self, name: &str) -> bool {
        self.iter().any(|plugin| plugin.name == name)
    }

    /// In the order in which they run.
    pub(super) fn iter(&self) -> impl Iterator<Item = &'static Plugin> {
        let has = |names: &[String], plugin: &Plugin| names.iter().any(|name| name == plugin.name);
        PLUGINS.iter().filter(move |plugin| {
            (plugin.is_default || has(&self.added, plugin)) && !has(&self.removed, plugin)
        })
    }
}

fn known_names<'a>(
    flag: &'static str,
    names: &'a [impl AsRef<str>],
) -> Result<Vec<&'a str>, PluginFlagError> {
    let is_known =
        |name| UNSUPPORTED.contains(&name) || PLUGINS.iter().any(|plugin| plugin.name == name);
    let names = names.iter().map(AsRef::as_ref).filter(|name| !name.is_empty());
    let unknown = |name: &str| PluginFlagError::Unknown { flag, name: name.into() };
    names.map(|name| if is_known(name) { Ok(name) } else { Err(unknown(name)) }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_add_to_the_default_plugins_and_take_from_them() {
        let plugins = AdmissionPlugins::from_flags(
            &["OwnerReferencesPermissionEnforcement", ""],
            &["ServiceAccount", "EventRateLimit"],
        );
        let plugins = plugins.unwrap();
        assert!(plugins.is_enabled("OwnerReferencesPermissionEnforcement"));
        assert!(plugins.is_enabled("ValidatingAdmissionWebhook"));
        assert!(!plugins.is_enabled("ServiceAccount") && !plugins.is_enabled("NodeRestriction"));
    }

    #[test]
    fn a_plugin_that_cannot_run_is_named() {
        let error = |enable: &[&str], disable: &[&str]| {
            AdmissionPlugins::from_flags(enable, disable).unwrap_err().to_string()
        };
        assert_eq!(error(&[], &["Typo"]), r#"disable-admission-plugins plugin "Typo" is unknown"#);
        assert!(error(&["Priority"], &["Priority"]).starts_with("[Priority] in enable-"));
        assert!(error(&["EventRateLimit"], &[]).ends_with("the admission plugin EventRateLimit"));
    }
}
