//! Breakpoints of every kind. The server keeps the IDE's wishes, so they outlive a restart.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::variables::Lvalue;
use crate::session::Session;

struct Filter {
    id: &'static str,
    label: &'static str,
    /// What follows `cl`, and what follows that when the user gives no condition.
    command: (&'static str, &'static str),
    condition: &'static str,
    /// The `cl` breakpoint that does this from the start.
    preset: Option<u64>,
}

const FILTERS: [Filter; 3] = [
    Filter {
        id: "cl-errors",
        label: "OpenCL errors",
        command: ("break error", ""),
        condition: "Errors or calls, such as CL_INVALID_* clBuildProgram",
        preset: Some(1),
    },
    Filter {
        id: "cl-findings",
        label: "OpenCL findings",
        command: ("break finding", ""),
        condition: "Kinds of finding, such as leak data-race",
        preset: Some(2),
    },
    Filter {
        id: "cl-launches",
        label: "Kernel launches",
        command: ("break kernel", "*"),
        condition: "A kernel, such as blur, or blur item 5,2 launch 3",
        preset: None,
    },
];

impl Filter {
    fn wish(&self, condition: Option<&str>) -> Wish {
        let condition = condition.map(str::trim).filter(|text| !text.is_empty());
        Wish::Command(format!("{} {}", self.command.0, condition.unwrap_or(self.command.1)))
    }
}

pub fn exception_filters() -> Value {
    let describe = |it: &Filter| {
        json!({
            "filter": it.id, "label": it.label, "default": it.preset.is_some(),
            "supportsCondition": true, "conditionDescription": it.condition,
        })
    };
    FILTERS.iter().map(describe).collect()
}

/// The breakpoints that one request replaces.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Source(PathBuf),
    Functions,
    Data,
    Filters,
}

#[derive(Clone, PartialEq)]
enum Wish {
    /// For the agent to make in the debugger.
    Native(Value),
    /// A `cl` command that makes one of clgdb's.
    Command(String),
    Refused(String),
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Placed {
    verified: bool,
    line: Option<u64>,
    message: Option<String>,
}

struct Entry {
    id: u64,
    wish: Wish,
    /// What the debugger knows it by, if it has it.
    number: Option<u64>,
    placed: Placed,
}

pub struct Breakpoints {
    groups: BTreeMap<Group, Vec<Entry>>,
    last_id: u64,
}

impl Default for Breakpoints {
    fn default() -> Breakpoints {
        let preset = |filter: &Filter| {
            Some(Entry {
                id: filter.preset?,
                wish: filter.wish(None),
                number: None,
                placed: Placed::default(),
            })
        };
        let presets = FILTERS.iter().filter_map(preset).collect();
        Breakpoints { groups: [(Group::Filters, presets)].into(), last_id: FILTERS.len() as u64 }
    }
}

impl Breakpoints {
    /// The ids of the debugger's breakpoints and of clgdb's that have these numbers.
    pub fn ids_of(&self, native: &[u64], of_commands: &[u64]) -> Vec<u64> {
        let is_hit = |entry: &&Entry| {
            let numbers = if matches!(entry.wish, Wish::Native(_)) { native } else { of_commands };
            entry.number.is_some_and(|number| numbers.contains(&number))
        };
        self.groups.values().flatten().filter(is_hit).map(|entry| entry.id).collect()
    }

    pub fn reason(&self, id: u64) -> Option<&'static str> {
        Some(match self.groups.iter().find(|(_, entries)| entries.iter().any(|entry| entry.id == id))?.0 {
            Group::Source(_) | Group::Filters => "breakpoint",
            Group::Functions => "function breakpoint",
            Group::Data => "data breakpoint",
        })
    }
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

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Conditions {
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
    access_type: Option<String>,
}

impl Conditions {
    fn at(&self, mut place: Value) -> Wish {
        for (name, value) in json!(self).as_object().into_iter().flatten() {
            place[name] = value.clone();
        }
        Wish::Native(place)
    }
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
    Element { element: String },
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

impl Session {
    pub(super) async fn set_breakpoints(&mut self, arguments: InSource) -> Result<Value> {
        let InSource { source: Source { path }, breakpoints, lines } = arguments;
        let plain =
            || lines.iter().map(|line| Line { line: *line, conditions: Conditions::default() }).collect();
        let shift = self.abilities.line_shift();
        let wish = |it: &Line| it.conditions.at(json!({"path": path, "line": it.line.saturating_add(shift)}));
        let wishes = breakpoints.unwrap_or_else(plain).iter().map(wish).collect();
        self.replace(Group::Source(path), wishes).await
    }

    pub(super) async fn set_function_breakpoints(&mut self, arguments: List<Function>) -> Result<Value> {
        let wish = |it: &Function| match it.name.trim() {
            "" => Wish::Refused("the function's name is missing".into()),
            name => it.conditions.at(json!({"name": name})),
        };
        self.replace(Group::Functions, arguments.breakpoints.iter().map(wish).collect()).await
    }

    pub(super) async fn set_exception_breakpoints(&mut self, arguments: Filters) -> Result<Value> {
        let plain = arguments.filters.iter().map(|id| (id, None));
        let chosen =
            plain.chain(arguments.filter_options.iter().map(|it| (&it.filter_id, it.condition.as_deref())));
        let wish = |(id, condition): (&String, _)| match FILTERS.iter().find(|filter| filter.id == id) {
            Some(filter) => filter.wish(condition),
            None => Wish::Refused(format!("there is no filter `{id}`")),
        };
        self.replace(Group::Filters, chosen.map(wish).collect()).await
    }

