//! The frames and variables that the IDE has been given handles for, during one stop.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result};
use clgdb_protocol::request::{Category, Element};
use serde_json::{Value, json};

use crate::debugger::ThreadFrame;
use crate::debugger::operations::Variable;
use crate::handles::Handles;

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
    /// Part of a reply, shown field by field, and where it lies if it is part of an element.
    Data(Value, Option<Lvalue>),
    /// The same for a vector, whose parts have names.
    Lanes(Value, Option<Lvalue>),
}

/// Something whose children are fetched a page at a time.
#[derive(Clone)]
pub enum Sequence {
    Native(usize),
    /// An OBJECT of `cl read`.
    Memory(String),
    Objects(Category),
}

/// What a row stands for, when the user changes or watches it.
#[derive(Clone)]
pub enum Lvalue {
    /// `extent` is an address and a size.
    Native { frame: Option<ThreadFrame>, reference: usize, extent: Option<(u64, u64)> },
    /// `path` names a lane or a field, such as `.x`. It is empty for the whole element.
    Element { frame: Option<ThreadFrame>, element: Element, path: String },
}

impl Lvalue {
    pub fn native(frame: Option<ThreadFrame>, variable: &Variable) -> Lvalue {
        let extent = variable.address.map(|address| (address, variable.size));
        Lvalue::Native { frame, reference: variable.reference, extent }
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
    pub frame: Option<ThreadFrame>,
}

#[derive(Default)]
pub struct Tree {
    pub frames: Handles<ThreadFrame>,
    pub nodes: Handles<(Option<ThreadFrame>, Node)>,
    /// By the parent's handle and the row's name.
    lvalues: HashMap<(usize, String), Lvalue>,
}

impl Tree {
    pub fn add(&mut self, frame: Option<ThreadFrame>, node: Node) -> usize {
        self.nodes.add((frame, node))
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
    pub fn describe(&mut self, frame: Option<ThreadFrame>, row: &Row, value_field: &str) -> Value {
        let length = match &row.node {
            Some(Node::Elements(_, range)) if range.start == 0 => Some(range.end.min(i32::MAX as u64)),
            _ => None,
        };
        json!({
            value_field: row.value,
            "type": row.type_name,
            "variablesReference": row.node.clone().map_or(0, |node| self.add(row.frame.or(frame), node)),
            "indexedVariables": length,
            "memoryReference": row.address.map(|address| format!("{address:#x}")),
        })
    }

    pub fn describe_child(&mut self, parent: usize, frame: Option<ThreadFrame>, row: Row) -> Value {
        let mut described = self.describe(frame, &row, "value");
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
