//! The tree of variables: its paging, and the program's own values.

use std::ops::Range;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::outline::name_lanes;
use crate::debugger::ThreadFrame;
use crate::debugger::operations::{Assign, Evaluate, ListChildren, ListScope, Operation, Variable};
use crate::session::tree::{Lvalue, Node, Row, Sequence};
use crate::session::{Phase, Session};

/// An IDE that asks for more elements than this without paging gets ranges to open instead.
const MOST_UNPAGED: u64 = 1000;
const MOST_AT_ONCE: u64 = 100_000;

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
        if self.tree.nodes.has_expired(parent) || matches!(self.phase, Phase::Running(_)) {
            return Ok(json!({"variables": []}));
        }
        self.debugger()?;
        let (frame, node) = self.tree.nodes.get(parent)?;
        let (start, count) = (start.unwrap_or(0), count.filter(|count| *count > 0));
        let rows = match (node, filter.as_deref()) {
            (Node::Elements(..), Some("named")) => Vec::new(),
            (Node::Elements(sequence, all), _) => {
                let first = all.start.saturating_add(start).min(all.end);
                let wanted = first..first.saturating_add(count.unwrap_or(u64::MAX)).min(all.end);
                match wanted.end - wanted.start > if count.is_some() { MOST_AT_ONCE } else { MOST_UNPAGED } {
                    true => ranges(&sequence, wanted),
                    false => self.page(frame, &sequence, wanted).await?,
                }
            }
            (_, Some("indexed")) => Vec::new(),
            (node, _) => {
                let rows = self.children(frame, node).await?.into_iter();
                rows.skip(start as usize).take(count.map_or(usize::MAX, |count| count as usize)).collect()
            }
        };
        let described = rows.into_iter().map(|row| self.tree.describe_child(parent, frame, row));
        Ok(json!({"variables": described.collect::<Value>()}))
    }

    async fn children(&mut self, frame: Option<ThreadFrame>, node: Node) -> Result<Vec<Row>> {
        match node {
            Node::Scope(name) => self.native_rows(frame, ListScope { name }).await,
            Node::Members(reference) => self.page(frame, &Sequence::Native(reference), 0..MOST_AT_ONCE).await,
            Node::Elements(sequence, range) => self.page(frame, &sequence, range).await,
            Node::WorkItem => self.work_item_rows(frame).await,
            Node::LocalMemory => self.local_memory_rows(frame).await,
            Node::Lists => self.list_rows().await,
            Node::Object(id) => self.fact_rows(&id).await,
            Node::Data(data, within) => self.part_rows(data, within).await,
            Node::Lanes(data, within) => self.part_rows(data, within).await.map(name_lanes),
        }
    }

    async fn page(
        &mut self,
        frame: Option<ThreadFrame>,
        sequence: &Sequence,
        range: Range<u64>,
    ) -> Result<Vec<Row>> {
        match sequence {
            Sequence::Native(reference) => {
                let (start, count) = (range.start, range.end - range.start);
                self.native_rows(frame, ListChildren { reference: *reference, start, count }).await
            }
            Sequence::Memory(object) => self.element_rows(frame, object, range).await,
            Sequence::Objects(category) => self.object_rows(*category, range).await,
        }
    }

    async fn native_rows(
        &mut self,
        frame: Option<ThreadFrame>,
        operation: impl Operation<Reply = Vec<Variable>>,
    ) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for variable in self.debugger()?.call(frame, operation).await? {
            rows.push(self.native_row(frame, variable).await);
        }
        Ok(rows)
    }

    pub(super) async fn native_row(&mut self, frame: Option<ThreadFrame>, mut variable: Variable) -> Row {
        let of_opencl = match &variable.object {
            Some(object) => Some(self.object_node(object).await),
            None => self.kernel_memory(frame, &variable).await.map(|memory| {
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
        let lvalue = Some(Lvalue::native(frame, &variable));
        let Variable { name, value, type_name, expression, address, points_to, .. } = variable;
        Row { name, value, type_name, expression, address: points_to.or(address), node, lvalue, frame }
    }

    pub(super) async fn evaluated(
        &self,
        expression: &str,
        frame: Option<ThreadFrame>,
        may_call: bool,
    ) -> Result<Variable> {
        self.debugger()?.call(frame, Evaluate { expression, may_call }).await
    }

    pub(super) async fn set_variable(&mut self, arguments: SetVariable) -> Result<Value> {
        let SetVariable { variables_reference: parent, name, value } = arguments;
        if value.trim().is_empty() {
            bail!("the value is missing");
        }
        let (frame, row) = match self.tree.lvalue(parent, &name)? {
            Lvalue::Native { frame, reference, .. } => {
                let variable = self.debugger()?.call(frame, Assign { reference, value: &value }).await?;
                (frame, self.native_row(frame, variable).await)
            }
            Lvalue::Element { frame, element, path } => {
                (frame, self.write_element(frame, element, path, value).await?)
            }
        };
        self.invalidate_variables();
        Ok(self.tree.describe(frame, &row, "value"))
    }

    pub(super) fn invalidate_variables(&mut self) {
        if self.capabilities.supports_invalidated_event {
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
