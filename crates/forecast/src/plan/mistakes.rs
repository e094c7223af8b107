//! Signs that the question is not the one that the user meant to ask, and gaps in its answer.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::LabelSelector;
use wildmatch::WildMatch;

use super::{Play, Role};
use crate::diagnosis::overlaps;
use crate::error::Error;
use crate::snapshot::AnyWorkload;

/// A longer list of names helps nobody.
const MOST_NAMES: usize = 5;

impl Play<'_> {
    pub(super) fn mistakes(&self) -> Result<Vec<String>, Error> {
        let (snapshot, options, mut all) = (&self.scenario.snapshot, self.options, Vec::new());
        let workloads = self.wanted.iter().filter(|object| AnyWorkload::is_kind(object.name.kind));
        let by_name =
            snapshot.workloads.keys().rev().map(|name| ((name.kind, &name.key.name), name));
        let by_name: BTreeMap<_, _> = by_name.collect();
        let names = workloads.clone().map(|object| &object.name);
        for name in names.clone().filter(|name| !snapshot.workloads.contains_key(name)) {
            let namesake = by_name.get(&(name.kind, &name.key.name));
            all.extend(
                namesake.map(|other| {
                    format!("{name} is new, and {other} exists; -n names a namespace")
                }),
            );
        }
        let containers = self
            .scenario
            .histories
            .values()
            .flat_map(|history| history.workload.pod.spec.all_containers());
        let images: Vec<_> = containers.map(|container| &container.image).collect();
        for pattern in &options.broken_images {
            let matches_any = images.iter().any(|image| WildMatch::new(pattern).matches(image));
            if let Some(image) = images.first().filter(|_| !matches_any) {
                all.push(format!("--broken-image {pattern} matches no image; it must match a whole one, such as {image}"));
            }
        }
        let is_selected = |release: &LabelSelector| {
            snapshot.workloads.values().any(|workload| release.matches(&workload.meta.labels))
        };
        let is_upgrade =
            workloads.clone().any(|object| snapshot.workloads.contains_key(&object.name));
        if is_upgrade && options.release.as_ref().is_some_and(|release| !is_selected(release)) {
            all.push(
                "-l selects no workload, so none is pruned; it goes by a workload's own labels"
                    .to_owned(),
            );
        }
        if options.nodes.is_some() && !snapshot.nodes.is_empty() {
            all.push("--nodes is ignored, as the cluster's own nodes are known".to_owned());
        }
        let unread = self
            .applied
            .unread
            .iter()
            .chain(&self.applied.sealed)
            .filter(|name| !snapshot.dry_runs.contains_key(name));
        let unread: Vec<_> = unread.map(ToString::to_string).collect();
        if !unread.is_empty() {
            let more = unread
                .get(MOST_NAMES..)
                .filter(|rest| !rest.is_empty())
                .map(|rest| format!(" and {} more", rest.len()));
            let names = unread.iter().take(MOST_NAMES).cloned().collect::<Vec<_>>().join(", ");
            all.push(format!("these could not be read, so a change of an immutable field would go unnoticed: {names}{}", more.unwrap_or_default()));
        }
        all.extend(
            self.change
                .uncovered()
                .iter()
                .map(|name| format!("{name} is left out: its kind is not forecast")),
        );
        let kept = snapshot.workloads.values().filter(|workload| {
            self.role(&workload.name) == Role::Disrupted
                && !self.scenario.scope.stand_ins.contains_key(&workload.name)
        });
        let applied = names.clone().filter_map(|name| self.scenario.histories.get(name));
        let after =
            kept.chain(applied.map(|history| &history.workload)).map(|workload| &**workload);
        all.extend(
            overlaps(after, &names.collect()).into_values().flatten().collect::<BTreeSet<_>>(),
        );
        Ok(all)
    }
}
