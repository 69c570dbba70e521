//! The fault for code that the compiler has found to be wrong, and has put into words.

use clgdb_kernel_abi::manifest::Flaw;

use crate::launch::Fault;

pub fn flaw(flaw: &Flaw) -> Fault {
    let mut fault = Fault::new(flaw.kind, flaw.message.clone());
    (fault.finding.severity, fault.finding.help) = (flaw.severity, flaw.help.clone());
    flaw.related.iter().cloned().fold(fault, |fault, (label, at)| fault.related(label, Some(at)))
}
