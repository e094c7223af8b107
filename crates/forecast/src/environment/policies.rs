//! Which admission policies a forecast can evaluate, and what it needs for that.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::{Kind, Text};
use serde::Deserialize;

use crate::object::ObjectRef;
use crate::snapshot::{Lookup, Presence, Snapshot};

/// The variables that tell who makes a request.
const IDENTITY: [&str; 2] = ["userInfo", "authorizer"];

#[derive(Default)]
pub(crate) struct Policies {
    /// The bindings that can be evaluated, with their policies, parameters and definitions.
    pub(crate) objects: BTreeSet<ObjectRef>,
    /// The policies that cannot, each with the reason, which follows its name in a sentence.
    pub(crate) opaque: BTreeMap<Text, String>,
    /// What a live cluster could tell of their parameters.
    pub(crate) lookups: BTreeSet<Lookup>,
}

#[derive(Deserialize)]
struct WithSpec<T> {
    spec: T,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BindingSpec {
    policy_name: Text,
    param_ref: Option<ParamRef>,
    validation_actions: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ParamRef {
    /// Without one, it has a selector.
    name: Option<Text>,
    namespace: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PolicySpec {
    param_kind: Option<ParamKind>,
    match_conditions: Vec<Rule>,
    variables: Vec<Rule>,
    validations: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rule {
    expression: String,
}

impl PolicySpec {
    fn asks_who(&self) -> bool {
        let mut rules =
            self.match_conditions.iter().chain(&self.variables).chain(&self.validations);
        rules.any(|rule| IDENTITY.iter().any(|variable| rule.expression.contains(variable)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ParamKind {
    api_version: String,
    kind: String,
}

impl Policies {
    /// Those that may deny a write in these namespaces.
    pub(crate) fn of(
        snapshot: &Snapshot,
        namespaces: &BTreeSet<Text>,
    ) -> Result<Self, serde_json::Error> {
        let mut policies = Self::default();
        for (binding, json) in snapshot.all_of(Kind::VALIDATING_ADMISSION_POLICY_BINDING) {
            let WithSpec::<BindingSpec> { spec } = serde_json::from_str(json)?;
            let policy = ObjectRef::new(Kind::VALIDATING_ADMISSION_POLICY, "", &spec.policy_name);
            let denies = spec.validation_actions.iter().any(|action| *action == "Deny");
            let Some(json) = snapshot.others.get(&policy).filter(|_| denies) else { continue };
            let WithSpec::<PolicySpec> { spec: rules } = serde_json::from_str(json)?;
            let asks_who = rules.asks_who();
            let params = match rules.param_kind.zip(spec.param_ref) {
                _ if asks_who => Err("goes by who makes the request".to_owned()),
                Some((kind, reference)) => {
                    policies.params(snapshot, &kind, &reference, namespaces).ok_or_else(|| {
                        format!("takes parameters from a {} that was not seen", kind.kind)
                    })
                }
                None => Ok(Vec::new()),
            };
            match params {
                Ok(params) => {
                    policies.objects.extend(params.into_iter().chain([binding.clone(), policy]))
                }
                Err(reason) => _ = policies.opaque.insert(spec.policy_name, reason),
            }
        }
        Ok(policies)
    }

    /// None unless all the objects that a binding may select are known.
    fn params(
        &mut self,
        snapshot: &Snapshot,
        ParamKind { api_version, kind }: &ParamKind,
        reference: &ParamRef,
        namespaces: &BTreeSet<Text>,
    ) -> Option<Vec<ObjectRef>> {
        self.lookups.insert(Lookup::Kinds(api_version.clone()));
        let served = || snapshot.served(api_version)?.iter().copied().find(|it| it.name() == kind);
        let kind = Kind::built_in(api_version, kind)
            .or_else(served)
            .filter(|kind| *kind != Kind::SECRET)?;
        let mut objects: Vec<_> = definition_of(kind).into_iter().collect();
        self.lookups.extend(objects.iter().cloned().map(Lookup::Object));
        let mut is_known =
            objects.iter().all(|definition| snapshot.others.contains_key(definition));
        let scopes = match &reference.namespace {
            _ if !kind.is_namespaced() => &BTreeSet::from([Text::default()]),
            Some(namespace) => &BTreeSet::from([namespace.clone()]),
            None => namespaces,
        };
        for namespace in scopes {
            if let Some(name) = &reference.name {
                let name = ObjectRef::new(kind, namespace, name);
                is_known &= snapshot.presence(&name) != Presence::Unseen;
                self.lookups.insert(Lookup::Object(name.clone()));
                objects.push(name);
            } else {
                let held: Vec<_> = snapshot.others_in(kind, namespace).collect();
                is_known &= snapshot.has_all(kind, namespace) || !held.is_empty();
                self.lookups.insert(Lookup::List(kind, namespace.clone()));
                objects.extend(held.into_iter().map(|(name, _)| name.clone()));
            }
        }
        is_known.then_some(objects)
    }
}

/// The CustomResourceDefinition of a kind that is not built in.
pub(crate) fn definition_of(kind: Kind) -> Option<ObjectRef> {
    let name = || ObjectRef::new(Kind::CUSTOM_RESOURCE_DEFINITION, "", kind.qualified_plural());
    kind.resource().is_none().then(name)
}
