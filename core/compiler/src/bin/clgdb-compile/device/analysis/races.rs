//! Proves accesses free of races, and plans the cells for the others.
//!
//! An access needs no cell if nothing that conflicts with it can run unordered, or if all that can stays in each
//! work-item's own slice of the object.

use clgdb_compiler::request::Translation;
use clgdb_kernel_abi::fences::Scope;
use clgdb_kernel_abi::manifest::{Operation, Space};
use clgdb_kernel_abi::symbols::source_name;
use clgdb_model::program::ParameterKind;
use rustc_hash::FxHashMap;

use super::barriers::is_meeting;
use super::indices::{Address, Indices, Slice};
use super::intervals::{Intervals, fence_bits};
use super::pointers::{Displacement, Origin, Pointers};
use super::ranges::Ranges;
use super::uniformity::{Among, Differences, differences};
use crate::accesses::is_plain_barrier;
use crate::accesses::{self, Access, Reach};
use crate::device::prepare::Program;
use crate::flow::Flow;
use crate::llvm::{Op, Value};

const WIDEST_UNIT: u64 = 16;
const IMAGE_FENCE: i64 = 4;
/// A cell has 24 bits for a reader's number, a writer's, and the hash of a value. The hash needs 9.
const MOST_NUMBER_BITS: u32 = 15;

/// Objects that share cells.
pub struct Region {
    pub origins: Vec<Origin>,
    pub is_local: bool,
    pub unit: u64,
    /// Whether all groups make the same accesses between the same barriers. A read then races in the first group if it
    /// does in any. Writes are still recorded in all, since their values may excuse them.
    pub is_alike_in_groups: bool,
}

#[derive(Default)]
pub struct Races {
    pub regions: Vec<Region>,
    /// For an instruction and an operand, the objects in which its access is recorded.
    pub recorded: FxHashMap<(Value, u32), Vec<Origin>>,
    /// How many bits number the recorded reads, and the recorded writes.
    pub number_bits: [u32; 2],
    /// Whether a barrier may order global memory.
    pub has_global_barriers: bool,
    /// The widest slice that a proof has relied on.
    pub widest_stride: Option<u64>,
}

/// An access to one object that work-items share.
struct Touch {
    access: Access,
    origin: Origin,
    address: Address,
    /// With the object whose pointer the slices are counted from.
    slice: Option<(Origin, Slice)>,
    /// Whether it may be the first guess of a compare-and-exchange loop.
    is_guess: bool,
}

impl Touch {
    fn writes(&self) -> bool {
        self.access.facts.operation != Operation::Read
    }

    fn conflicts_with(&self, other: &Touch) -> bool {
        let verifies = |read: &Touch, write: &Touch| {
            read.is_guess && write.access.facts.operation == Operation::CompareExchange
        };
        let is_apart = || {
            let slices = self.slice.as_ref().zip(other.slice.as_ref());
            slices.is_some_and(|(own, other)| own.0 == other.0 && own.1.is_apart_from(&other.1))
        };
        (self.writes() || other.writes())
            && !(self.access.facts.is_atomic && other.access.facts.is_atomic)
            && !(verifies(self, other) || verifies(other, self) || is_apart())
    }
}

struct Planner<'a> {
    program: &'a Program,
    translation: &'a Translation,
    flows: &'a FxHashMap<Value, Flow>,
    ranges: &'a Ranges,
    pointers: &'a Pointers,
    instructions: Vec<Value>,
}

fn calls(instruction: &Value, is_it: impl Fn(&str) -> bool) -> bool {
    instruction.callee().is_some_and(|callee| callee.is_declaration() && is_it(source_name(&callee.name())))
}

fn is_fence(instruction: &Value) -> bool {
    calls(instruction, |name| name.ends_with("_fence") && name != "get_fence")
}

/// Whether it is an atomic operation that races with those of other groups or sub-groups.
fn has_group_scope(call: &Value) -> bool {
    calls(call, |name| name.starts_with("atomic_") && name.ends_with("_explicit"))
        && call.callee_name().ends_with("memory_scope")
        && Scope::of(call.arguments().pop().and_then(Value::as_integer))
            < if call.operand(0).space() == Some(Space::Local) { Scope::Group } else { Scope::Device }
}

impl Races {
    /// An error tells why the device cannot judge the kernel.
    pub fn of(
        program: &Program,
        translation: &Translation,
        flows: &FxHashMap<Value, Flow>,
        ranges: &Ranges,
        pointers: &Pointers,
    ) -> Result<Races, &'static str> {
        let instructions = program.functions.iter().flat_map(|it| flows[it].instructions()).collect();
        Planner { program, translation, flows, ranges, pointers, instructions }.plan()
    }

    /// The region of an object in which accesses are recorded, and the object's place among those of all regions.
    pub fn find(&self, origin: Origin) -> (&Region, usize) {
        let all = self.regions.iter().flat_map(|region| region.origins.iter().map(move |own| (region, own)));
        let found = all.enumerate().find(|(_, (_, own))| **own == origin);
        found.map(|(place, (region, _))| (region, place)).expect("a recorded object has a region")
    }
}

