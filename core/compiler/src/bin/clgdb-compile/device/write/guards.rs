//! The conditions under which an access may happen. One that fails has written to the log.

use clgdb_kernel_abi::device::Problem;
use clgdb_kernel_abi::manifest::{Action, Operation, Space};
use clgdb_model::finding::Kind;

use super::Writer;
use super::pointers::Pointer;
use crate::accesses::{Access, Reach};
use crate::device::analysis::pointers::{Displacement, Origin};
use crate::device::analysis::ranges::Range;
use crate::device::prepare::Subscript;
use crate::llvm::Value;

/// What is left to check about an access once the kernel has been analysed.
pub struct Doubts {
    pub subscripts: Vec<Subscript>,
    pub may_be_outside: bool,
    /// Whether it may be misaligned even if the kernel's argument is aligned.
    pub may_be_misaligned: bool,
    pub may_be_unknown: bool,
    /// The low bits of the offset that must be zero.
    pub mask: u64,
    /// The access flags that forbid it.
    pub forbidding: &'static str,
    /// Whether it may go through an argument in global memory, which has flags and may be misaligned.
    pub may_be_argument: bool,
}

impl Doubts {
    fn concern_object(&self) -> bool {
        self.may_be_outside
            || self.may_be_misaligned
            || (self.may_be_argument && (self.mask > 0 || self.forbidding != "0"))
    }

    /// Whether a failed test can only mean that the access is outside. A driver compiles that report sooner.
    pub fn concern_only_bounds(&self) -> bool {
        !(self.may_be_argument || self.may_be_misaligned || self.may_be_unknown)
    }

    pub fn are_none(&self) -> bool {
        self.subscripts.is_empty() && !self.concern_object()
    }

    /// The test that tells whether an access may happen, whatever its object's flags.
    pub fn exact_test(&self, access: &Access, at: &Pointer, checks_bounds: bool) -> String {
        let (Pointer { offset, size, object, .. }, bytes, mask) = (at, access.facts.size, self.mask);
        let skew = if self.may_be_argument && !self.may_be_misaligned { mask } else { 0 };
        let inside = match checks_bounds {
            true => format!("(ulong)({offset}) < CLGDB_LIMIT({size}, {object}, {bytes}, CLGDB_SKEW({skew}))"),
            false => format!("!({object} & CLGDB_SKEW({skew}))"),
        };
        match self.may_be_misaligned {
            true => {
                format!("({inside}) & (!({offset} & {mask}) || !(CLGDB_ADDRESS({}) & {mask}))", at.address())
            }
            false => inside,
        }
    }

    /// The test that nearly every good access passes, at the cost of one comparison.
    pub fn quick_test(&self, access: &Access, at: &Pointer) -> Option<String> {
        let (Pointer { offset, size, object, .. }, bytes) = (at, access.facts.size);
        let suspect = match (self.may_be_argument, self.mask) {
            (false, _) => "0".into(),
            (true, 0) => self.forbidding.into(),
            (true, mask) => format!("{} | CLGDB_SKEW({mask})", self.forbidding),
        };
        let alignment =
            if self.may_be_misaligned { format!(" && !(({offset}) & {})", self.mask) } else { String::new() };
        self.concern_object().then(|| {
            format!("(ulong)({offset}) < CLGDB_LIMIT({size}, {object}, {bytes}, {suspect}){alignment}")
        })
    }
}