    pub(super) async fn set_data_breakpoints(&mut self, arguments: List<Data>) -> Result<Value> {
        let wish = |Data { data_id, conditions }: &Data| match serde_json::from_str(data_id) {
            Ok(Watched::Memory { address, size }) => conditions.at(json!({"address": address, "size": size})),
            Ok(_) if conditions.condition.is_some() || conditions.hit_condition.is_some() => {
                Wish::Refused("a watch on a buffer's element takes no condition".into())
            }
            Ok(Watched::Element { element }) => Wish::Command(format!("watch {element}")),
            Err(_) => Wish::Refused("this dataId did not come from dataBreakpointInfo".into()),
        };
        self.replace(Group::Data, arguments.breakpoints.iter().map(wish).collect()).await
    }

    pub(super) async fn data_breakpoint_info(&mut self, arguments: DataInfo) -> Result<Value> {
        let DataInfo { variables_reference, name, frame_id } = arguments;
        let found = match variables_reference.filter(|container| *container != 0) {
            Some(container) => self.tree.lvalue(container, &name),
            None => self.evaluated(&name, self.place_of(frame_id)?, false).await.map(|it| it.lvalue(None)),
        };
        let (watched, access, description) = match found {
            Ok(Lvalue::Native { extent: Some((address, size)), .. }) => {
                (Watched::Memory { address, size }, &["write", "read", "readWrite"][..], name)
            }
            Ok(Lvalue::Element { element, path, .. }) if path.is_empty() => {
                (Watched::Element { element: element.clone() }, &["write"][..], element)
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

    /// Those that stay keep their ids and their counts of hits.
    async fn replace(&mut self, group: Group, wishes: Vec<Wish>) -> Result<Value> {
        self.while_stopped(async |session| {
            let mut old = session.breakpoints.groups.remove(&group).unwrap_or_default();
            let mut take = |wish: Wish| match old.iter().position(|entry| entry.wish == wish) {
                Some(index) => old.swap_remove(index),
                None => {
                    session.breakpoints.last_id += 1;
                    Entry { id: session.breakpoints.last_id, wish, number: None, placed: Placed::default() }
                }
            };
            let mut entries: Vec<_> = wishes.into_iter().map(&mut take).collect();
            for entry in old {
                // The user may have deleted it in the console.
                _ = session.withdraw(entry).await;
            }
            for entry in entries.iter_mut().filter(|entry| entry.number.is_none()) {
                session.place(entry).await;
            }
            let described: Value = entries.iter().map(|entry| session.describe(entry)).collect();
            session.breakpoints.groups.insert(group, entries);
            Ok(json!({"breakpoints": described}))
        })
        .await
    }

    /// Gives a new debugger all that the IDE has asked for, but for watches, whose memory is gone.
    pub(super) async fn place_all_breakpoints(&mut self) -> Result<()> {
        let mut groups = std::mem::take(&mut self.breakpoints.groups);
        for watch in groups.remove(&Group::Data).unwrap_or_default() {
            self.client.event(
                "breakpoint",
                json!({"reason": "removed", "breakpoint": {"id": watch.id, "verified": false}}),
            );
        }
        let no_debug = self.target()?.configuration.no_debug;
        let mut unwanted: Vec<_> = FILTERS.iter().filter(|filter| filter.preset.is_some()).collect();
        for entry in groups.values_mut().flatten() {
            match unwanted.iter().position(|filter| filter.wish(None) == entry.wish && !no_debug) {
                Some(index) => (entry.number, entry.placed.verified) = (unwanted.remove(index).preset, true),
                None => {
                    self.place(entry).await;
                    self.tell_of_change(entry);
                }
            }
        }
        self.breakpoints.groups = groups;
        for number in unwanted.iter().filter_map(|filter| filter.preset) {
            _ = self.debugger()?.cl::<Value>(None, &format!("delete {number}")).await;
        }
        Ok(())
    }

    async fn place(&self, entry: &mut Entry) {
        let attempt = async {
            let debugger = self.debugger()?;
            self.target
                .as_ref()
                .filter(|target| !target.configuration.no_debug)
                .context("this run has no debugging")?;
            match &entry.wish {
                Wish::Native(wish) => {
                    let placed =
                        debugger.call("add_breakpoint", None, json!({"number": entry.id, "wish": wish}));
                    Ok((Some(entry.id), placed.await?))
                }
                Wish::Command(line) => {
                    let added: Value = debugger.cl(None, line).await?;
                    Ok((added["number"].as_u64(), Placed { verified: true, ..Placed::default() }))
                }
                Wish::Refused(why) => Err(anyhow::Error::msg(why.clone())),
            }
        };
        let failed =
            |why: anyhow::Error| (None, Placed { message: Some(why.to_string()), ..Placed::default() });
        (entry.number, entry.placed) = attempt.await.unwrap_or_else(failed);
    }

    async fn withdraw(&self, entry: Entry) -> Result<Value> {
        let number = entry.number.context("it was never placed")?;
        match entry.wish {
            Wish::Native(_) => {
                self.debugger()?.call("remove_breakpoint", None, json!({"number": number})).await
            }
            _ => self.debugger()?.cl(None, &format!("delete {number}")).await,
        }
    }

    /// Tells the IDE of those whose code has come or gone.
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

    fn describe(&self, Entry { id, wish, number, placed }: &Entry) -> Value {
        let asked = if let Wish::Native(wish) = wish { wish["line"].as_u64() } else { None };
        let line = placed.line.or(asked).map(|line| line.saturating_sub(self.abilities.line_shift()));
        let reason = (!placed.verified).then_some(if number.is_some() { "pending" } else { "failed" });
        json!({"id": id, "verified": placed.verified, "line": line, "message": placed.message, "reason": reason})
    }
}