impl Planner<'_> {
    fn plan(&self) -> Result<Races, &'static str> {
        let may_fence = |call: &Value, bits: i64| {
            is_plain_barrier(call) && call.operand(0).as_integer().is_none_or(|it| it & bits != 0)
        };
        if self.instructions.iter().any(|it| may_fence(it, IMAGE_FENCE))
            && self.instructions.iter().any(|it| calls(it, |name| name.starts_with("write_image")))
        {
            return Err("its barriers order an image");
        }
        if self.instructions.iter().any(has_group_scope) {
            return Err("it has atomic operations whose scope is narrower than their memory");
        }
        let has_global_barriers = self.instructions.iter().any(|it| may_fence(it, fence_bits(false)));
        let (mut races, regions) = (Races { has_global_barriers, ..Races::default() }, self.touches()?);
        let intervals = [false, true].map(|is_local| Intervals::of(self.program, self.flows, is_local));
        let mut recorded = Vec::new();
        for (leader, touches) in &regions {
            let is_local = self.is_local(*leader);
            if touches.iter().any(Touch::writes) {
                self.refuse_image_alias(*leader)?;
                let strides =
                    touches.iter().filter(|_| !is_local).filter_map(|it| Some(it.slice.as_ref()?.1.stride()));
                races.widest_stride = races.widest_stride.max(strides.max());
            }
            let doubtful = self.doubtful(touches, is_local, &intervals[usize::from(is_local)]);
            let mut origins = Vec::new();
            for Touch { access, origin, .. } in &doubtful {
                races.recorded.entry((access.instruction, access.operand)).or_default().push(*origin);
                origins.extend((!origins.contains(origin)).then_some(*origin));
            }
            let unit = doubtful.iter().map(|touch| self.pointers.unit(&touch.access).min(WIDEST_UNIT)).min();
            let is_alike_in_groups = is_local && unit.is_some() && self.are_alike_in_groups(&doubtful);
            races.regions.extend(unit.map(|unit| Region { origins, is_local, unit, is_alike_in_groups }));
            recorded.extend(doubtful);
        }
        let count = |writes| recorded.iter().filter(|touch| touch.writes() == writes).count();
        races.number_bits = [false, true].map(|writes| (count(writes) + 1).next_power_of_two().ilog2());
        let has_wide_atomics =
            self.translation.device.extensions.iter().any(|it| it == "cl_khr_int64_base_atomics");
        match () {
            () if recorded.is_empty() => Ok(races),
            () if self.instructions.iter().any(|it| is_meeting(*it) && !is_plain_barrier(it)) => {
                Err("it has sub-group or work-group functions")
            }
            () if regions.iter().any(|(leader, touches)| {
                self.may_order(touches, has_global_barriers && !self.is_local(*leader))
                    || self.may_poll(touches, &recorded)
            }) || recorded.iter().any(|touch| touch.access.facts.is_atomic && !touch.writes()) =>
            {
                Err("its atomic operations may order other accesses")
            }
            () if races.number_bits.iter().sum::<u32>() > MOST_NUMBER_BITS => {
                Err("it has too many accesses that may race")
            }
            () if !has_wide_atomics || self.translation.device.address_bits < 64 => {
                Err("the device lacks 64-bit atomics")
            }
            () => Ok(races),
        }
    }

    fn is_local(&self, origin: Origin) -> bool {
        match origin {
            Origin::Parameter(index) => self.program.kernel.parameters()[index].space() == Some(Space::Local),
            Origin::Variable(holder) => holder.space() == Some(Space::Local),
            Origin::Null | Origin::Unknown => false,
        }
    }

    /// The object that stands for those that overlap `origin`, and the one that stands for those equal to it.
    fn leaders(&self, origin: Origin) -> (Origin, Origin) {
        let alias =
            self.translation.premises.aliases.iter().find(|it| Origin::Parameter(it.parameter) == origin);
        let leader = alias.map_or(origin, |alias| Origin::Parameter(alias.leader));
        (leader, if alias.is_some_and(|alias| alias.is_equal) { leader } else { origin })
    }

    fn refuse_image_alias(&self, leader: Origin) -> Result<(), &'static str> {
        let is_image =
            |index: usize| matches!(self.translation.kernel.parameters[index].kind, ParameterKind::Image(_));
        let mut aliases =
            self.translation.premises.aliases.iter().filter(|it| Origin::Parameter(it.leader) == leader);
        match aliases.any(|alias| is_image(alias.parameter) || is_image(alias.leader)) {
            true => Err("it writes to memory that an image shares with another argument"),
            false => Ok(()),
        }
    }

    /// By the leader of the objects that overlap.
    fn touches(&self) -> Result<Vec<(Origin, Vec<Touch>)>, &'static str> {
        let all: Vec<_> = self.instructions.iter().flat_map(|it| accesses::of(*it)).flatten().collect();
        let pixels = self.instructions.iter().filter_map(|it| accesses::of_pixel(*it));
        let (mut regions, mut indices) =
            (Vec::<(Origin, Vec<_>)>::new(), Indices::new(&self.translation.premises, self.ranges));
        let parameters = self.program.kernel.parameters();
        let mut objects: Vec<_> =
            parameters.iter().enumerate().map(|(at, it)| (Origin::Parameter(at), *it)).collect();
        let variables =
            self.program.module.globals().into_iter().filter(|it| it.space() == Some(Space::Local));
        objects.extend(variables.map(|variable| (Origin::Variable(variable), variable)));
        for access in
            all.into_iter().filter(|access| access.pointer().space() != Some(Space::Private)).chain(pixels)
        {
            let (origins, function) =
                (self.pointers.facts(access.pointer()).origins, access.instruction.function());
            if origins.contains(&Origin::Unknown) {
                return Err("it follows stored pointers");
            } else if matches!(access.reach, Reach::Elements) {
                return Err("it has asynchronous copies");
            }
            for (origin, start) in objects.iter().copied().filter(|(origin, _)| origins.contains(origin)) {
                let (address, (leader, equal)) = (indices.address(&access), self.leaders(origin));
                let slice = (address.root == start).then(|| match self.pointers.is_handle(start) {
                    true => indices.own_pixel(access.instruction.operand(1)),
                    false => indices.slice(&access, &address, self.is_local(origin), &self.flows[&function]),
                });
                let slice = slice.flatten().map(|slice| (equal, slice));
                let is_guess = self.pointers.may_be_guess(&access);
                let touch = Touch { access, origin, address, slice, is_guess };
                match regions.iter_mut().find(|(own, _)| *own == leader) {
                    Some((_, touches)) => touches.push(touch),
                    None => regions.push((leader, vec![touch])),
                }
            }
        }
        Ok(regions)
    }

    /// The touches of one region that may race. No barrier orders two groups, so intervals help only in local memory.
    fn doubtful<'t>(&self, touches: &'t [Touch], is_local: bool, intervals: &Intervals) -> Vec<&'t Touch> {
        let starts = |touch: &Touch| intervals.starts(touch.access.instruction);
        let may_meet =
            |own: &Touch, other: &Touch| !is_local || starts(own).iter().any(|it| starts(other).contains(it));
        // Whatever races with a read of the work-item's own write also races with that write.
        let repeats = |read: &Touch, write: &Touch| {
            let (later, earlier) = (read.access.instruction, write.access.instruction);
            write.access.facts.operation == Operation::Write
                && !write.access.facts.is_atomic
                && write.address == read.address
                && !self.pointers.is_handle(read.access.pointer())
                && write.access.facts.size >= read.access.facts.size
                && intervals.leads_to(&self.flows[&earlier.function()], earlier, later)
        };
        let mut kept: Vec<_> = touches.iter().collect();
        kept.retain(|own| own.writes() || !touches.iter().any(|other| repeats(own, other)));
        let may_race =
            |own: &&Touch| kept.iter().any(|other| own.conflicts_with(other) && may_meet(own, other));
        kept.iter().copied().filter(may_race).collect()
    }

    fn are_alike_in_groups(&self, touches: &[&Touch]) -> bool {
        let (kernel, Translation { premises, device, .. }) = (self.program.kernel, self.translation);
        let Differences { values, blocks } = differences(&self.flows[&kernel], self.pointers, Among::Groups);
        let is_alike = |touch: &&Touch| {
            let (at, steps) = (touch.access.instruction, Displacement::of_access(&touch.access).terms);
            at.function() == kernel
                && !blocks.contains(&at.block())
                && !values.contains(&touch.access.pointer())
                && !steps.iter().any(|(index, _)| values.contains(index))
        };
        (!device.non_uniform_groups || (premises.has_even_groups && premises.axes == 1))
            && touches.iter().all(is_alike)
            && !values.iter().any(is_plain_barrier)
    }

    /// Whether the engine would take atomic operations on one region for a lock or a flag.
    fn may_order(&self, touches: &[Touch], is_behind_barriers: bool) -> bool {
        let mut atomics = touches.iter().filter(|touch| touch.access.facts.is_atomic);
        let releases = |touch: &Touch| {
            let Access { instruction, facts, .. } = touch.access;
            facts.operation != Operation::Update
                || calls(&instruction, |name| name.starts_with("atomic_fetch_"))
        };
        atomics.clone().any(|touch| touch.access.instruction.is_used())
            && (is_behind_barriers || atomics.any(releases) || self.instructions.iter().any(is_fence))
    }

    /// Whether the engine might take a volatile read for the poll of a flag.
    fn may_poll(&self, touches: &[Touch], recorded: &[&Touch]) -> bool {
        let is_poll = |read: Value| {
            let is_repeated = || self.flows[&read.function()].loop_of(read.block()).is_some();
            read.op() == Op::Load
                && read.is_volatile()
                && (read.function() != self.program.kernel || is_repeated())
        };
        let is_recorded = |touch: &Touch| recorded.iter().any(|it| std::ptr::eq(*it, touch));
        touches.iter().any(|touch| is_poll(touch.access.instruction) && is_recorded(touch))
            && (touches.iter().any(|touch| touch.access.facts.is_atomic)
                || self.instructions.iter().any(is_fence))
    }
}
