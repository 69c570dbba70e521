//! Plans how a twin notes which memory is written: *flags* behind each local or private object that may be read too
//! early, and a *map* for each buffer or image.

use clgdb_kernel_abi::device::races::Premises;
use clgdb_kernel_abi::manifest::{Operation, Space};
use rustc_hash::{FxHashMap, FxHashSet};

use super::pointers::{Origin, Pointers};
use crate::accesses::{self, Access};
use crate::device::prepare::Program;
use crate::flow::Flow;
use crate::llvm::{Op, Value};
use clgdb_kernel_abi::symbols::source_name;

const WIDEST_UNIT: u64 = 16;

#[derive(Default)]
pub struct Contents {
    /// The objects that have flags, and how many bytes a flag stands for. Those that one pointer may reach agree in that.
    pub units: FxHashMap<Origin, u64>,
    /// The kernel's parameters that take a map.
    pub mapped: Vec<usize>,
    /// Those that need none.
    pub written_inputs: Vec<usize>,
}

impl Contents {
    /// Gives nothing if some memory may be read or written unseen.
    pub fn of(
        program: &Program,
        flows: &FxHashMap<Value, Flow>,
        pointers: &Pointers,
        premises: &Premises,
    ) -> Option<Contents> {
        // A twin's wait does not look at its events.
        let may_wait_for_unset = |call: Value| {
            let is_flagged =
                |origin| matches!(origin, Origin::Variable(it) if program.variables.flagged.contains(&it));
            call.op() == Op::Call
                && source_name(&call.callee_name()) == "wait_group_events"
                && pointers.facts(call.operand(1)).origins.iter().copied().any(is_flagged)
        };
        if program.variables.lack_result
            || !pointers.searched.is_empty()
            || flows.values().flat_map(Flow::instructions).any(may_wait_for_unset)
        {
            return None;
        }
        let all: Option<Vec<_>> = flows.values().flat_map(Flow::instructions).map(accesses::of).collect();
        let with_origins = |access: Access| (access, pointers.facts(access.pointer()).origins);
        let pixels = flows.values().flat_map(Flow::instructions).filter_map(accesses::of_pixel);
        let all: Vec<_> = all?.into_iter().flatten().chain(pixels).map(with_origins).collect();
        let (mut contents, parameters) = (Contents::default(), program.kernel.parameters());
        for (access, origin) in all.iter().flat_map(|(access, own)| own.iter().map(move |it| (access, *it))) {
            let needs_flags = match origin {
                Origin::Parameter(index) if parameters[index].space() != Some(Space::Local) => {
                    contents.mapped.push(index);
                    false
                }
                Origin::Parameter(_) => true,
                Origin::Variable(it) => {
                    it.space() == Some(Space::Local) || program.variables.flagged.contains(&it)
                }
                Origin::Null | Origin::Unknown => false,
            };
            if needs_flags && access.facts.operation != Operation::Write {
                contents.units.insert(origin, WIDEST_UNIT);
            }
        }
        contents.mapped.sort_unstable();
        contents.mapped.dedup();
        let writes = all.iter().filter(|(access, _)| access.facts.operation != Operation::Read);
        let written: FxHashSet<_> = writes.flat_map(|(_, origins)| origins).collect();
        let is_input =
            |index: &mut usize| premises.has_written_inputs && !written.contains(&Origin::Parameter(*index));
        contents.written_inputs = contents.mapped.extract_if(.., is_input).collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (access, origins) in &all {
                let known = origins.iter().filter_map(|origin| contents.units.get(origin).copied());
                let unit = known.fold(pointers.unit(access), u64::min);
                for origin in origins {
                    has_changed |=
                        contents.units.get_mut(origin).is_some_and(|it| std::mem::replace(it, unit) != unit);
                }
            }
        }
        Some(contents)
    }
}
