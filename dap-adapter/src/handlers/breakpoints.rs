//! The requests that set breakpoints of every kind.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clgdb_protocol::request::{DeleteBreakpoint, Element, WatchElement};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::debugger::operations::{
    AddNativeBreakpoint, Conditions, NativeSpec, Placed, RemoveNativeBreakpoint, Site,
};
use crate::session::Session;
use crate::session::breakpoints::{Entry, FILTERS, Filter, Group, Spec};
use crate::session::tree::Lvalue;

const IN_SCRIPT: &str =
    "In a Python file, clgdb stops only on the lines of a kernel that is launched, and not on Python's own.";

pub fn exception_filters() -> Value {
    let describe = |it: &Filter| {
        json!({
            "filter": it.id, "label": it.label, "default": it.preset.is_some(),
            "supportsCondition": true, "conditionDescription": it.condition,
        })
    };
    FILTERS.iter().map(describe).collect()
}

#[derive(Deserialize)]
pub struct InSource {
    source: Source,
    breakpoints: Option<Vec<Line>>,
    #[serde(default)]
    lines: Vec<u64>,
}

#[derive(Deserialize)]
struct Source {
    path: PathBuf,
}

#[derive(Deserialize)]
struct Line {
    line: u64,
    #[serde(flatten)]
    conditions: Conditions,
}

#[derive(Deserialize)]
pub struct List<T> {
    breakpoints: Vec<T>,
}

