//! Keeps the faults of accesses in loops in registers, and reports them when the work-item ends.
//!
//! Even a call that is never made keeps a driver from unrolling a loop and from reordering its loads. A deferred guard
//! only compares and selects. The registers are the fields of one private struct, which every function is given.

use clgdb_kernel_abi::device::Problem;
use clgdb_kernel_abi::manifest::Action;

use super::guards::Doubts;
use super::pointers::Pointer;
use super::{Writer, paths};
use crate::accesses::{Access, Reach};
use crate::device::analysis::pointers::Origin;
use crate::device::prepare::Subscript;
use crate::llvm::Value;

/// Each takes a few registers for as long as the kernel runs.
const MOST_DEFERRED: usize = 24;
pub const DECLARATION: &str = "clgdb_faults clgdb_pending[1] = {CLGDB_NO_FAULTS};";
pub const PARAMETER: &str = ", private clgdb_faults *clgdb_pending";
pub const ARGUMENT: &str = ", clgdb_pending";
/// Stands for the reports, which are known only when all functions have been written.
pub const REPORTS: &str = "CLGDB_REPORT_DEFERRED";

/// One guard's part of the struct.
pub struct Deferred {
    /// Tells the guard from others, so that the copies of a loop share it.
    key: (Value, u32, Option<Value>),
    report: Vec<String>,
}

fn with_path(slot: usize, part: &str, has_path: bool) -> String {
    if has_path { format!("{slot} | {part}.path") } else { slot.to_string() }
}

