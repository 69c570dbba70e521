//! Reads lines, scopes and variables from debug information.

use std::iter::successors;
use std::path::Path;

use clgdb_kernel_abi::manifest::{self, Space};
use clgdb_kernel_abi::probe_table::Variable;
use clgdb_model::finding::Location;
use clgdb_model::types::Type;
use rustc_hash::FxHashMap;

use super::body::Body;
use crate::ir_text::metadata::{Metadata, Node, reference};
use crate::ir_text::{declared, global_variable, types};

#[derive(Clone)]
pub struct Declared {
    pub variable: Variable,
    /// Its address, with the type: `ptr %sum`.
    pub operand: String,
    pub scope: u32,
    pub line: u32,
    pub is_parameter: bool,
}

pub struct Scopes<'a> {
    metadata: &'a Metadata<'a>,
    /// By function, the local and constant variables that it declares, which are globals in the IR.
    statics: FxHashMap<u32, Vec<Declared>>,
}

impl<'a> Scopes<'a> {
    pub fn new(metadata: &'a Metadata<'a>, text: &str, shared: &[manifest::Variable]) -> Scopes<'a> {
        let mut scopes = Scopes { metadata, statics: FxHashMap::default() };
        for line in text.lines() {
            if let Some(declared) = scopes.declared_globally(line, shared) {
                scopes.statics.entry(declared.scope).or_default().push(declared);
            }
        }
        scopes
    }

    /// A function's name, place and result.
    pub fn function(&self, subprogram: u32) -> Option<(String, Location, Option<Type>)> {
        let node = self.metadata.node(subprogram)?;
        let types = self.metadata.follow(self.metadata.follow(node.field("type"))?.field("types"));
        let result = types.map(|types| types::read(self.metadata, types.items.first().copied()));
        Some((node.text("name")?, self.place(node, node)?, result))
    }

    /// The place of a `DILocation`, unless it is line 0.
    pub fn location(&self, id: u32) -> Option<Location> {
        let node = self.metadata.node(id)?;
        self.place(node, self.metadata.follow(node.field("scope"))?)
    }

    fn place(&self, node: &Node, scope: &Node) -> Option<Location> {
        let file = self.metadata.follow(scope.field("file"))?;
        let file = Path::new(&file.text("directory")?).join(file.text("filename")?);
        Some(Location { file, line: node.number("line").filter(|line| *line != 0)? as u32, column: None })
    }

    pub fn encloses(&self, scope: u32, location: u32) -> bool {
        successors(Some(location), |id| reference(self.metadata.node(*id)?.field("scope")?))
            .any(|id| id == scope)
    }

    pub fn statics_of(&self, subprogram: u32) -> Vec<Declared> {
        self.statics.get(&subprogram).cloned().unwrap_or_default()
    }

    /// The variable that an instruction of `body` declares.
    pub fn declared(&self, instruction: &str, body: &Body) -> Option<Declared> {
        let (slot, variable) = declared(instruction)?;
        let definition = format!("  {slot} = alloca ");
        let content = body.blocks[0].instructions.iter().find_map(|it| it.text.strip_prefix(&definition));
        let content = content.and_then(|content| content.split(", align").next()).unwrap_or_default();
        self.variable(variable, format!("ptr {slot}"), Space::Private, space_in(content))
    }

    fn declared_globally(&self, line: &str, shared: &[manifest::Variable]) -> Option<Declared> {
        let variable = global_variable(line, self.metadata)?;
        let (symbol, rest) = line.split_once(" = ")?;
        let object =
            (0..shared.len()).find(|index| symbol[1..] == clgdb_kernel_abi::symbols::variable_symbol(*index));
        let space = object.map_or(space_in(rest), |index| shared[index].space);
        let operand = format!("ptr addrspace({}) {symbol}", space_in(rest) as u32);
        let declared = self.variable(variable, operand, space, Space::Global)?;
        Some(Declared { variable: Variable { object, ..declared.variable }, ..declared })
    }

    /// The variable is in `space`, and if it is a pointer it points into `target`.
    fn variable(&self, id: u32, operand: String, space: Space, target: Space) -> Option<Declared> {
        let node = self.metadata.node(id)?;
        let ty = types::read(self.metadata, node.field("type"));
        let spelled = self.spell(self.metadata.follow(node.field("type")), target);
        let is_array = matches!(ty, Type::Array { .. });
        let type_name = spelled.map(|it| if is_array { format!("{} {it} *", qualifier(space)) } else { it });
        let variable =
            Variable { name: node.text("name")?, type_name, is_array, object: None, size: ty.size() };
        let scope = reference(node.field("scope")?)?;
        let line = node.number("line").unwrap_or(0) as u32;
        Some(Declared { variable, operand, scope, line, is_parameter: node.field("arg").is_some() })
    }

    /// The type in OpenCL C, if it can be named outside its function.
    fn spell(&self, node: Option<&Node>, target: Space) -> Option<String> {
        let Some(node) = node else { return Some("void".into()) };
        let base = |target| self.spell(self.metadata.follow(node.field("baseType")), target);
        let is_global =
            || self.metadata.follow(node.field("scope")).is_none_or(|scope| scope.kind == "DIFile");
        let own_name = || node.text("name").filter(|name| is_global() && !name.starts_with("opencl_"));
        match (node.field("tag").unwrap_or_default(), types::of_node(self.metadata, node)) {
            (_, simple @ (Type::Scalar(_) | Type::Vector { .. })) => Some(simple.to_string()),
            ("DW_TAG_pointer_type", _) => {
                Some(format!("__typeof__({} {} *)", qualifier(target), base(Space::Global)?))
            }
            ("DW_TAG_array_type", _) => {
                let lengths = self.metadata.list(node.field("elements")).map(|range| range.number("count"));
                let lengths: String = lengths.map(|count| format!("[{}]", count.unwrap_or(1))).collect();
                Some(format!("__typeof__({}{lengths})", base(target)?))
            }
            ("DW_TAG_structure_type", _) => Some(format!("struct {}", own_name()?)),
            ("DW_TAG_union_type", _) => Some(format!("union {}", own_name()?)),
            ("DW_TAG_typedef", Type::Struct { .. }) => own_name().or_else(|| base(target)),
            _ => base(target),
        }
    }
}

/// The first address space that a piece of IR names.
fn space_in(text: &str) -> Space {
    let number = text.split_once("addrspace(").and_then(|(_, rest)| rest.split_once(')')?.0.parse().ok());
    number.and_then(Space::from_repr).unwrap_or(Space::Private)
}

fn qualifier(space: Space) -> String {
    format!("__{space}")
}
