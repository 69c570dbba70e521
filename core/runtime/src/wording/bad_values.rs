//! The words for the use of an unwritten value, or of a quotient by zero.

use clgdb_kernel_abi::device::Purpose;
use clgdb_kernel_abi::manifest::{Action, Use};
use clgdb_model::finding::Kind;

use super::Subject;
use crate::launch::Fault;

pub const USED_HERE: &str = "the result is used here";

/// The start of a sentence that ends in the value's source. `target` is where a stored value goes.
pub fn use_of(purpose: Purpose, target: impl FnOnce() -> String) -> String {
    match purpose {
        Purpose::Decides(Use::Branch) => "this condition depends on".into(),
        Purpose::Decides(Use::Address) => "this address depends on".into(),
        Purpose::Decides(Use::Print) => "an argument of printf depends on".into(),
        Purpose::Stored { is_computed: true } => {
            format!("the value written to {} is computed from", target())
        }
        Purpose::Stored { is_computed: false } => format!("the value written to {} comes from", target()),
    }
}

/// `action` is that of the division, or else that of the quotient's use.
pub fn division_by_zero(action: &Action) -> Fault {
    let message = match action {
        Action::Division { is_remainder: true } => "integer remainder of a division by zero",
        Action::Division { .. } => "integer division by zero",
        _ => "the value used here comes from an integer division by zero",
    };
    Fault::new(Kind::DivideByZero, message.into())
        .help("devices give some value and no error; clgdb divides by 1")
}

impl Subject<'_> {
    /// For a buffer or local memory.
    pub fn unwritten_part(&self, offset: i64, size: u64) -> String {
        format!("{}, {}", self.part(offset, size), self.unwritten_memory())
    }

    pub fn unwritten_memory(&self) -> String {
        format!("uninitialised memory in {}", self.title)
    }

    pub fn unwritten_variable(&self) -> String {
        format!("{}, which is uninitialised", self.title)
    }

    /// Completes a fault whose value comes from this buffer or local memory.
    pub fn blame_memory(&self, fault: Fault) -> Fault {
        self.named_in(fault)
            .help("buffers and local memory start with no defined contents: write or fill them first")
    }
}
