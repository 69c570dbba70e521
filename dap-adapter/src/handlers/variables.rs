//! The tree of variables: its handles, its paging, and the program's own values.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::debugger::Place;
use crate::handles::Handles;
use crate::session::Session;

/// An IDE that asks for more elements than this without paging gets ranges to open instead.
const MOST_UNPAGED: u64 = 1000;
const MOST_AT_ONCE: u64 = 100_000;

/// Something that has children.
#[derive(Clone)]
pub enum Node {
    /// One of the agent's scopes.
    Scope(&'static str),
    /// The members of one of the agent's variables.
    Members(usize),
    Elements(Sequence, Range<u64>),
    WorkItem,
    LocalMemory,
    /// The kinds of OpenCL object.
    Lists,
    /// The facts of an OpenCL object.
    Object(String),
    /// Part of a `cl` command's data, and where it lies if it is part of an element.
    Data(Value, Option<Lvalue>),
}

/// Something whose children are fetched a page at a time.
#[derive(Clone)]
pub enum Sequence {
    Native(usize),
    /// An OBJECT of `cl read`.
    Memory(String),
    /// A list of `cl info`.
    List(&'static str),
}

/// What a row stands for, when the user changes or watches it.
#[derive(Clone)]
pub enum Lvalue {
    /// `extent` is an address and a size.
    Native { place: Option<Place>, reference: usize, extent: Option<(u64, u64)> },
    /// As `cl write` takes it: `buffer#1[5]`, and a path such as `.x`.
    Element { place: Option<Place>, element: String, path: String },
}

/// A variable as the agent describes it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub name: String,
    pub expression: Option<String>,
    pub reference: usize,
    value: String,
    #[serde(rename = "type")]
    type_name: Option<String>,
    address: Option<u64>,
    size: u64,
    pub points_to: Option<u64>,
    length: Option<u64>,
    has_members: bool,
    /// clgdb's name for the object whose handle this is.
    object: Option<String>,
}

impl Variable {
    pub fn lvalue(&self, place: Option<Place>) -> Lvalue {
        Lvalue::Native {
            place,
            reference: self.reference,
            extent: self.address.map(|address| (address, self.size)),
        }
    }
}

/// One line of the IDE's view.
#[derive(Default)]
pub struct Row {
    pub name: String,
    pub value: String,
    pub type_name: Option<String>,
    pub expression: Option<String>,
    pub address: Option<u64>,
    pub node: Option<Node>,
    pub lvalue: Option<Lvalue>,
    /// The frame of its children, where that is not its parent's.
    pub place: Option<Place>,
}

#[derive(Default)]
pub struct Tree {
    pub frames: Handles<Place>,
    nodes: Handles<(Option<Place>, Node)>,
    /// By the parent's handle and the row's name.
    lvalues: HashMap<(usize, String), Lvalue>,
}

impl Tree {
    pub fn add(&mut self, place: Option<Place>, node: Node) -> usize {
        self.nodes.add((place, node))
    }

    pub fn clear(&mut self) {
        self.frames.clear();
        self.nodes.clear();
        self.lvalues.clear();
    }

    pub fn lvalue(&self, parent: usize, name: &str) -> Result<Lvalue> {
        self.lvalues
            .get(&(parent, name.into()))
            .cloned()
            .with_context(|| format!("{name} is no variable of the program"))
    }

    /// The fields that `variables`, `evaluate` and `setVariable` share. The value goes in `value_field`.
    pub fn describe(&mut self, place: Option<Place>, row: &Row, value_field: &str) -> Value {
        let length = match &row.node {
            Some(Node::Elements(_, range)) if range.start == 0 => Some(range.end.min(i32::MAX as u64)),
            _ => None,
        };
        json!({
            value_field: row.value,
            "type": row.type_name,
            "variablesReference": row.node.clone().map_or(0, |node| self.add(row.place.or(place), node)),
            "indexedVariables": length,
            "memoryReference": row.address.map(|address| format!("{address:#x}")),
        })
    }

