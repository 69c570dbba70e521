//! Notes which memory is written, and tests that at each read. `analysis::contents` says how.

use std::iter::successors;
use std::ops::Range;

use clgdb_kernel_abi::device::{Extra, Flagged, Object};
use clgdb_kernel_abi::manifest::{Action, MemoryAccess, Operation, Space};
use clgdb_kernel_abi::symbols::source_name;

use super::Writer;
use super::bad_values::Source;
use super::pointers::Pointer;
use super::types::qualifier;
use crate::accesses::{self, Access, is_declaration};
use crate::device::analysis::consequences::sure_use;
use crate::device::analysis::pointers::{Origin, cast_source, variable_type};
use crate::device::variables::padding;
use crate::llvm::{Op, Shape, Value};
use crate::marks::IS_SET;

/// More flags than this are handled by a loop, which may keep their variable out of registers.
const MOST_SPELT_OUT: u64 = 16;
const MOST_UNROLLED: u64 = 256;
const WIDEST_PIECE: u64 = 32;

/// What an access does about the notes on one kind of object.
struct Steps {
    /// Holds if the access is to another kind.
    unless: Option<String>,
    /// How much of the memory is unwritten.
    test: String,
    /// Masks that are set if some of it is unwritten, and if all is, where a loop is better off with those.
    masks: Option<[String; 2]>,
    set: String,
}

/// A flag is 0 once its bytes are written. Until then all its bits are set, so that it can serve as a mask.
fn first_flag(at: &Pointer, space: Option<Space>, unit: u64, is_volatile: bool) -> String {
    let (Pointer { base, size, offset, .. }, volatile) = (at, if is_volatile { "volatile " } else { "" });
    let index = if offset == "0" { String::new() } else { format!(" + (uint){offset} / {unit}") };
    format!("(({volatile}{} char *)({base} + {size}{index}))", qualifier(space))
}

/// How many of an access's bits in a map are sure to lie in one word.
pub fn piece_of(access: MemoryAccess) -> u64 {
    WIDEST_PIECE.min(access.alignment.max(1)).min(1 << access.size.trailing_zeros())
}

/// For the read of a copy of a struct that has padding: the other bytes.
fn fields_read(access: &Access) -> Option<Vec<Range<u64>>> {
    const MOST_PARTS: usize = 8;
    let (call, size) = (access.instruction, access.facts.size);
    if call.op() != Op::Call || access.facts.operation != Operation::Read {
        return None;
    }
    let type_at = |pointer: Value| {
        let pointer = successors(Some(pointer), |it| cast_source(*it)).last()?;
        let outer = if pointer.op() == Op::Gep { pointer.indexed_type() } else { variable_type(pointer)? };
        let mut elements = successors(Some(outer), |ty| match ty.shape() {
            Shape::Array { element, .. } => Some(element),
            _ => None,
        });
        elements.find(|ty| ty.size() == size && ty.shape() == Shape::Struct)
    };
    let is_copy = call.callee_name().starts_with("llvm.mem");
    let sides = if is_copy { vec![call.operand(1), call.operand(0)] } else { vec![access.pointer()] };
    let gaps = padding(sides.into_iter().find_map(type_at)?);
    let starts = [0].into_iter().chain(gaps.iter().map(|gap| gap.end));
    let parts = starts.zip(gaps.iter().map(|gap| gap.start).chain([size])).map(|(start, end)| start..end);
    (1..MOST_PARTS).contains(&gaps.len()).then(|| parts.filter(|part| !part.is_empty()).collect())
}

