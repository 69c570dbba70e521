//! OpenCL's objects, their elements and the work-item, as rows of the tree of variables.

use std::ops::Range;

use anyhow::{Context, Result};
use clgdb_model::stepping::ItemState;
use clgdb_model::text::joined;
use clgdb_protocol::contents::Elements;
use clgdb_protocol::objects::{ObjectRow, QueueList};
use clgdb_protocol::request::{
    Category, DescribeObject, Element, FocusWorkItem, ListObjects, ListQueues, ReadElements, Selection,
    WriteElement,
};
use clgdb_protocol::work_items::{Focus, ItemThread};
use serde_json::{Value, json};

use super::outline::{data_row, parts, text, typed_row};
use crate::debugger::ThreadFrame;
use crate::debugger::operations::Variable;
use crate::session::Session;
use crate::session::tree::{Lvalue, Node, Row, Sequence};

/// The lists that the scope of OpenCL objects shows.
const CATEGORIES: [Category; 8] = [
    Category::Buffers,
    Category::Images,
    Category::Kernels,
    Category::Programs,
    Category::Events,
    Category::Samplers,
    Category::Contexts,
    Category::Devices,
];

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

    async fn read(&self, frame: Option<ThreadFrame>, object: &str, range: Range<u64>) -> Result<Elements> {
        let selection =
            Selection { object: object.into(), range: Some(range.into()), ..Selection::default() };
        self.debugger()?.inspect(frame, ReadElements { selection, rows: None }).await
    }

    async fn memory(&self, frame: Option<ThreadFrame>, object: &str) -> Option<Memory> {
        let Elements { object: name, type_name, count, .. } = self.read(frame, object, 0..0).await.ok()?;
        let extent = format!("{} x {type_name}", count?);
        let title = if name == object { extent } else { format!("{name} ({extent})") };
        Some(Memory { title, node: Node::Elements(Sequence::Memory(object.into()), 0..count?) })
    }

    /// A kernel's pointer opens to the elements up to its buffer's end.
    pub(super) async fn kernel_memory(
        &mut self,
        frame: Option<ThreadFrame>,
        variable: &Variable,
    ) -> Option<Memory> {
        let expression = variable.expression.as_ref().filter(|_| variable.points_to.is_some())?;
        let frame = Some(frame?).filter(|_| variable.points_to != Some(0));
        self.is_work_item(frame?.thread).await.then_some(())?;
        self.memory(frame, &format!("({expression})")).await
    }

    pub(super) async fn element_rows(
        &self,
        frame: Option<ThreadFrame>,
        object: &str,
        range: Range<u64>,
    ) -> Result<Vec<Row>> {
        let Elements { type_name, notes, values, .. } = self.read(frame, object, range.clone()).await?;
        notes.iter().for_each(|note| self.client.say(note));
        let row = |(index, value)| {
            let element = Element { object: object.into(), index };
            let lvalue = Lvalue::Element { frame, element, path: String::new() };
            typed_row(format!("[{index}]"), &json!(value), Some(lvalue), &type_name)
        };
        Ok(range.zip(values).map(row).collect())
    }

    /// The lanes or fields of an element, or the parts of some other data.
    pub(super) async fn part_rows(&self, data: Value, within: Option<Lvalue>) -> Result<Vec<Row>> {
        let Some(Lvalue::Element { frame, element, path }) = within else {
            return Ok(parts(&data).into_iter().map(|(name, part)| data_row(name, part, None)).collect());
        };
        // The user may have changed it since it was listed.
        let data = self.read_part(frame, &element, &path).await?;
        let row = |(name, part): (String, &Value)| {
            let path = format!("{path}{}{name}", if name.starts_with('[') { "" } else { "." });
            data_row(name, part, Some(Lvalue::Element { frame, element: element.clone(), path }))
        };
        Ok(parts(&data).into_iter().map(row).collect())
    }

    async fn read_part(&self, frame: Option<ThreadFrame>, element: &Element, path: &str) -> Result<Value> {
        let Elements { values, .. } =
            self.read(frame, &element.object, element.index..element.index + 1).await?;
        Ok(json!(values.first().and_then(|value| value.part(path)).context("the element has no such part")?))
    }

    pub(super) async fn write_element(
        &self,
        frame: Option<ThreadFrame>,
        element: Element,
        path: String,
        value: String,
    ) -> Result<Row> {
        self.debugger()?
            .inspect(frame, WriteElement { element: element.clone(), path: path.clone(), value })
            .await?;
        let now = self.read_part(frame, &element, &path).await?;
        Ok(data_row(String::new(), &now, Some(Lvalue::Element { frame, element, path })))
    }

    pub(super) async fn list_rows(&self) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for category in CATEGORIES {
            let total =
                match self.debugger()?.inspect(None, ListObjects { category, range: (0..0).into() }).await {
                    Ok(empty) => empty.total,
                    Err(why) => return Ok(vec![leaf("unknown", why)]),
                };
            let node = Some(Node::Elements(Sequence::Objects(category), 0..total));
            rows.extend((total > 0).then(|| Row { node, ..leaf(category, total) }));
        }
        if let Ok(QueueList { queues, .. }) = self.debugger()?.inspect(None, ListQueues).await {
            let row =
                Row { value: queues.len().to_string(), ..data_row("queues".into(), &json!(queues), None) };
            rows.extend((!queues.is_empty()).then_some(row));
        }
        Ok(rows)
    }

    pub(super) async fn object_rows(&self, category: Category, range: Range<u64>) -> Result<Vec<Row>> {
        let page = self.debugger()?.inspect(None, ListObjects { category, range: range.into() }).await?;
        let row = |ObjectRow { id, summary, parameter, .. }| Row {
            node: Some(Node::Object(id.to_string())),
            ..leaf(id, joined(parameter.into_iter().chain([summary]), ", "))
        };
        Ok(page.objects.into_iter().map(row).collect())
    }

    pub(super) async fn fact_rows(&self, object: &str) -> Result<Vec<Row>> {
        let facts = self.debugger()?.inspect(None, DescribeObject(object.into())).await?;
        let contents = self.memory(None, object).await;
        let elements =
            contents.map(|Memory { title, node }| Row { node: Some(node), ..leaf("elements", title) });
        let outline = json!(facts);
        let rows = parts(&outline).into_iter().filter_map(|(name, fact)| match &*name {
            // The object's own row shows these.
            "id" | "kind" | "summary" => None,
            "handle" => Some(leaf(name, format!("{:#x}", facts.handle))),
            _ => Some(data_row(name, fact, None)),
        });
        Ok(elements.into_iter().chain(rows).collect())
    }

    pub(super) async fn work_item_rows(&self, frame: Option<ThreadFrame>) -> Result<Vec<Row>> {
        let Focus { item, global_size, local_size, global_offset, .. } =
            self.debugger()?.inspect(frame, FocusWorkItem(None)).await?;
        let identity = json!(item.identity);
        let more = json!({
            "state": item.state, "global_size": global_size, "local_size": local_size, "global_offset": global_offset,
        });
        Ok([&identity, &more]
            .into_iter()
            .flat_map(parts)
            .map(|(name, fact)| leaf(name, text(fact)))
            .collect())
    }

    /// Local variables are the kernel's own, so in a helper function they are looked for in an outer frame.
    pub(super) async fn local_memory_rows(&mut self, frame: Option<ThreadFrame>) -> Result<Vec<Row>> {
        let Focus { item, local_memory, .. } = self.debugger()?.inspect(frame, FocusWorkItem(None)).await?;
        let frame =
            self.frame_of_function(frame.context("there is no work-item")?, &item.identity.kernel).await?;
        let mut rows = Vec::new();
        for name in local_memory {
            rows.push(match self.evaluated(&name, Some(frame), false).await {
                Ok(variable) => self.native_row(Some(frame), variable).await,
                Err(why) => leaf(name, format!("<{why}>")),
            });
        }
        Ok(rows)
    }
}

fn leaf(name: impl ToString, value: impl ToString) -> Row {
    Row { name: name.to_string(), value: value.to_string(), ..Row::default() }
}

/// Such as `work-item 5,2 (at barrier)`.
pub fn work_item_name(ItemThread(_, id, state): &ItemThread, dimensions: u32) -> String {
    let id = joined(id.iter().take(dimensions as usize), ",");
    match state {
        ItemState::Running => format!("work-item {id}"),
        ItemState::AtBarrier => format!("work-item {id} (at barrier)"),
        state => format!("work-item {id} ({state})"),
    }
}
