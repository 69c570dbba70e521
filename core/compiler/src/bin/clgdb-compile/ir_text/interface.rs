//! Reads the kernels and the types that a unit declares.

use clgdb_model::program::{
    Access, AddressSpace, KernelSignature, Parameter, ParameterKind, ProgramInterface,
};

use super::metadata::{Metadata, unquoted};
use super::places::Places;
use super::{attachment, types, variable_space};

pub fn read(text: &str, places: &Places, interface: &mut ProgramInterface) {
    for line in text.lines() {
        if line.starts_with("define ") && line.contains(" !kernel_arg_addr_space ") {
            interface.kernels.extend(kernel(line, places));
        }
        interface.has_program_variables |= line.starts_with('@') && variable_space(line) == Some("1");
    }
    const NAMED: [&str; 4] =
        ["DW_TAG_typedef", "DW_TAG_structure_type", "DW_TAG_union_type", "DW_TAG_enumeration_type"];
    for node in places.metadata.all() {
        let is_named =
            node.field("tag").is_some_and(|tag| NAMED.contains(&tag)) && node.field("name").is_some();
        if is_named && node.field("line").is_some() && !places.is_predefined(node) {
            interface
                .types
                .insert(types::name(places.metadata, Some(node)), types::of_node(places.metadata, node));
        }
    }
}

fn kernel(line: &str, places: &Places) -> Option<KernelSignature> {
    let metadata = places.metadata;
    let list = |kind: &str| -> Vec<String> {
        let node = attachment(line, kind).and_then(|id| metadata.node(id));
        node.iter()
            .flat_map(|node| &node.items)
            .map(|item| unquoted(item.trim_start_matches("i32 ")))
            .collect()
    };
    let subprogram = attachment(line, "dbg").and_then(|id| metadata.node(id));
    let signature = metadata.follow(subprogram.and_then(|node| node.field("type")));
    let debug_types = metadata.follow(signature.and_then(|node| node.field("types")));
    let [names, spaces, accesses, written, bases, qualifiers] =
        ["name", "addr_space", "access_qual", "type", "base_type", "type_qual"]
            .map(|kind| list(&format!("kernel_arg_{kind}")));
    let parameter = |at: usize| {
        let described = Described {
            name: names.get(at)?,
            space: spaces.get(at)?,
            access: accesses.get(at)?,
            written: written.get(at)?,
            base: bases.get(at)?,
            qualifiers: qualifiers.get(at)?,
        };
        Some(described.parameter(metadata, debug_types.and_then(|list| list.items.get(at + 1).copied())))
    };
    let sizes: Vec<u64> = list("reqd_work_group_size").iter().filter_map(|size| size.parse().ok()).collect();
    Some(KernelSignature {
        name: unquoted(line.split_once('@')?.1.split_once('(')?.0),
        parameters: (0..spaces.len()).map(parameter).collect::<Option<_>>()?,
        location: subprogram.and_then(|node| places.of(node)),
        required_group_size: sizes.try_into().ok(),
    })
}

/// One parameter, as clang's `kernel_arg_*` metadata has it.
struct Described<'a> {
    name: &'a str,
    space: &'a str,
    access: &'a str,
    written: &'a str,
    base: &'a str,
    qualifiers: &'a str,
}

impl Described<'_> {
    fn parameter(&self, metadata: &Metadata, debug_type: Option<&str>) -> Parameter {
        let kind = self.kind(metadata, debug_type);
        let type_name = match &kind {
            ParameterKind::Pointer { space, is_const, .. } if self.written.ends_with('*') => {
                let qualifier = if *is_const && *space != AddressSpace::Constant { " const" } else { "" };
                format!("{space}{qualifier} {} *", &self.written[..self.written.len() - 1])
            }
            _ => self.written.to_owned(),
        };
        Parameter { name: self.name.to_owned(), type_name, kind }
    }

    fn kind(&self, metadata: &Metadata, debug_type: Option<&str>) -> ParameterKind {
        let pointer = |space| ParameterKind::Pointer {
            space,
            element: types::pointee(metadata, debug_type),
            is_const: self.qualifiers.contains("const"),
        };
        match (self.base, self.access, self.space) {
            _ if self.qualifiers.contains("pipe") => ParameterKind::Other,
            ("queue_t" | "clk_event_t", ..) => ParameterKind::Other,
            ("sampler_t", ..) => ParameterKind::Sampler,
            (_, "read_only", _) => ParameterKind::Image(Access::ReadOnly),
            (_, "write_only", _) => ParameterKind::Image(Access::WriteOnly),
            (_, "read_write", _) => ParameterKind::Image(Access::ReadWrite),
            (.., "1") => pointer(AddressSpace::Global),
            (.., "2") => pointer(AddressSpace::Constant),
            (.., "3") => pointer(AddressSpace::Local),
            _ => ParameterKind::Value(types::read(metadata, debug_type)),
        }
    }
}
