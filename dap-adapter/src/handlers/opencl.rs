//! The data of the `cl` commands as rows of the tree: objects, their elements, and the work-item.

use std::ops::Range;

use anyhow::{Context, Result};
use clgdb_model::text::joined;
use serde_json::Value;

use super::variables::{Lvalue, Node, Row, Sequence, Variable};
use crate::debugger::Place;
use crate::session::Session;

/// The lists of `cl info` that the scope of OpenCL objects shows.
const LISTS: [&str; 8] =
    ["buffers", "images", "kernels", "programs", "events", "samplers", "contexts", "devices"];

pub struct Memory {
    /// Such as `buffer#1 (32 x float)`.
    pub title: String,
    pub node: Node,
}

impl Session {
    /// A memory object opens to its elements, and any other to its facts.
    pub(super) async fn object_node(&self, object: &str) -> Node {
        self.memory(None, object).await.map_or_else(|| Node::Object(object.into()), |memory| memory.node)
    }

    async fn memory(&self, place: Option<Place>, object: &str) -> Option<Memory> {
        let empty: Value = self.debugger().ok()?.cl(place, &format!("read {object} 0..0")).await.ok()?;
        let count = empty["count"].as_u64()?;
        let extent = format!("{count} x {}", text(&empty["type"]));
        let title = match text(&empty["object"]) {
            name if name == object => extent,
            name => format!("{name} ({extent})"),
        };
        Some(Memory { title, node: Node::Elements(Sequence::Memory(object.into()), 0..count) })
    }

    /// A kernel's pointer opens to the elements up to its buffer's end.
    pub(super) async fn kernel_memory(
        &mut self,
        place: Option<Place>,
        variable: &Variable,
    ) -> Option<Memory> {
        let expression = variable.expression.as_ref().filter(|_| variable.points_to.is_some())?;
        let place = Some(place?).filter(|_| variable.points_to != Some(0));
        self.is_work_item(place?.thread).await.then_some(())?;
        self.memory(place, &format!("({expression})")).await
    }

    pub(super) async fn element_rows(
        &self,
        place: Option<Place>,
        object: &str,
        range: Range<u64>,
    ) -> Result<Vec<Row>> {
        let read: Value =
            self.debugger()?.cl(place, &format!("read {object} {}..{}", range.start, range.end)).await?;
        items(&read["notes"]).for_each(|note| self.client.say(text(note)));
        let row = |(index, value)| {
            let lvalue =
                Lvalue::Element { place, element: format!("{object}[{index}]"), path: String::new() };
            Row {
                type_name: Some(text(&read["type"])),
                ..data_row(format!("[{index}]"), value, Some(lvalue))
            }
        };
        Ok(range.zip(items(&read["values"])).map(row).collect())
    }

    /// The lanes or fields of an element, or the parts of some other data.
    pub(super) async fn part_rows(&self, data: Value, within: Option<Lvalue>) -> Result<Vec<Row>> {
        let Some(Lvalue::Element { place, element, path }) = within else {
            return Ok(parts(&data).into_iter().map(|(name, part)| data_row(name, part, None)).collect());
        };
        // The user may have changed it since it was listed.
        let data = self.read_element(place, &element, &path).await?;
        let row = |(name, part): (String, &Value)| {
            let path = format!("{path}{}{name}", if name.starts_with('[') { "" } else { "." });
            data_row(name, part, Some(Lvalue::Element { place, element: element.clone(), path }))
        };
        Ok(parts(&data).into_iter().map(row).collect())
    }

    async fn read_element(&self, place: Option<Place>, element: &str, path: &str) -> Result<Value> {
        let (object, index) =
            element.trim_end_matches(']').rsplit_once('[').context("an element has an index")?;
        let line = format!("read {object} {index}..{}", index.parse::<u64>()? + 1);
        let mut read: Value = self.debugger()?.cl(place, &line).await?;
        let steps = path.replace(['.', '['], "/").replace(']', "");
        Ok(read.pointer_mut(&format!("/values/0{steps}")).context("the element has no such part")?.take())
    }

    pub(super) async fn write_element(
        &self,
        place: Option<Place>,
        element: String,
        path: String,
        value: &str,
    ) -> Result<Row> {
        self.debugger()?.cl::<Value>(place, &format!("write {element}{path} {value}")).await?;
        let now = self.read_element(place, &element, &path).await?;
        Ok(data_row(String::new(), &now, Some(Lvalue::Element { place, element, path })))
    }

