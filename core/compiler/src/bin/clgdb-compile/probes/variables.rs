//! The variables that a probe can show.

use clgdb_kernel_abi::manifest::{self, Space};
use clgdb_kernel_abi::probe_table::Variable;
use clgdb_kernel_abi::symbols::variable_symbol;
use clgdb_model::types::Type;

use crate::debug_info::metadata::{Metadata, Node, NodeId, reference};
use crate::debug_info::{DebugInfo, Declare, types};
use crate::llvm::{self, Module, Op, Shape, Value};

pub struct Declared {
    pub variable: Variable,
    pub address: Value,
    pub scope: NodeId,
    pub line: u32,
    pub is_parameter: bool,
}

/// The local and constant variables that a function declares, which are globals in the IR.
pub fn statics_of(
    function: Value,
    module: Module,
    info: &DebugInfo,
    shared: &[manifest::Variable],
) -> Vec<Declared> {
    let own = |global: Value| {
        let node = info
            .variable_of(global)
            .filter(|it| it.field("scope").and_then(reference) == info.attached_to(function))?;
        let name = global.name();
        let object = (0..shared.len()).find(|index| name == variable_symbol(*index));
        let space = object.map_or(global.space()?, |index| shared[index].space);
        let declared = describe(&info.metadata, node, global, space, Space::Global)?;
        Some(Declared { variable: Variable { object, ..declared.variable }, ..declared })
    };
    module.globals().into_iter().filter_map(own).collect()
}

/// The private variables that are declared just before an instruction.
pub fn declared_at(instruction: Value, info: &DebugInfo) -> Vec<Declared> {
    let private = |Declare { slot, variable }: &Declare| {
        let target = (slot.op() == Op::Alloca).then(|| target_space(slot.allocated_type())).flatten();
        describe(
            &info.metadata,
            &info.metadata[*variable],
            *slot,
            Space::Private,
            target.unwrap_or(Space::Private),
        )
    };
    info.declared_at(instruction).iter().filter_map(private).collect()
}

/// The address space that a pointer, or an array of pointers, points into.
fn target_space(ty: llvm::Type) -> Option<Space> {
    match ty.shape() {
        Shape::Array { element, .. } => target_space(element),
        _ => Space::from_repr(ty.space()?),
    }
}

/// The variable is in `space`, and if it is a pointer it points into `target`. One without a name is left out.
fn describe(
    metadata: &Metadata,
    node: &Node,
    address: Value,
    space: Space,
    target: Space,
) -> Option<Declared> {
    let ty = types::read(metadata, node.field("type"));
    let spelled = spell(metadata, metadata.follow(node.field("type")), target);
    let is_array = matches!(ty, Type::Array { .. });
    let type_name = spelled.map(|it| if is_array { format!("__{space} {it} *") } else { it });
    Some(Declared {
        variable: Variable {
            name: node.text("name")?,
            type_name,
            is_array,
            object: None,
            size: ty.size(),
            ty: Some(ty),
        },
        address,
        scope: reference(node.field("scope")?)?,
        line: node.number("line").unwrap_or(0) as u32,
        is_parameter: node.field("arg").is_some(),
    })
}

/// The type in OpenCL C, if it can be named outside its function.
fn spell(metadata: &Metadata, node: Option<&Node>, target: Space) -> Option<String> {
    let Some(node) = node else { return Some("void".into()) };
    let base = |target| spell(metadata, metadata.follow(node.field("baseType")), target);
    let is_global = || metadata.follow(node.field("scope")).is_none_or(|scope| scope.kind == "DIFile");
    let own_name = || node.text("name").filter(|name| is_global() && !name.starts_with("opencl_"));
    match (node.field("tag").unwrap_or_default(), types::of_node(metadata, node)) {
        (_, simple @ (Type::Scalar(_) | Type::Vector { .. })) => Some(simple.to_string()),
        ("DW_TAG_pointer_type", _) => Some(format!("__typeof__(__{target} {} *)", base(Space::Global)?)),
        ("DW_TAG_array_type", _) => {
            let lengths = metadata.list(node.field("elements")).map(|range| range.number("count"));
            let lengths: String = lengths.map(|count| format!("[{}]", count.unwrap_or(1))).collect();
            Some(format!("__typeof__({}{lengths})", base(target)?))
        }
        ("DW_TAG_structure_type", _) => Some(format!("struct {}", own_name()?)),
        ("DW_TAG_class_type" | "DW_TAG_reference_type" | "DW_TAG_rvalue_reference_type", _) => None,
        ("DW_TAG_union_type", _) => Some(format!("union {}", own_name()?)),
        ("DW_TAG_typedef", Type::Struct { .. }) => own_name().or_else(|| base(target)),
        _ => base(target),
    }
}
