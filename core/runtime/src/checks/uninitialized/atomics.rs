//! Which bits are unwritten after an atomic update.

use clgdb_kernel_abi::manifest::Change;

/// An integer of up to 64 bits, with the mask of its unwritten bits.
#[derive(Clone, Copy)]
pub struct Word {
    pub value: u64,
    pub bits: u64,
}

pub fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |high, byte| high << 8 | u64::from(*byte))
}

impl Word {
    /// The least and the greatest value that it may have. Flipping the `sign` bit puts signed ones in order.
    fn range(self, sign: u64) -> (u64, u64) {
        ((self.value ^ sign) & !self.bits, (self.value ^ sign) | self.bits)
    }

    /// Whether the two differ in a bit that is written in both.
    pub fn differs_from(self, other: Word) -> bool {
        (self.value ^ other.value) & !(self.bits | other.bits) != 0
    }
}

/// `all` has the bits of the word's type.
pub fn updated(change: Change, old: Word, operand: Word, all: u64) -> u64 {
    let any = old.bits | operand.bits;
    match change {
        Change::And => any & (old.value | old.bits) & (operand.value | operand.bits),
        Change::Or => any & !(old.value & !old.bits) & !(operand.value & !operand.bits),
        Change::Xor => any,
        Change::Min | Change::Max | Change::UnsignedMin | Change::UnsignedMax => {
            let sign = if matches!(change, Change::Min | Change::Max) { all ^ all >> 1 } else { 0 };
            let pick = if matches!(change, Change::Min | Change::UnsignedMin) { u64::min } else { u64::max };
            let ((old_low, old_high), (low, high)) = (old.range(sign), operand.range(sign));
            u64::MAX.unbounded_shr((pick(old_low, low) ^ pick(old_high, high)).leading_zeros())
        }
        // A carry may reach any bit above an unwritten one.
        Change::Other | Change::Masked | Change::LoneLane => (any | any.wrapping_neg()) & all,
    }
}