    fn describe_child(&mut self, parent: usize, place: Option<Place>, row: Row) -> Value {
        let mut described = self.describe(place, &row, "value");
        (described["name"], described["evaluateName"]) = (json!(row.name), json!(row.expression));
        if let Some(Node::Elements(Sequence::Memory(object), Range { start: 0, .. })) = &row.node {
            described["__vscodeVariableMenuContext"] = "clgdbMemory".into();
            described["clgdbObject"] = json!(object);
        }
        match row.lvalue {
            Some(lvalue) => _ = self.lvalues.insert((parent, row.name), lvalue),
            None => described["presentationHint"] = json!({"attributes": ["readOnly"]}),
        }
        described
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Variables {
    variables_reference: usize,
    filter: Option<String>,
    start: Option<u64>,
    count: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetVariable {
    variables_reference: usize,
    name: String,
    value: String,
}

impl Session {
    pub(super) async fn variables(&mut self, arguments: Variables) -> Result<Value> {
        let Variables { variables_reference: parent, filter, start, count } = arguments;
        self.debugger()?;
        let (place, node) = self.tree.nodes.get(parent)?;
        let (start, count) = (start.unwrap_or(0), count.filter(|count| *count > 0));
        let rows = match (node, filter.as_deref()) {
            (Node::Elements(..), Some("named")) => Vec::new(),
            (Node::Elements(sequence, all), _) => {
                let first = all.start.saturating_add(start).min(all.end);
                let wanted = first..first.saturating_add(count.unwrap_or(u64::MAX)).min(all.end);
                match wanted.end - wanted.start > if count.is_some() { MOST_AT_ONCE } else { MOST_UNPAGED } {
                    true => ranges(&sequence, wanted),
                    false => self.page(place, &sequence, wanted).await?,
                }
            }
            (_, Some("indexed")) => Vec::new(),
            (node, _) => {
                let rows = self.children(place, node).await?.into_iter();
                rows.skip(start as usize).take(count.map_or(usize::MAX, |count| count as usize)).collect()
            }
        };
        let described = rows.into_iter().map(|row| self.tree.describe_child(parent, place, row));
        Ok(json!({"variables": described.collect::<Value>()}))
    }

    async fn children(&mut self, place: Option<Place>, node: Node) -> Result<Vec<Row>> {
        match node {
            Node::Scope(name) => self.native_rows(place, "scope", json!({"name": name})).await,
            Node::Members(reference) => self.page(place, &Sequence::Native(reference), 0..MOST_AT_ONCE).await,
            Node::Elements(sequence, range) => self.page(place, &sequence, range).await,
            Node::WorkItem => self.work_item_rows(place).await,
            Node::LocalMemory => self.local_memory_rows(place).await,
            Node::Lists => self.list_rows().await,
            Node::Object(id) => self.fact_rows(&id).await,
            Node::Data(data, within) => self.part_rows(data, within).await,
        }
    }

    async fn page(
        &mut self,
        place: Option<Place>,
        sequence: &Sequence,
        range: Range<u64>,
    ) -> Result<Vec<Row>> {
        match sequence {
            Sequence::Native(reference) => {
                let arguments =
                    json!({"reference": reference, "start": range.start, "count": range.end - range.start});
                self.native_rows(place, "children", arguments).await
            }
            Sequence::Memory(object) => self.element_rows(place, object, range).await,
            Sequence::List(list) => self.object_rows(list, range).await,
        }
    }

    async fn native_rows(
        &mut self,
        place: Option<Place>,
        operation: &str,
        arguments: Value,
    ) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for variable in self.debugger()?.call::<Vec<Variable>>(operation, place, arguments).await? {
            rows.push(self.native_row(place, variable).await);
        }
        Ok(rows)
    }

    pub(super) async fn native_row(&mut self, place: Option<Place>, mut variable: Variable) -> Row {
        let of_opencl = match &variable.object {
            Some(object) => Some(self.object_node(object).await),
            None => self.kernel_memory(place, &variable).await.map(|memory| {
                // The address is that of the engine's copy, and tells the user nothing.
                variable.value = memory.title;
                memory.node
            }),
        };
        let node = of_opencl.or(match variable.length {
            Some(0) => None,
            Some(length) => Some(Node::Elements(Sequence::Native(variable.reference), 0..length)),
            None => variable.has_members.then_some(Node::Members(variable.reference)),
        });
        let lvalue = Some(variable.lvalue(place));
        let Variable { name, value, type_name, expression, address, points_to, .. } = variable;
        Row { name, value, type_name, expression, address: points_to.or(address), node, lvalue, place }
    }

    pub(super) async fn evaluated(
        &self,
        expression: &str,
        place: Option<Place>,
        may_call: bool,
    ) -> Result<Variable> {
        self.debugger()?
            .call("evaluate", place, json!({"expression": expression, "may_call": may_call}))
            .await
    }

    pub(super) async fn set_variable(&mut self, arguments: SetVariable) -> Result<Value> {
        let SetVariable { variables_reference: parent, name, value } = arguments;
        if value.trim().is_empty() {
            bail!("the value is missing");
        }
        let (place, row) = match self.tree.lvalue(parent, &name)? {
            Lvalue::Native { place, reference, .. } => {
                let arguments = json!({"reference": reference, "value": value});
                let variable = self.debugger()?.call("assign", place, arguments).await?;
                (place, self.native_row(place, variable).await)
            }
            Lvalue::Element { place, element, path } => {
                (place, self.write_element(place, element, path, &value).await?)
            }
        };
        self.invalidate_variables();
        Ok(self.tree.describe(place, &row, "value"))
    }

    pub(super) fn invalidate_variables(&mut self) {
        if self.abilities.supports_invalidated_event {
            self.after_response.push(("invalidated", json!({"areas": ["variables"]})));
        }
    }
}

fn ranges(sequence: &Sequence, all: Range<u64>) -> Vec<Row> {
    let step = MOST_UNPAGED.pow((all.end - all.start - 1).ilog(MOST_UNPAGED));
    let row = |first: u64| {
        let end = first.saturating_add(step).min(all.end);
        let node = Some(Node::Elements(sequence.clone(), first..end));
        Row { name: format!("[{first}..{}]", end - 1), node, ..Row::default() }
    };
    all.clone().step_by(step as usize).map(row).collect()
}
