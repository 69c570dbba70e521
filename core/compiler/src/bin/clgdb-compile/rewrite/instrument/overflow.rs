//! `overflow`, for a sum, a difference or a product of signed scalars.

use clgdb_kernel_abi::manifest::{Action, Overflow};
use clgdb_model::finding::Kind;

use super::Pass;
use super::shadow::any_bit;
use crate::llvm::{Type, Value};
use crate::rewrite::overflow::signed_operation;
use crate::rewrite::prelude;

impl Pass<'_, '_> {
    /// The instruction must have its shadow: what is made from an unwritten operand overflows only by chance.
    pub(super) fn watch_overflow(&mut self, instruction: Value) {
        let Some((operator, test)) = signed_operation(instruction) else { return };
        if !self.rewrite.checks.has(Kind::Overflow) || instruction.ty().lanes().is_some() {
            return;
        }
        let (build, bits) = (self.module.before(instruction), instruction.ty().lane_bits());
        let overflows = build.extract(build.intrinsic(test, &instruction.operands()), 1);
        let is_unwritten = any_bit(&build, self.shadow(instruction).bits);
        let [left, right] = [0, 1].map(|place| build.sign_extend(instruction.operand(place), Type::int(64)));
        let site = self.rewrite.site(instruction, Action::Overflow(Overflow::Signed { operator, bits }));
        build.call_named(prelude::OVERFLOW, Type::void(), &[overflows, is_unwritten, left, right, site]);
    }
}
