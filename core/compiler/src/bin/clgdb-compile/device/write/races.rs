//! Has the accesses that may race recorded in the shadow, by the functions of `races.cl`.

use clgdb_kernel_abi::device::races::{Barrier, Region};
use clgdb_kernel_abi::device::{Extra, FIRST_LANE_BIT, Object, Problem};
use clgdb_kernel_abi::manifest::{Action, Operation};
use clgdb_kernel_abi::symbols::source_name;

use super::Writer;
use super::pointers::Pointer;
use crate::accesses::is_plain_barrier;
use crate::accesses::{self, Access};
use crate::device::analysis::intervals::fence_bits;
use crate::device::analysis::pointers::Origin;
use crate::device::analysis::races::Races;
use crate::llvm::{Op, Value};

pub const PARAMETER: &str = "private clgdb_shadow *clgdb_races";
pub const ARGUMENT: &str = "clgdb_races";

impl<'a> Writer<'a> {
    /// Absent if the twin needs no shadow.
    pub(super) fn races(&self) -> Option<&'a Races> {
        self.analysis.races.as_ref()?.as_ref().ok().filter(|races| !races.regions.is_empty())
    }

    pub(super) fn has_local_cells(&self) -> bool {
        !self.translation.premises.lacks_local_room
            && self.races().is_some_and(|races| races.regions.iter().any(|region| region.is_local))
    }

    fn recorded_in(&self, access: &Access) -> &'a [Origin] {
        let origins =
            self.races().and_then(|races| races.recorded.get(&(access.instruction, access.operand)));
        origins.map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_recorded(&self, access: &Access) -> bool {
        !self.recorded_in(access).is_empty()
    }

    pub(super) fn records(&self, instruction: Value) -> bool {
        let all = || accesses::of(instruction).into_iter().flatten().chain(accesses::of_pixel(instruction));
        self.races().is_some() && all().any(|it| self.is_recorded(&it))
    }

    /// What `races.cl` expects, and that file.
    pub(super) fn race_functions(&self, races: &Races) -> String {
        let definitions = [
            ("READER_BITS", races.number_bits[0] as usize),
            ("WRITER_BITS", races.number_bits[1] as usize),
            ("RECORDED_OBJECTS", races.regions.iter().map(|region| region.origins.len()).sum()),
            ("HAS_LOCAL_CELLS", usize::from(self.has_local_cells())),
            ("EXCUSES_SAME_VALUE", usize::from(!self.translation.premises.reports_same_value)),
        ];
        let lines = definitions.map(|(name, value)| format!("#define CLGDB_{name} {value}\n"));
        format!("\n{}{}", lines.concat(), include_str!("races.cl"))
    }

    pub(super) fn object_of(&mut self, origin: Origin) -> Object {
        match origin {
            Origin::Parameter(index) => Object::Parameter(index),
            Origin::Variable(holder) => {
                self.variable(holder);
                Object::Variable(self.variables[&holder])
            }
            Origin::Null | Origin::Unknown => Object::Unknown,
        }
    }

    /// Starts the kernel, and notes the extra parameters for that.
    pub(super) fn open_shadow(&mut self) {
        let Some(races) = self.races() else { return };
        let is_near = self.has_local_cells();
        let is_far = !is_near || races.regions.iter().any(|region| !region.is_local);
        self.twin
            .extras
            .extend(is_far.then_some(Extra::Shadow).into_iter().chain(is_near.then_some(Extra::LocalCells)));
        self.twin.extras.push(Extra::Stamp);
        let [far, near] = [(is_far, "clgdb_cells"), (is_near, "clgdb_local_cells")]
            .map(|(has, name)| if has { name } else { "0" });
        self.line("clgdb_shadow clgdb_races[1];");
        self.line(format!("clgdb_open_shadow(clgdb_races, {far}, {near}, clgdb_stamp);"));
        for region in &races.regions {
            let objects = region.origins.iter().map(|origin| self.object_of(*origin)).collect();
            let (is_local, unit) = (region.is_local, region.unit);
            let cells_per_unit = if races.has_global_barriers && !is_local { 2 } else { 1 };
            let has_local_cells = is_local && is_near;
            self.twin.races.regions.push(Region { objects, is_local, has_local_cells, unit, cells_per_unit });
            for (_, object) in region.origins.iter().map(|origin| races.find(*origin)) {
                self.twin.extras.push(Extra::Cells { object });
                let own = if is_local && !is_near {
                    format!(" + clgdb_races->group * clgdb_start{object}.y")
                } else {
                    String::new()
                };
                self.line(format!("clgdb_races->starts[{object}] = clgdb_start{object}.x{own};"));
            }
        }
    }

    /// Begins a new interval, if `call` is a barrier.
    pub(super) fn count_barrier(&mut self, call: Value) {
        if self.races().is_none() || !is_plain_barrier(&call) {
            return;
        }
        let (site, flags) = (self.site(call, Action::Call), call.operand(0));
        let [fences_global, fences_local] = [("global", false), ("local", true)].map(|(memory, is_local)| {
            let (count, bits) = (format!("clgdb_races->{memory}_barriers"), fence_bits(is_local));
            let fences = flags.as_integer().map(|flags| flags & bits != 0);
            match fences {
                Some(true) => self.line(format!("{count}++;")),
                Some(false) => {}
                None => {
                    let flags = self.text(flags);
                    self.line(format!("{count} += ({flags} & {bits}) != 0;"));
                }
            }
            fences != Some(false)
        });
        self.twin.races.barriers.push(Barrier { site, fences_local, fences_global });
    }

    /// The address of a private copy of what a plain write stores, if that can be had before it runs.
    fn written_value(&mut self, access: &Access) -> Option<String> {
        let instruction = access.instruction;
        if access.facts.operation != Operation::Write || access.facts.is_atomic {
            return None;
        }
        let is_vstore = |name: &str| name.starts_with("vstore") && !name.contains("half");
        let value = match accesses::of_pixel(instruction) {
            Some(_) => {
                instruction.arguments().pop().filter(|color| color.ty().size() == access.facts.size)?
            }
            None if instruction.op() == Op::Store || is_vstore(source_name(&instruction.callee_name())) => {
                instruction.operand(0)
            }
            None => return self.body.written_block.clone(),
        };
        let name = self.new_name("value");
        let (ty, mut text) = (self.type_name(value.ty()), self.text(value));
        if accesses::of_pixel(instruction).is_some() {
            let word = self.handle_word(access.pointer());
            let stored =
                format!("as_int4((uint4)({word}) << (31u - {FIRST_LANE_BIT}u - (uint4)(0, 1, 2, 3)))");
            text = format!("select(({ty})0, {text}, {stored})");
        }
        self.set(&ty, &name, &text);
        Some(format!("&{name}"))
    }

    /// Conditions that always hold, and that record an access to `target`.
    pub(super) fn recordings(&mut self, access: &Access, target: &Pointer) -> Vec<String> {
        let Some(races) = self.races().filter(|_| self.is_recorded(access)) else { return Vec::new() };
        let (at, action) = (access.instruction, Action::Access(access.facts));
        let (site, slot) =
            (self.site(at, action.clone()), self.slots(at, action, &[Problem::Race, Problem::PossibleRace]));
        let (kind, sites) = match access.facts.operation {
            Operation::Read => ("READ", &mut self.twin.races.readers),
            _ => (if access.facts.is_atomic { "UPDATE" } else { "WRITE" }, &mut self.twin.races.writers),
        };
        let number = 1 + sites.iter().position(|known| *known == site).unwrap_or_else(|| {
            sites.push(site);
            sites.len() - 1
        });
        let value =
            self.written_value(access).map_or("0, false".into(), |it| format!("(private char *){it}, true"));
        let (Pointer { offset, size, object, .. }, bytes) = (target, access.facts.size);
        let has_choice = self.analysis.pointers.facts(access.pointer()).origins.len() > 1;
        let origins = self.recorded_in(access);
        let recording = |origin: &Origin| {
            let (region, place) = races.find(*origin);
            let scope = match () {
                () if region.is_local => "IN_LOCAL_MEMORY",
                () if races.has_global_barriers => "AMONG_GROUPS",
                () => "AMONG_ITEMS",
            };
            let call = format!(
                "clgdb_record_access(CLGDB_LOG, clgdb_races, {place}, {}, CLGDB_{scope}, {slot}, CLGDB_{kind}({number}), \
                 {offset}, {size}, {object}, {bytes}, {value})",
                region.unit
            );
            let is_sampled = region.is_alike_in_groups && access.facts.operation == Operation::Read;
            let call = if is_sampled { format!("(clgdb_races->group != 0 || {call})") } else { call };
            let code = self.object_of(*origin).code();
            if has_choice { format!("(CLGDB_NAME({object}) != {code} || {call})") } else { call }
        };
        origins.iter().map(recording).collect()
    }
}
