//! The heads of functions, and the kernel's extra parameters.

use clgdb_kernel_abi::device::{Extra, Object};
use clgdb_kernel_abi::manifest::Space;
use clgdb_model::program::{Access, Parameter, ParameterKind};
use clgdb_model::quirks::Quirk;

use super::calls::copy_alignment;
use super::control::without_idle_jumps;
use super::pointers::Pointer;
use super::types::{byte_pointer, divisor, number, qualifier, unit};
use super::{Body, Writer, bad_values, deferred, races};
use crate::device::analysis::pointers::Origin;
use crate::llvm::{Attributes, Op, Value};

fn restrict(function: Value, index: u32) -> &'static str {
    if Attributes::of_parameter(function, index).has("noalias") { "restrict " } else { "" }
}

impl Writer<'_> {
    pub(super) fn function(&mut self, function: Value) -> String {
        self.body = Body::default();
        let (flow, is_kernel) = (self.flow(function), function == self.program.kernel);
        let head = if is_kernel { self.kernel_head() } else { self.function_head(function) };
        let mut stored = self.program.module.globals();
        stored.retain(|global| is_kernel && global.space() == Some(Space::Local));
        stored.extend(flow.instructions().filter(|instruction| instruction.op() == Op::Alloca));
        let mut lines: Vec<_> =
            stored.into_iter().map(|holder| format!("    {};", self.storage(holder))).collect();
        self.enter_objects(function);
        if is_kernel {
            self.clear_local_notes();
        }
        match (is_kernel, self.stops()) {
            (true, [_, ..]) => self.rounds(flow),
            (true, []) => {
                self.hoist_from_group(flow);
                self.region(flow, None);
            }
            (false, _) => self.region(flow, None),
        }
        lines.extend(declarations(&self.body.values));
        lines.extend(without_idle_jumps(std::mem::take(&mut self.body.lines)));
        format!("{head} {{\n{}\n}}\n", lines.join("\n"))
    }

    /// Local memory starts with any contents.
    fn clear_local_notes(&mut self) {
        let mut notes = self.local_flags();
        notes.extend(
            self.has_local_cells().then(|| ["clgdb_local_cells", "clgdb_stamp.z", "0"].map(String::from)),
        );
        for [start, count, value] in &notes {
            // With a strided loop over one element, PoCL 3.1 makes a kernel that crashes or hangs.
            let head = if self.has_quirk(Quirk::CutsAtBarriers) && self.is_for_cpu() {
                format!("if (CLGDB_LOCAL_INDEX == 0) for (uint at = 0; at < {count}; at++)")
            } else {
                self.line("#pragma unroll 1");
                format!("for (uint at = CLGDB_LOCAL_INDEX; at < {count}; at += CLGDB_GROUP_SIZE)")
            };
            self.line(format!("{head} {start}[at] = {value};"));
        }
        if !notes.is_empty() {
            self.line("barrier(CLK_LOCAL_MEM_FENCE);");
        }
    }

    fn function_head(&mut self, function: Value) -> String {
        let mut parameters = vec![format!("CLGDB_LOG_PARAMETERS{}", deferred::PARAMETER)];
        parameters.extend(self.searches().then(|| "private clgdb_table *clgdb_objects".into()));
        parameters.extend(self.races().map(|_| races::PARAMETER.into()));
        parameters.extend(self.notes_bad_values().then(|| bad_values::PARAMETER.into()));
        for (parameter, index) in function.parameters().into_iter().zip(0..) {
            let name = self.name(parameter);
            if let Some(ty) = self.handle_types.get(&parameter) {
                parameters.push(format!("{ty} {name}, uint {name}_word"));
            } else if parameter.space().is_some() && function.parameter_copy(index).is_none() {
                let mut types = Pointer::part_types(parameter);
                types[1] += restrict(function, index).trim_end();
                parameters.extend(
                    types.iter().zip(Pointer::named(&name).parts()).map(|(ty, name)| format!("{ty} {name}")),
                );
            } else {
                parameters.push(self.value_parameter(function, index));
            }
        }
        let wishes = [
            ("noinline", "__attribute__((noinline)) "),
            ("alwaysinline", "__attribute__((always_inline)) "),
            ("inlinehint", "CLGDB_INLINE "),
        ];
        let wish = wishes
            .iter()
            .find(|(name, _)| Attributes::of_function(function).has(name))
            .map_or("", |(_, text)| text);
        let (result, name) = (self.type_name(function.result_type()), self.name(function));
        format!("CLGDB_STATIC {wish}{result} {name}({})", parameters.join(", "))
    }

    fn value_parameter(&mut self, function: Value, index: u32) -> String {
        let parameter = function.parameters()[index as usize];
        let ty = match function.parameter_copy(index) {
            Some(copied) => self.block_type(copied.size(), copy_alignment(function, index)),
            None => self.type_name(parameter.ty()),
        };
        format!("{ty} {}", self.name(parameter))
    }

    fn kernel_head(&mut self) -> String {
        let signature = &self.translation.kernel;
        self.twin.extras = vec![Extra::Log, Extra::Launch];
        let mut parameters: Vec<_> = signature
            .parameters
            .iter()
            .zip(0..)
            .map(|(it, index)| self.kernel_parameter(it, index))
            .collect();
        self.line(deferred::DECLARATION);
        if self.twin.follows_pointers {
            self.twin.extras.push(Extra::Allocations);
        }
        if self.searches() {
            let allocations = if self.twin.follows_pointers { "clgdb_allocations" } else { "0" };
            self.line(format!("clgdb_table clgdb_own_table = {{{allocations}}};"));
            self.line("private clgdb_table *clgdb_objects = &clgdb_own_table;");
        }
        self.open_shadow();
        self.open_bad_values();
        self.open_trace();
        let own = self.program.kernel.parameters();
        for extra in self.twin.extras.clone() {
            parameters.push(match extra {
                Extra::Log => "global uint *restrict clgdb_log".into(),
                Extra::Launch => "uint clgdb_launch".into(),
                Extra::Extent { parameter } => format!("ulong2 {}_extent", self.name(own[parameter])),
                Extra::Sampler { parameter } | Extra::Image { parameter } => {
                    format!("uint {}", self.handle_word(own[parameter]))
                }
                Extra::Allocations => "global const ulong *clgdb_allocations".into(),
                Extra::Touches => "global uint *clgdb_touches".into(),
                Extra::Trace => "global uint *clgdb_trace".into(),
                Extra::Shadow => "global ulong *clgdb_cells".into(),
                Extra::LocalCells => "local ulong *clgdb_local_cells".into(),
                Extra::Stamp => "uint4 clgdb_stamp".into(),
                Extra::Cells { object } => format!("ulong2 clgdb_start{object}"),
                Extra::Map { parameter } => format!("global uint *{}_map", self.name(own[parameter])),
                Extra::MapStart { parameter } => format!("ulong {}_map_start", self.name(own[parameter])),
            });
        }
        format!(
            "kernel {}void {}(\n    {})",
            self.kernel_attributes(),
            signature.name,
            parameters.join(",\n    ")
        )
    }

    fn kernel_attributes(&self) -> String {
        let kernel = self.program.kernel;
        let sizes = ["reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"]
            .map(|name| (name, clgdb_model::text::joined(kernel.numbers(name), ", ")));
        let hinted = kernel.metadata_list("vec_type_hint").first().and_then(|value| number(value.ty()));
        let attributes = sizes.into_iter().chain(hinted.map(|ty| ("vec_type_hint", ty.to_string())));
        attributes
            .filter(|(_, values)| !values.is_empty())
            .map(|(name, values)| format!("__attribute__(({name}({values}))) "))
            .collect()
    }

    /// Also notes the extra parameter that goes with it, and writes the statements that unpack that.
    fn kernel_parameter(&mut self, parameter: &Parameter, index: u32) -> String {
        let (kernel, at) = (self.program.kernel, index as usize);
        let value = kernel.parameters()[at];
        let name = self.name(value);
        let handle_type = match &parameter.kind {
            ParameterKind::Value(_) => return self.value_parameter(kernel, index),
            ParameterKind::Other => return self.refuse("it takes a pipe or a device queue"),
            ParameterKind::Pointer { element, is_const, .. } => {
                self.twin.extras.push(Extra::Extent { parameter: at });
                self.unpack_extent(value, &self.object_word(Origin::Parameter(at), Object::Parameter(at)));
                // A driver aligns local memory for the type that the parameter points to.
                let alignment = Attributes::of_parameter(kernel, index)
                    .alignment()
                    .unwrap_or(divisor(element.size(), 16));
                let (space, constness) = (qualifier(value.space()), if *is_const { " const" } else { "" });
                return format!(
                    "{space}{constness} {} *{}{name}",
                    unit(alignment.min(128)),
                    restrict(kernel, index)
                );
            }
            ParameterKind::Sampler => {
                self.twin.extras.push(Extra::Sampler { parameter: at });
                "sampler_t".into()
            }
            ParameterKind::Image(access) => {
                self.twin.extras.push(Extra::Image { parameter: at });
                let access = match access {
                    Access::ReadOnly => "read_only",
                    Access::WriteOnly => "write_only",
                    Access::ReadWrite => "read_write",
                };
                let base = kernel.strings("kernel_arg_base_type").swap_remove(at);
                format!("{access} {}", base.rsplit(' ').next().unwrap_or_default())
            }
        };
        self.handle_types.insert(value, handle_type.clone());
        format!("{handle_type} {name}")
    }

    fn unpack_extent(&mut self, parameter: Value, code: &str) {
        let (name, bytes) = (self.name(parameter), byte_pointer(parameter.space()));
        let (own, size) = (Pointer::named(&name), format!("CLGDB_SIZE({name}_extent.x)"));
        let values = match parameter.space() {
            Some(Space::Local) => ["0".into(), format!("({bytes}){name}"), size, code.into()],
            _ if self.translation.premises.has_plain_arguments => {
                let object = format!("{code} | CLGDB_FLAGS({name}_extent.x)");
                ["0".into(), format!("({bytes}){name}"), size, object]
            }
            _ => [
                format!("{name}_extent.y"),
                format!("({bytes}){name} - {}", own.offset),
                size,
                format!("clgdb_argument({code}, {name}_extent, CLGDB_ADDRESS({name}))"),
            ],
        };
        self.set_pointer(parameter, values);
    }
}

/// A few lines for each type, in the order in which the types first appear.
fn declarations(values: &[(String, String)]) -> Vec<String> {
    let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
    for (ty, name) in values {
        match groups.iter_mut().find(|(own, _)| own == ty) {
            Some((_, names)) => names.push(name),
            None => groups.push((ty, vec![name])),
        }
    }
    let lines = groups.iter().flat_map(|(ty, names)| names.chunks(8).map(move |names| (*ty, names)));
    let line = |(ty, names): (&str, &[&str])| match ty.ends_with('*') {
        true => format!("    {ty}{};", names.join(", *")),
        false => format!("    {ty} {};", names.join(", ")),
    };
    lines.map(line).collect()
}