#[derive(Deserialize)]
pub struct Function {
    name: String,
    #[serde(flatten)]
    conditions: Conditions,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Data {
    data_id: String,
    #[serde(flatten)]
    conditions: Conditions,
}

/// What a `dataId` spells.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Watched {
    Memory { address: u64, size: u64 },
    Element { element: Element },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataInfo {
    variables_reference: Option<usize>,
    name: String,
    frame_id: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filters {
    filters: Vec<String>,
    #[serde(default)]
    filter_options: Vec<FilterOption>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FilterOption {
    filter_id: String,
    condition: Option<String>,
}

fn native(site: Site, conditions: &Conditions) -> Spec {
    Spec::Native(NativeSpec { site, conditions: conditions.clone() })
}

impl Session {
    pub(super) async fn set_breakpoints(&mut self, arguments: InSource) -> Result<Value> {
        let InSource { source: Source { path }, breakpoints, lines } = arguments;
        let plain =
            || lines.iter().map(|line| Line { line: *line, conditions: Conditions::default() }).collect();
        let shift = self.capabilities.line_shift();
        let spec = |it: &Line| {
            native(Site::Line { path: path.clone(), line: it.line.saturating_add(shift) }, &it.conditions)
        };
        let specs = breakpoints.unwrap_or_else(plain).iter().map(spec).collect();
        self.replace(Group::Source(path), specs).await
    }

    pub(super) async fn set_function_breakpoints(&mut self, arguments: List<Function>) -> Result<Value> {
        let spec = |it: &Function| match it.name.trim() {
            "" => Spec::Refused("the function's name is missing".into()),
            name => native(Site::Function { name: name.into() }, &it.conditions),
        };
        self.replace(Group::Functions, arguments.breakpoints.iter().map(spec).collect()).await
    }

    pub(super) async fn set_exception_breakpoints(&mut self, arguments: Filters) -> Result<Value> {
        let plain = arguments.filters.iter().map(|id| (id, None));
        let chosen =
            plain.chain(arguments.filter_options.iter().map(|it| (&it.filter_id, it.condition.as_deref())));
        let spec = |(id, condition): (&String, _)| match FILTERS.iter().find(|filter| filter.id == id) {
            Some(filter) => filter.spec(condition),
            None => Spec::Refused(format!("there is no filter `{id}`")),
        };
        self.replace(Group::Filters, chosen.map(spec).collect()).await
    }

    pub(super) async fn set_data_breakpoints(&mut self, arguments: List<Data>) -> Result<Value> {
        let spec = |Data { data_id, conditions }: &Data| match serde_json::from_str(data_id) {
            Ok(Watched::Memory { address, size }) => native(Site::Memory { address, size }, conditions),
            Ok(_) if conditions.condition.is_some() || conditions.hit_condition.is_some() => {
                Spec::Refused("a watch on a buffer's element takes no condition".into())
            }
            Ok(Watched::Element { element }) => Spec::Watch(element),
            Err(_) => Spec::Refused("this dataId did not come from dataBreakpointInfo".into()),
        };
        self.replace(Group::Data, arguments.breakpoints.iter().map(spec).collect()).await
    }

    pub(super) async fn data_breakpoint_info(&mut self, arguments: DataInfo) -> Result<Value> {
        let DataInfo { variables_reference, name, frame_id } = arguments;
        let found = match variables_reference.filter(|container| *container != 0) {
            Some(container) => self.tree.lvalue(container, &name),
            None => self
                .evaluated(&name, self.frame_of(frame_id)?, false)
                .await
                .map(|it| Lvalue::native(None, &it)),
        };
        let (watched, access, description) = match found {
            Ok(Lvalue::Native { extent: Some((address, size)), .. }) => {
                (Watched::Memory { address, size }, &["write", "read", "readWrite"][..], name)
            }
            Ok(Lvalue::Element { element, path, .. }) if path.is_empty() => {
                let description = format!("{}[{}]", element.object, element.index);
                (Watched::Element { element }, &["write"][..], description)
            }
            Ok(_) => {
                return Ok(
                    json!({"dataId": null, "description": format!("{name} cannot be watched by itself")}),
                );
            }
            Err(error) => return Ok(json!({"dataId": null, "description": error.to_string()})),
        };
        Ok(json!({"dataId": json!(watched).to_string(), "description": description, "accessTypes": access}))
    }

    /// Replaces a group's breakpoints. Those that stay keep their ids and their counts of hits.
    async fn replace(&mut self, group: Group, specs: Vec<Spec>) -> Result<Value> {
        self.while_stopped(async |session| {
            let mut old = session.breakpoints.groups.remove(&group).unwrap_or_default();
            let mut take = |spec: Spec| match old.iter().position(|entry| entry.spec == spec) {
                Some(index) => old.swap_remove(index),
                None => {
                    session.breakpoints.last_id += 1;
                    Entry { id: session.breakpoints.last_id, spec, number: None, placed: Placed::default() }
                }
            };
            let mut entries: Vec<_> = specs.into_iter().map(&mut take).collect();
            for entry in old {
                // The user may have deleted it in the console.
                _ = session.withdraw(entry).await;
            }
            for entry in entries.iter_mut().filter(|entry| entry.number.is_none()) {
                session.install(entry).await;
            }
            let described: Value = entries.iter().map(|entry| session.describe(entry)).collect();
            session.breakpoints.groups.insert(group, entries);
            Ok(json!({"breakpoints": described}))
        })
        .await
    }

    /// Gives a new debugger all that the IDE has asked for, but for watches, whose memory is gone.
    pub(super) async fn install_all_breakpoints(&mut self) -> Result<()> {
        let mut groups = std::mem::take(&mut self.breakpoints.groups);
        for watch in groups.remove(&Group::Data).unwrap_or_default() {
            self.client.event(
                "breakpoint",
                json!({"reason": "removed", "breakpoint": {"id": watch.id, "verified": false}}),
            );
        }
        let no_debug = self.debuggee()?.configuration.no_debug;
        let mut unwanted: Vec<_> = FILTERS.iter().filter(|filter| filter.preset.is_some()).collect();
        for entry in groups.values_mut().flatten() {
            match unwanted.iter().position(|filter| filter.spec(None) == entry.spec && !no_debug) {
                Some(index) => (entry.number, entry.placed.verified) = (unwanted.remove(index).preset, true),
                None => {
                    self.install(entry).await;
                    self.tell_of_change(entry);
                }
            }
        }
        self.breakpoints.groups = groups;
        for number in unwanted.iter().filter_map(|filter| filter.preset) {
            _ = self.debugger()?.inspect(None, DeleteBreakpoint(number as u32)).await;
        }
        Ok(())
    }

    async fn install(&self, entry: &mut Entry) {
        let attempt = async {
            let debugger = self.debugger()?;
            self.debuggee
                .as_ref()
                .filter(|debuggee| !debuggee.configuration.no_debug)
                .context("this run has no debugging")?;
            let verified =
                |number: u32| (Some(number.into()), Placed { verified: true, ..Placed::default() });
            match &entry.spec {
                Spec::Native(spec) => {
                    let placed = debugger.call(None, AddNativeBreakpoint { number: entry.id, spec }).await?;
                    Ok((Some(entry.id), placed))
                }
                Spec::Filter(request) => {
                    Ok(verified(debugger.inspect(None, request.clone()).await?.breakpoint.number))
                }
                Spec::Watch(element) => {
                    Ok(verified(debugger.inspect(None, WatchElement(element.clone())).await?.number))
                }
                Spec::Refused(why) => Err(anyhow::Error::msg(why.clone())),
            }
        };
        let failed =
            |why: anyhow::Error| (None, Placed { message: Some(why.to_string()), ..Placed::default() });
        (entry.number, entry.placed) = attempt.await.unwrap_or_else(failed);
    }

    async fn withdraw(&self, entry: Entry) -> Result<()> {
        let number = entry.number.context("it was never placed")?;
        match entry.spec {
            Spec::Native(_) => self.debugger()?.call(None, RemoveNativeBreakpoint { number }).await,
            _ => self.debugger()?.inspect(None, DeleteBreakpoint(number as u32)).await.map(drop),
        }
    }

    /// Tells the IDE of the breakpoints whose code has been loaded or unloaded.
    pub(super) fn update_breakpoints(&mut self, now: &BTreeMap<u64, Placed>) {
        let mut groups = std::mem::take(&mut self.breakpoints.groups);
        for entry in groups.values_mut().flatten() {
            if let Some(placed) = now.get(&entry.id).filter(|placed| **placed != entry.placed) {
                entry.placed = placed.clone();
                self.tell_of_change(entry);
            }
        }
        self.breakpoints.groups = groups;
    }

    fn tell_of_change(&self, entry: &Entry) {
        self.client.event("breakpoint", json!({"reason": "changed", "breakpoint": self.describe(entry)}));
    }

    fn describe(&self, Entry { id, spec, number, placed }: &Entry) -> Value {
        let asked = match spec {
            Spec::Native(NativeSpec { site: Site::Line { line, .. }, .. }) => Some(*line),
            _ => None,
        };
        let line = placed.line.or(asked).map(|line| line.saturating_sub(self.capabilities.line_shift()));
        let reason = (!placed.verified).then_some(if number.is_some() { "pending" } else { "failed" });
        let is_in_script = matches!(spec, Spec::Native(NativeSpec { site: Site::Line { path, .. }, .. })
            if crate::python::is_script(path));
        let message = if is_in_script && reason == Some("pending") {
            Some(IN_SCRIPT)
        } else {
            placed.message.as_deref()
        };
        json!({"id": id, "verified": placed.verified, "line": line, "message": message, "reason": reason})
    }
}