impl Writer<'_> {
    pub(super) fn doubts(&self, access: &Access) -> Doubts {
        let (pointers, ranges) = (&self.analysis.pointers, &self.analysis.ranges);
        let (at, origins) = (access.instruction, pointers.facts(access.pointer()).origins);
        let flow = self.flow(at.function());
        let may_stray = |(step, length): &&Subscript| {
            !ranges
                .at(flow, step.operand(2), at.block())
                .is_within(Range { low: 0, high: i128::from(*length) - 1 })
        };
        let has_subscripts = self.checks_bounds() && matches!(access.reach, Reach::AtPointer);
        let subscripts = self.program.subscripts(at, access.operand).iter().filter(|_| has_subscripts);
        let mask = if self.checks(Kind::Misaligned) { access.facts.alignment.clamp(1, 128) - 1 } else { 0 };
        Doubts {
            subscripts: subscripts.filter(may_stray).copied().collect(),
            may_be_outside: self.checks_bounds() && !pointers.is_inside(flow, ranges, access),
            may_be_misaligned: mask > 0 && !pointers.is_aligned(access),
            may_be_unknown: origins.contains(&Origin::Unknown),
            mask,
            forbidding: match access.facts.operation {
                _ if !self.checks(Kind::AccessFlags) => "0",
                Operation::Read => "CLGDB_NO_READS",
                Operation::Write => "CLGDB_NO_WRITES",
                _ => "CLGDB_NO_READS | CLGDB_NO_WRITES",
            },
            may_be_argument: !matches!(access.pointer().space(), Some(Space::Private | Space::Local))
                && origins.iter().any(|origin| match origin {
                    Origin::Parameter(_) => !self.translation.premises.has_plain_arguments,
                    origin => *origin == Origin::Unknown,
                }),
        }
    }

    /// Where an access goes.
    pub(super) fn target(&mut self, access: &Access) -> Pointer {
        self.pointer(access.pointer()).moved(&self.displacement(&Displacement::of_access(access)))
    }

    /// The condition for an access at `target`, unless it is sure to be good and needs no notes.
    pub(super) fn guard(&mut self, access: &Access, target: &Pointer) -> Option<String> {
        let is_covered = self.body.hoisted.as_ref().is_some_and(|hoisted| hoisted.covers(access));
        let mut conditions = if is_covered { Vec::new() } else { self.tests(access, target) };
        conditions.extend(self.recordings(access, target));
        conditions.extend(self.content_notes(access, target, !is_covered));
        if !is_covered {
            conditions.extend(self.byte_notes(access, target));
        }
        (!conditions.is_empty()).then(|| conditions.join(" && "))
    }

    fn tests(&mut self, access: &Access, target: &Pointer) -> Vec<String> {
        let doubts = self.doubts(access);
        let (is_deferred, mut conditions) = (self.is_deferred(access, &doubts), Vec::new());
        let reached =
            |conditions: &[String]| conditions.iter().map(|it| format!("{it} & ")).collect::<String>();
        for subscript in doubts.subscripts.iter().copied() {
            conditions.push(match is_deferred {
                true => self.defer_subscript(access, subscript, &reached(&conditions)),
                false => self.subscript_guard(access, subscript),
            });
        }
        if let Some(test) = doubts.quick_test(access, target) {
            conditions.push(match is_deferred {
                true => self.defer_access(access, target, &doubts, &reached(&conditions)),
                false => format!("({test} || {})", self.examination(access, target, &doubts)),
            });
        }
        conditions
    }

    /// The conditions for all the accesses of an instruction.
    pub(super) fn guards(&mut self, accesses: &[Access]) -> Option<String> {
        let guard = |access| {
            let target = self.target(access);
            self.guard(access, &target)
        };
        accesses.iter().filter_map(guard).reduce(|all, next| format!("{all} && {next}"))
    }

    fn subscript_guard(&mut self, access: &Access, (step, length): Subscript) -> String {
        let action = Action::Index { access: access.facts, length };
        let slot = self.slots(access.instruction, action, &[Problem::Index]);
        let (index, Pointer { offset, object, .. }) =
            (self.text(step.operand(2)), self.pointer(step.operand(0)));
        format!(
            "((ulong){index} < {length} || clgdb_report(CLGDB_LOG, {slot}, {object}, {offset}, {index}, 0))"
        )
    }

    /// The slots that `clgdb_examine` writes to.
    pub(super) fn access_slots(&mut self, access: &Access) -> usize {
        let problems = [Problem::Outside, Problem::Misaligned, Problem::Forbidden];
        self.slots(access.instruction, Action::Access(access.facts), &problems)
    }

    fn examination(&mut self, access: &Access, target: &Pointer, doubts: &Doubts) -> String {
        let slot = self.access_slots(access);
        let (Pointer { offset, size, object, .. }, Doubts { mask, forbidding, .. }) = (target, doubts);
        if doubts.concern_only_bounds() {
            return format!("clgdb_report(CLGDB_LOG, {slot}, {object}, {offset}, 0, 0)");
        }
        // Taking a private variable's address would keep it out of registers.
        let address = match doubts.may_be_misaligned || doubts.may_be_unknown {
            true => format!("CLGDB_ADDRESS({})", target.address()),
            false => format!("{object} / CLGDB_SKEW(1)"),
        };
        let facts = format!(
            "{slot}, {offset}, {size}, {object}, {}, {mask}, {forbidding}, {address}",
            access.facts.size
        );
        match access.pointer().space().filter(|_| doubts.may_be_unknown) {
            Some(space) => format!("clgdb_search(CLGDB_LOG, clgdb_objects, {}, {facts})", space as u32),
            None => format!("clgdb_examine(CLGDB_LOG, {facts})"),
        }
    }

    /// Writes an operation that happens only if `guard` holds. Its result is zero otherwise.
    pub(super) fn guarded(&mut self, instruction: Value, guard: Option<String>, operation: &str) {
        let has_result = instruction.ty() != crate::llvm::Type::void();
        let statement = if has_result {
            format!("{} = {operation};", self.result(instruction))
        } else {
            format!("{operation};")
        };
        self.line_if(guard.as_deref(), &statement);
        if has_result && guard.is_some() {
            let (name, zero) = (self.name(instruction), self.zero(instruction.ty()));
            self.line(format!("else {name} = {zero};"));
        }
    }

    pub(super) fn line_if(&mut self, guard: Option<&str>, statement: &str) {
        match guard {
            Some(guard) => {
                self.line(format!("if ({guard})"));
                self.line(format!("    {statement}"));
            }
            None => self.line(statement),
        }
    }
}
