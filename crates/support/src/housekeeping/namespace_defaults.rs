//! What every namespace has: the `default` service account, and the server's root certificate.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::{Key, Kind, ObjectMeta, Source, Text, View, impl_view};
use serde::Deserialize;
use serde_json::{Value, json};

use super::namespaces::{NAMESPACES, Namespace};
use crate::ROOT_CA_BUNDLE;
use crate::views::metadata_of;

pub(super) const ACCOUNT: &str = "default";
const BUNDLES: Source<Bundle> = Source::new(Kind::CONFIG_MAP);

pub(crate) struct ServiceAccountController;

/// Publishes this PEM certificate.
pub(crate) struct RootCaPublisher(pub(crate) Text);

#[derive(PartialEq, Deserialize)]
struct Bundle {
    #[serde(rename = "metadata")]
    meta: ObjectMeta,
    #[serde(default)]
    data: Data,
}

impl_view!(Bundle);

#[derive(Default, PartialEq, Deserialize)]
struct Data {
    #[serde(rename = "ca.crt")]
    certificate: Option<Text>,
}

impl Controller for ServiceAccountController {
    type Subject = Namespace;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "serviceaccount-controller"
    }

    fn subjects(&self) -> Source<Namespace> {
        NAMESPACES
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        keep(setup, metadata_of(Kind::SERVICE_ACCOUNT), ACCOUNT, &[Verb::Create]);
    }

    fn decide(
        &mut self,
        namespace: &Namespace,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let key = Key::new(&namespace.meta.key.name, ACCOUNT);
        let is_missing =
            context.cluster.objects(metadata_of(Kind::SERVICE_ACCOUNT)).get(&key).is_none();
        Decision::write(
            (is_missing && !namespace.meta.deleting)
                .then(|| create(Kind::SERVICE_ACCOUNT, key, json!({}))),
        )
    }
}

impl Controller for RootCaPublisher {
    type Subject = Namespace;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "root-ca-certificate-publisher-controller"
    }

    fn subjects(&self) -> Source<Namespace> {
        NAMESPACES
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        keep(setup, BUNDLES, ROOT_CA_BUNDLE, &[Verb::Create, Verb::Patch]);
    }

    fn decide(
        &mut self,
        namespace: &Namespace,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let key = Key::new(&namespace.meta.key.name, ROOT_CA_BUNDLE);
        let content = json!({"data": {"ca.crt": self.0}});
        Decision::write(match context.cluster.objects(BUNDLES).get(&key) {
            _ if namespace.meta.deleting => None,
            None => Some(create(BUNDLES.kind, key, content)),
            Some(bundle) if bundle.data.certificate.as_ref() == Some(&self.0) => None,
            Some(bundle) => Some(Write::patch(BUNDLES.kind, &bundle.meta, content)),
        })
    }
}

/// Has a namespace decided again whenever its object of this name changes.
fn keep<C: Controller<Subject = Namespace>, V: View>(
    setup: &mut Setup<'_, C>,
    source: Source<V>,
    name: &'static str,
    verbs: &[Verb],
) {
    setup.write(source.kind, verbs);
    setup.watch(source, move |change, wake| {
        let key = change.states().map(|it| &it.meta().key).find(|key| key.name == name);
        if let Some(namespace) =
            key.and_then(|key| wake.subjects.get(&Key::cluster_scoped(&key.namespace)))
        {
            wake.subject(namespace);
        }
    });
}

fn create(kind: Kind, key: Key, mut object: Value) -> Write {
    object["metadata"] = json!({"name": key.name});
    Write::create(kind, key, object.to_string())
}