    pub(super) async fn list_rows(&self) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for list in LISTS {
            let total = match self.debugger()?.cl::<Value>(None, &format!("info {list} 0..0")).await {
                Ok(empty) => empty["total"].as_u64().unwrap_or(0),
                Err(why) => {
                    return Ok(vec![Row {
                        name: "unknown".into(),
                        value: why.to_string(),
                        ..Row::default()
                    }]);
                }
            };
            let node = Some(Node::Elements(Sequence::List(list), 0..total));
            rows.extend((total > 0).then(|| Row {
                name: list.into(),
                value: total.to_string(),
                node,
                ..Row::default()
            }));
        }
        if let Ok(queues) = self.debugger()?.cl::<Value>(None, "info queues").await {
            let count = items(&queues["queues"]).count();
            let row = Row { value: count.to_string(), ..data_row("queues".into(), &queues["queues"], None) };
            rows.extend((count > 0).then_some(row));
        }
        Ok(rows)
    }

    pub(super) async fn object_rows(&self, list: &str, range: Range<u64>) -> Result<Vec<Row>> {
        let page: Value =
            self.debugger()?.cl(None, &format!("info {list} {}..{}", range.start, range.end)).await?;
        let row = |object: &Value| {
            let (name, value) = (text(&object["id"]), text(&object["summary"]));
            Row { node: Some(Node::Object(name.clone())), name, value, ..Row::default() }
        };
        Ok(items(&page["objects"]).map(row).collect())
    }

    pub(super) async fn fact_rows(&self, object: &str) -> Result<Vec<Row>> {
        let facts: Value = self.debugger()?.cl(None, &format!("info {object}")).await?;
        let contents = self.memory(None, object).await;
        let elements = contents.map(|Memory { title, node }| Row {
            name: "elements".into(),
            value: title,
            node: Some(node),
            ..Row::default()
        });
        let is_said = |name: &str| ["id", "kind", "summary"].contains(&name);
        let rows =
            parts(&facts).into_iter().filter(|(name, _)| !is_said(name)).map(|(name, fact)| {
                match fact.as_u64() {
                    Some(address) if name == "handle" => {
                        Row { name, value: format!("{address:#x}"), ..Row::default() }
                    }
                    _ => data_row(name, fact, None),
                }
            });
        Ok(elements.into_iter().chain(rows).collect())
    }

    pub(super) async fn work_item_rows(&self, place: Option<Place>) -> Result<Vec<Row>> {
        let item: Value = self.debugger()?.cl(place, "item").await?;
        let is_shown =
            |name: &str| !["thread", "function", "location", "local_memory", "note"].contains(&name);
        let rows = parts(&item).into_iter().filter(|(name, _)| is_shown(name));
        Ok(rows.map(|(name, fact)| Row { name, value: text(fact), ..Row::default() }).collect())
    }

    /// Its variables are the kernel's own, so in a helper function they are looked for further out.
    pub(super) async fn local_memory_rows(&mut self, place: Option<Place>) -> Result<Vec<Row>> {
        let item: Value = self.debugger()?.cl(place, "item").await?;
        let place =
            self.frame_of_function(place.context("there is no work-item")?, &text(&item["kernel"])).await?;
        let mut rows = Vec::new();
        for name in items(&item["local_memory"]).map(text) {
            rows.push(match self.evaluated(&name, Some(place), false).await {
                Ok(variable) => self.native_row(Some(place), variable).await,
                Err(why) => Row { name, value: format!("<{why}>"), ..Row::default() },
            });
        }
        Ok(rows)
    }
}

/// Such as `work-item 5,2 (at barrier)`.
pub fn work_item_name(item: &Value) -> String {
    let axes = item["dimensions"].as_u64().unwrap_or(3) as usize;
    let id = joined(items(&item["global_id"]).take(axes), ",");
    match item["state"].as_str() {
        Some("running") | None => format!("work-item {id}"),
        Some(state) => format!("work-item {id} ({})", state.replace('-', " ")),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn parts(data: &Value) -> Vec<(String, &Value)> {
    let fields = data.as_object().into_iter().flatten().map(|(name, part)| (name.clone(), part));
    let elements = items(data).enumerate().map(|(index, part)| (format!("[{index}]"), part));
    fields.chain(elements).filter(|(_, part)| !part.is_null()).collect()
}

pub fn data_row(name: String, data: &Value, lvalue: Option<Lvalue>) -> Row {
    let node = (!parts(data).is_empty()).then(|| Node::Data(data.clone(), lvalue.clone()));
    Row { name, value: text(data), node, lvalue, ..Row::default() }
}

/// On one line.
fn text(data: &Value) -> String {
    const MOST_PARTS: usize = 16;
    let shown = |show: &dyn Fn(&(String, &Value)) -> String| {
        let parts = parts(data);
        joined(parts.iter().take(MOST_PARTS).map(show), ", ")
            + if parts.len() > MOST_PARTS { ", ..." } else { "" }
    };
    match data {
        Value::String(string) => string.clone(),
        Value::Array(_) => format!("({})", shown(&|(_, part)| text(part))),
        Value::Object(_) if data["file"].is_string() && data["line"].is_u64() => {
            let file = text(&data["file"]);
            format!("{}:{}", file.rsplit('/').next().unwrap_or_default(), data["line"])
        }
        Value::Object(_) => format!("{{{}}}", shown(&|(name, part)| format!("{name} = {}", text(part)))),
        // As the debuggers show a whole float.
        other => other.to_string().trim_end_matches(".0").into(),
    }
}