impl Writer<'_> {
    /// How many bytes each flag of an object stands for, if it has flags.
    pub(super) fn flag_unit(&self, origin: Origin) -> Option<u64> {
        self.analysis.contents.as_ref()?.units.get(&origin).copied()
    }

    /// The word that names an object, for its pointers.
    pub(super) fn object_word(&self, origin: Origin, object: Object) -> String {
        match self.flag_unit(origin) {
            Some(_) => format!("({} | CLGDB_HAS_FLAGS)", object.code()),
            None => object.code().to_string(),
        }
    }

    /// The places among the maps, and the parameters, of the buffers that an access may reach.
    pub(super) fn maps_of(&self, access: &Access) -> Vec<(usize, usize)> {
        let Some(contents) = &self.analysis.contents else { return Vec::new() };
        let (origins, mapped) =
            (self.analysis.pointers.facts(access.pointer()).origins, contents.mapped.iter());
        mapped
            .copied()
            .enumerate()
            .filter(|(_, index)| origins.contains(&Origin::Parameter(*index)))
            .collect()
    }

    pub(super) fn open_maps(&mut self) {
        for (place, parameter) in
            self.analysis.contents.iter().flat_map(|it| it.mapped.iter().copied().enumerate())
        {
            self.twin.extras.extend([Extra::Map { parameter }, Extra::MapStart { parameter }]);
            let name = self.name(self.program.kernel.parameters()[parameter]);
            self.line(format!(
                "clgdb_bad->maps[{place}] = {name}_map, clgdb_bad->starts[{place}] = {name}_map_start;"
            ));
        }
    }

    /// For each local object that has flags: the first, their number, and their first value.
    pub(super) fn local_flags(&mut self) -> Vec<[String; 3]> {
        let parameters = self.program.kernel.parameters().into_iter().enumerate();
        let variables = self.program.module.globals().into_iter().map(|it| (Origin::Variable(it), it));
        let objects = parameters.map(|(at, it)| (Origin::Parameter(at), it)).chain(variables);
        let flags = |(origin, start): (Origin, Value)| {
            let (unit, object) = (self.flag_unit(origin)?, self.object_of(origin));
            let whole = Pointer { offset: "0".into(), ..self.pointer(start) };
            self.twin.flagged.push(Flagged { object, unit });
            let count = format!("((uint){} + {}) / {unit}", whole.size, unit - 1);
            Some([first_flag(&whole, start.space(), unit, false), count, "-1".into()])
        };
        objects.filter_map(flags).collect()
    }

    /// Handles a declaration, or the read of a variable that has become a value. Tells whether it was one of those.
    pub(super) fn follow_variable(&mut self, instruction: Value) -> bool {
        if is_declaration(instruction) {
            self.clear_private_flags(instruction.operand(0));
        } else if instruction.op() == Op::Freeze && instruction.has_mark(IS_SET) {
            self.test_variable(instruction);
        } else {
            return false;
        }
        true
    }

    fn clear_private_flags(&mut self, variable: Value) {
        let (Some(unit), Some(ty)) = (self.flag_unit(Origin::Variable(variable)), variable_type(variable))
        else {
            return;
        };
        let (flags, count) =
            (first_flag(&self.pointer(variable), variable.space(), unit, false), ty.size().div_ceil(unit));
        if count <= MOST_UNROLLED {
            self.line("#pragma unroll");
        }
        self.line(format!("for (int at = 0; at < {count}; at++) {flags}[at] = -1;"));
        for at in padding(ty).into_iter().flat_map(|bytes| bytes.start.div_ceil(unit)..bytes.end / unit) {
            self.line(format!("{flags}[{at}] = 0;"));
        }
    }

    fn test_variable(&mut self, is_set: Value) {
        let (flag, value) = (is_set.operand(0), is_set.next().expect("the value follows its flag"));
        if self.analysis.contents.is_none() || flag.as_integer() == Some(1) || !value.is_used() {
            return;
        }
        let (size, bad) = (value.ty().stored_size(), format!("{} ? 0 : CLGDB_ALL", self.text(flag)));
        let object = self.variable_object(is_set, size).code().to_string();
        let action = Action::Access(accesses::plain(Operation::Read, size, 1));
        let source = Source { at: is_set, action, used: sure_use(value, true), object: &object, offset: "0" };
        let note = self.note_bad_value(&source, &bad);
        self.line(format!("{note};"));
    }

    fn flag_steps(&mut self, access: &Access, target: &Pointer) -> Option<Steps> {
        let origins = self.analysis.pointers.facts(access.pointer()).origins;
        let unit = origins.iter().find_map(|origin| self.flag_unit(*origin))?;
        let has_others = origins.iter().any(|origin| self.flag_unit(*origin).is_none());
        let unless = has_others.then(|| format!("!({} & CLGDB_HAS_FLAGS)", target.object));
        let (at, space, count) = (access.instruction, access.pointer().space(), access.facts.size / unit);
        // Work-items that rely on lock-step must see each other's flags when they see each other's values.
        let is_volatile = access.facts.is_atomic || (at.op() != Op::Call && at.is_volatile());
        let flags = first_flag(target, space, unit, is_volatile);
        let each =
            |between: &str| Vec::from_iter((0..count).map(|at| format!("{flags}[{at}]"))).join(between);
        if count > MOST_SPELT_OUT {
            let function = self.flag_loop(qualifier(space));
            let (test, set) = (
                format!("{function}({flags}, {count}, false)"),
                format!("!{function}({flags}, {count}, true)"),
            );
            return Some(Steps { unless, test, masks: None, set });
        }
        let (some, all) = (format!("({})", each(" | ")), format!("({})", each(" & ")));
        let test = match count {
            1 => format!("{some} & CLGDB_ALL"),
            _ => format!("({some} & CLGDB_SOME) | ({all} & CLGDB_ALL)"),
        };
        let is_hot = space == Some(Space::Local) && origins.len() == 1 && self.analysis.is_repeated(at);
        Some(Steps {
            unless,
            test,
            masks: is_hot.then_some([some, all]),
            set: format!("({} = 0, true)", each(" = 0, ")),
        })
    }

    /// Defines a function that sets many flags, or else tells whether some are not set.
    fn flag_loop(&mut self, space: &str) -> String {
        let name = format!("clgdb_visit_{}_flags", space.trim_start_matches('_'));
        let definition = format!(
            "CLGDB_HOT uint {name}({space} char *flags, int count, bool sets) {{
    uint unset = 0;
    for (int at = 0; at < count; at++) unset |= 1 & (sets ? flags[at] = 0 : flags[at]);
    return unset;
}}"
        );
        if !self.definitions.contains(&definition) {
            self.definitions.push(definition);
        }
        name
    }

    /// Those of the argument that an access goes to, whose word is `object`.
    pub(super) fn map_and_start(&self, access: &Access, object: &str) -> Option<[String; 2]> {
        let maps = self.maps_of(access);
        let ((last, _), others) = maps.split_last()?;
        Some(["maps", "starts"].map(|field| {
            let choice = |(place, parameter): &(usize, usize)| {
                let code = Object::Parameter(*parameter).code();
                format!("CLGDB_NAME({object}) == {code} ? clgdb_bad->{field}[{place}] : ")
            };
            format!("({}clgdb_bad->{field}[{last}])", others.iter().map(choice).collect::<String>())
        }))
    }

    fn map_steps(&mut self, access: &Access, target: &Pointer) -> Option<Steps> {
        let Pointer { object, offset, .. } = target;
        let [map, start] = self.map_and_start(access, object)?;
        let (size, piece) = (access.facts.size, piece_of(access.facts));
        let arguments = format!("{map}, {start} + {offset}, {size}, {piece}");
        // Setting one piece takes no more code than a call does.
        let is_short = size == piece && access.facts.operation == Operation::Write;
        let form = if is_short || self.analysis.is_repeated(access.instruction) { "" } else { "_once" };
        Some(Steps {
            unless: Some(format!("!({object} & CLGDB_HAS_GAPS)")),
            masks: None,
            test: format!("clgdb_test_map{form}({arguments})"),
            set: format!("clgdb_set_map{form}({arguments})"),
        })
    }

    /// Conditions that always hold, for an access to `target` that happens. It `may_meet_gaps` of a buffer.
    pub(super) fn content_notes(
        &mut self,
        access: &Access,
        target: &Pointer,
        may_meet_gaps: bool,
    ) -> Vec<String> {
        let origins = self.analysis.pointers.facts(access.pointer()).origins;
        let unit = origins.iter().find_map(|origin| self.flag_unit(*origin)).unwrap_or(1);
        let parts =
            fields_read(access).filter(|parts| parts.iter().all(|it| (it.start | it.end) % unit == 0));
        let Some(parts) = parts else { return self.notes_on(access, target, may_meet_gaps) };
        let notes_on_part = |part: Range<u64>| {
            let facts = MemoryAccess { size: part.end - part.start, ..access.facts };
            self.notes_on(&Access { facts, ..*access }, &target.moved(&part.start.to_string()), may_meet_gaps)
        };
        parts.into_iter().flat_map(notes_on_part).collect()
    }

    fn notes_on(&mut self, access: &Access, target: &Pointer, may_meet_gaps: bool) -> Vec<String> {
        let (at, operation, Pointer { offset, size, object, .. }) =
            (access.instruction, access.facts.operation, target);
        let is_value = at.op() == Op::Load || source_name(&at.callee_name()).starts_with("vload");
        let reads = match operation {
            Operation::Write => false,
            Operation::Exchange => at.is_used(),
            _ => !is_value || at.is_used(),
        };
        let writes = operation != Operation::Read;
        let maps = may_meet_gaps.then(|| self.map_steps(access, target)).flatten();
        let all: Vec<_> =
            self.flag_steps(access, target).into_iter().chain(maps).filter(|_| reads || writes).collect();
        let may_be_guess = self.analysis.pointers.may_be_guess(access);
        let used = (is_value && !may_be_guess && !all.is_empty()).then(|| sure_use(at, false)).flatten();
        let source = Source { at, action: Action::Access(access.facts), used, object, offset };
        let outside = (!self.checks_bounds())
            .then(|| format!("(ulong){offset} >= CLGDB_LIMIT({size}, 0, {}, 0)", access.facts.size));
        let origin = self.analysis.pointers.facts(access.pointer()).origins.into_iter().next();
        let condition = |Steps { unless, test, masks, set }| {
            let note = || {
                let by_masks =
                    masks.zip(origin).and_then(|(masks, origin)| self.note_by_masks(&source, origin, masks));
                by_masks.unwrap_or_else(|| self.note_bad_value(&source, &test))
            };
            let steps: Vec<_> = reads.then(note).into_iter().chain(writes.then_some(set)).collect();
            let ways: Vec<_> =
                unless.into_iter().chain(outside.clone()).chain([steps.join(" && ")]).collect();
            format!("({})", ways.join(" || "))
        };
        all.into_iter().map(condition).collect()
    }
}
