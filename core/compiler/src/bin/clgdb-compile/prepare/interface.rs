//! Reads the kernels and the types that a unit declares.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::Space;
use clgdb_kernel_abi::symbols::KERNEL_BODY;
use clgdb_model::finding::is_library_header;
use clgdb_model::program::{
    Access, AddressSpace, KernelSignature, Parameter, ParameterKind, ProgramInterface,
};

use clgdb_model::types::Type;

use super::parameters;
use crate::debug_info::metadata::Metadata;
use crate::debug_info::places::Places;
use crate::debug_info::{DebugInfo, types, unknown};
use crate::llvm::{self, Module, Value};

pub fn read(
    module: Module,
    info: &DebugInfo,
    places: &Places,
    interface: &mut ProgramInterface,
) -> Result<(), Unsupported> {
    for function in module.definitions() {
        if function.is_kernel() && !function.name().starts_with(KERNEL_BODY) {
            let incomplete =
                || unknown(&format!("the parameters of {} are not all described", function.name()));
            interface.kernels.push(kernel(function, info, places).ok_or_else(incomplete)?);
        }
    }
    interface.has_program_variables |=
        module.globals().iter().any(|global| global.space() == Some(Space::Global));
    const NAMED: [&str; 5] = [
        "DW_TAG_typedef",
        "DW_TAG_class_type",
        "DW_TAG_structure_type",
        "DW_TAG_union_type",
        "DW_TAG_enumeration_type",
    ];
    // SYCL's headers have thousands. Only SPIR-V has an empty map.
    let is_in_library =
        |node| places.map.spans.is_empty() && places.of(node).is_some_and(|at| is_library_header(&at.file));
    for node in places.metadata.all() {
        let is_named =
            node.field("tag").is_some_and(|tag| NAMED.contains(&tag)) && node.field("name").is_some();
        if is_named && node.field("line").is_some() && !places.is_predefined(node) && !is_in_library(node) {
            interface
                .types
                .insert(types::name(places.metadata, Some(node)), types::of_node(places.metadata, node));
        }
    }
    Ok(())
}

fn kernel(function: Value, info: &DebugInfo, places: &Places) -> Option<KernelSignature> {
    let metadata = places.metadata;
    let subprogram = info.attached_to(function).map(|id| &metadata[id]);
    let count = function.parameters().len();
    // An optimiser may have removed parameters, and left the debug information as it was.
    let debug_types =
        subprogram.map(|node| types::signature(metadata, node)).filter(|all| all.len() == count + 1);
    let [mut names, accesses, written, bases, qualifiers] =
        ["name", "access_qual", "type", "base_type", "type_qual"]
            .map(|kind| function.strings(&format!("kernel_arg_{kind}")));
    if names.iter().all(String::is_empty) {
        names =
            parameters::names(metadata, info.attached_to(function).filter(|_| debug_types.is_some()), count);
    }
    let spaces = function.numbers("kernel_arg_addr_space");
    let parameter = |at: usize| {
        let described = Described {
            name: names.get(at)?,
            space: Space::from_repr(spaces[at] as u32)?,
            access: accesses.get(at)?,
            written: written.get(at)?,
            base: bases.get(at)?,
            qualifiers: qualifiers.get(at)?,
            layout: function.parameter_copy(at as u32).unwrap_or(function.parameters().get(at)?.ty()),
        };
        Some(described.parameter(metadata, debug_types.as_ref().map(|all| all[at + 1])))
    };
    Some(KernelSignature {
        name: function.name(),
        parameters: (0..spaces.len()).map(parameter).collect::<Option<_>>()?,
        location: subprogram.and_then(|node| places.of(node)),
        required_group_size: function.numbers("reqd_work_group_size").try_into().ok(),
    })
}

/// One parameter, as clang's `kernel_arg_*` metadata has it.
struct Described<'a> {
    name: &'a str,
    space: Space,
    access: &'a str,
    written: &'a str,
    base: &'a str,
    qualifiers: &'a str,
    layout: llvm::Type,
}

impl Described<'_> {
    fn parameter(&self, metadata: &Metadata, debug_type: Option<&str>) -> Parameter {
        let kind = self.kind(metadata, debug_type);
        let type_name = match &kind {
            ParameterKind::Pointer { space, is_const, element, .. } if self.written.ends_with('*') => {
                let qualifier = if *is_const && *space != AddressSpace::Constant { " const" } else { "" };
                // SPIR-V that was made from opaque pointers has bytes behind each of them.
                let is_bytes = self.written == "char*" && *element != Type::Void;
                let target = if is_bytes {
                    element.to_string()
                } else {
                    self.written[..self.written.len() - 1].into()
                };
                format!("{space}{qualifier} {target} *")
            }
            _ => self.written.to_owned(),
        };
        Parameter { name: self.name.to_owned(), type_name, kind }
    }

    fn kind(&self, metadata: &Metadata, debug_type: Option<&str>) -> ParameterKind {
        let pointer = |space| ParameterKind::Pointer {
            space,
            element: debug_type
                .map_or_else(|| parameters::pointee(self.base), |it| types::pointee(metadata, Some(it))),
            is_const: self.qualifiers.contains("const"),
            is_restrict: self.qualifiers.contains("restrict"),
        };
        match (self.base, self.access, self.space) {
            _ if self.qualifiers.contains("pipe") => ParameterKind::Other,
            ("queue_t" | "clk_event_t", ..) => ParameterKind::Other,
            ("sampler_t", ..) => ParameterKind::Sampler,
            (_, "read_only", _) => ParameterKind::Image(Access::ReadOnly),
            (_, "write_only", _) => ParameterKind::Image(Access::WriteOnly),
            (_, "read_write", _) => ParameterKind::Image(Access::ReadWrite),
            (.., Space::Global) => pointer(AddressSpace::Global),
            (.., Space::Constant) => pointer(AddressSpace::Constant),
            (.., Space::Local) => pointer(AddressSpace::Local),
            _ => ParameterKind::Value(
                Some(types::read(metadata, debug_type))
                    .filter(|ty| debug_type.is_some() && ty.size() == self.layout.size())
                    .unwrap_or_else(|| parameters::from_layout(self.layout, self.written)),
            ),
        }
    }
}