impl Writer<'_> {
    pub(super) fn is_deferred(&self, access: &Access, doubts: &Doubts) -> bool {
        let at = access.instruction;
        // A CPU's driver saves registers to memory at every barrier. The checked copy of a loop is slow anyway.
        let gains_nothing = (self.is_for_cpu() && self.analysis.has_meetings)
            || self.body.hoisted.as_ref().is_some_and(|hoisted| hoisted.includes(access));
        let has_room = self.deferred.len() + doubts.subscripts.len() < MOST_DEFERRED;
        let is_plain = !doubts.may_be_unknown && !matches!(access.reach, Reach::Elements);
        self.analysis.is_repeated(at) && is_plain && has_room && !gains_nothing
    }

    /// The size and the word of the one object that an access can be in, as the kernel's own function knows them.
    fn only_object(&mut self, access: &Access) -> Option<Pointer> {
        match Vec::from_iter(self.analysis.pointers.facts(access.pointer()).origins)[..] {
            [Origin::Parameter(index)] => Some(self.pointer(self.program.kernel.parameters()[index])),
            [Origin::Variable(holder)] => Some(self.pointer(holder)),
            _ => None,
        }
    }

    /// The field that keeps the path, if an access's function has several.
    fn path_field(&self, access: &Access) -> Option<(&'static str, &'static str)> {
        self.has_paths(access.instruction).then_some(("path", paths::OWN))
    }

    /// The name of a guard's part. `report` is given that name.
    fn part(
        &mut self,
        access: &Access,
        step: Option<Value>,
        report: impl FnOnce(&str) -> Vec<String>,
    ) -> String {
        let key = (access.instruction, access.operand, step);
        let index = self.deferred.iter().position(|known| known.key == key).unwrap_or(self.deferred.len());
        let name = format!("clgdb_pending->guard_{index}");
        if index == self.deferred.len() {
            self.deferred.push(Deferred { key, report: report(&name) });
        }
        name
    }

    /// Writes the test, and keeps the `fields` until it has failed once. Gives the variable that holds its outcome.
    fn note(&mut self, part: &str, test: &str, fields: &[(&str, &str)]) -> String {
        let outcome = self.new_name("good");
        self.set("bool", &outcome, test);
        for (field, value) in fields {
            self.line(format!("{part}.{field} = {part}.has_failed ? {part}.{field} : {value};"));
        }
        outcome
    }

    /// `reached` holds if the subscripts before this one are good.
    pub(super) fn defer_subscript(
        &mut self,
        access: &Access,
        (step, length): Subscript,
        reached: &str,
    ) -> String {
        let slot =
            self.slots(access.instruction, Action::Index { access: access.facts, length }, &[Problem::Index]);
        let (index, array, only) =
            (self.text(step.operand(2)), self.pointer(step.operand(0)), self.only_object(access));
        let mut fields = vec![("offset", array.offset.as_str()), ("index", &index)];
        fields.extend(only.is_none().then_some(("object", array.object.as_str())));
        let path = self.path_field(access).inspect(|field| fields.push(*field));
        let part = self.part(access, Some(step), |part| {
            let slot = with_path(slot, part, path.is_some());
            let object = only.map_or(format!("{part}.object"), |only| only.object);
            vec![
                format!("if ({part}.has_failed)"),
                format!("    clgdb_report(CLGDB_LOG, {slot}, {object}, {part}.offset, {part}.index, 0);"),
            ]
        });
        let outcome = self.note(&part, &format!("(ulong){index} < {length}"), &fields);
        self.line(format!("{part}.has_failed |= {reached}!{outcome};"));
        outcome
    }

    /// Access flags do not stop an access. They need no test in the loop, where the object is always the same: the
    /// last offset is kept anyway.
    pub(super) fn defer_access(
        &mut self,
        access: &Access,
        target: &Pointer,
        doubts: &Doubts,
        reached: &str,
    ) -> String {
        let (slot, only) = (self.access_slots(access), self.only_object(access));
        let (bytes, Doubts { mask, forbidding, .. }) = (access.facts.size, doubts);
        let has_flags = doubts.may_be_argument && *forbidding != "0";
        let mut fields = vec![("offset", target.offset.as_str())];
        if only.is_none() {
            fields.extend([("size", target.size.as_str()), ("object", &target.object)]);
        }
        let path = self.path_field(access).inspect(|field| fields.push(*field));
        let part = self.part(access, None, |part| {
            let slot = with_path(slot, part, path.is_some());
            let flagged = only.as_ref().filter(|_| has_flags).map(|Pointer { object, .. }| {
                format!(" || (({object} & ({forbidding})) && {part}.offset != CLGDB_NEVER)")
            });
            let own = (format!("{part}.size"), format!("{part}.object"));
            let (size, object) = only.clone().map_or(own, |only| (only.size, only.object));
            let facts = format!("{size}, {object}, {bytes}, {mask}, {forbidding}, -(long){part}.has_failed");
            let report = match doubts.concern_only_bounds() {
                true => format!("    clgdb_report(CLGDB_LOG, {slot}, {object}, {part}.offset, 0, 0);"),
                false => format!("    clgdb_examine(CLGDB_LOG, {slot}, {part}.offset, {facts});"),
            };
            vec![format!("if ({part}.has_failed{})", flagged.unwrap_or_default()), report]
        });
        let outcome = self.note(&part, &doubts.exact_test(access, target, self.checks_bounds()), &fields);
        let flagged = if has_flags && only.is_none() {
            format!(" || ({} & ({forbidding}))", target.object)
        } else {
            String::new()
        };
        self.line(format!("{part}.has_failed |= {reached}(!{outcome}{flagged});"));
        outcome
    }

    /// Defines the struct, and puts the reports into the code. The driver drops the fields that a guard leaves alone.
    pub(super) fn with_reports(&self, code: &str) -> String {
        if self.deferred.is_empty() {
            let lines = code.lines().filter(|line| ![DECLARATION, REPORTS].contains(&line.trim_start()));
            // Only a string can hold the user's own text.
            let tidy = |line: &str| match line.contains('"') {
                true => format!("{line}\n"),
                false => line.replace(PARAMETER, "").replace(ARGUMENT, "") + "\n",
            };
            return lines.map(tidy).collect();
        }
        let guards: Vec<_> = (0..self.deferred.len()).map(|index| format!("guard_{index}")).collect();
        let mut text = format!("typedef struct {{ clgdb_fault {}; }} clgdb_faults;\n", guards.join(", "));
        text += &format!("#define CLGDB_NO_FAULTS {{{}}}\n", vec!["{CLGDB_NEVER}"; guards.len()].join(", "));
        for line in code.lines() {
            match line.strip_suffix(REPORTS) {
                Some(indent) => text.extend(
                    self.deferred.iter().flat_map(|it| &it.report).map(|it| format!("{indent}{it}\n")),
                ),
                None => text.extend([line, "\n"]),
            }
        }
        text
    }
}
