//! The words for a race that atomic operations were meant to prevent.

use clgdb_kernel_abi::fences::Memory;
use clgdb_model::finding::{Location, Severity};

use crate::launch::Fault;

/// The atomic operation that follows the earlier access, and that the later one's work-item has seen.
pub struct Handover {
    /// Of its atomic object.
    pub name: String,
    pub location: Option<Location>,
    pub lack: Lack,
}

/// Why it does not order the two accesses.
pub enum Lack {
    /// It is one of OpenCL 1.x.
    NoFence,
    NotReleased {
        is_relaxed: bool,
    },
    NotAcquired,
    /// Another work-item's store has ended its release sequence.
    Overwritten,
    Scope,
    SubGroupScope,
    /// It is in another address space.
    Space,
}

impl Handover {
    fn shown_in(&self, fault: Fault) -> Fault {
        fault.related(
            format!("{} is updated here, after the earlier access", self.name),
            self.location.clone(),
        )
    }

    pub fn explain(&self, fault: Fault, memory: Memory) -> Fault {
        let (name, fence) = (&self.name, memory.fence_name());
        self.shown_in(fault).help(match self.lack {
            Lack::NoFence => format!(
                "the update of {name} orders no other access: put mem_fence({fence}) between the earlier access and it"
            ),
            Lack::NotReleased { is_relaxed } => format!(
                "the update of {name} has memory_order_{}, which publishes no other access: give it \
                 memory_order_acq_rel, or memory_order_release and the read of {name} memory_order_acquire",
                if is_relaxed { "relaxed" } else { "acquire" }
            ),
            Lack::NotAcquired => format!(
                "the earlier access is released, but not acquired: read {name} with memory_order_acquire or \
                 memory_order_acq_rel, in a scope that holds both work-items"
            ),
            Lack::Overwritten => format!(
                "another work-item has stored to {name} since, which ends the release sequence: have that work-item \
                 acquire {name} and store with memory_order_release, or use atomic_exchange"
            ),
            Lack::SubGroupScope => {
                format!("the update of {name} reaches only its own sub-group: give it memory_scope_work_group")
            }
            Lack::Scope => format!("the update of {name} reaches only its own group: give it memory_scope_device"),
            Lack::Space => format!(
                "{name} is in another address space, and orders only that: use memory_order_seq_cst, or fences with \
                 CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"
            ),
        })
    }
}

fn as_warning(mut fault: Fault, help: &str) -> Fault {
    fault.finding.severity = Severity::Warning;
    fault.help(help)
}

/// For accesses that an idiom of OpenCL 1.x orders.
pub fn unpromised(fault: Fault, handover: Option<Handover>, is_across_groups: bool) -> Fault {
    let help = match is_across_groups {
        true => {
            "this often works, but mem_fence, barrier and the atomic functions of OpenCL 1.x order nothing between \
             groups: use memory_order_acq_rel with memory_scope_device after a global barrier, or a second launch"
        }
        false => {
            "this often works, but nothing promises it: use a barrier, or put \
             mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE) before the atomic update and after the atomic read"
        }
    };
    as_warning(handover.iter().fold(fault, |fault, handover| handover.shown_in(fault)), help)
}

pub fn volatile_flag(fault: Fault) -> Fault {
    as_warning(
        fault,
        "this often works, but a volatile access is not atomic: read and write the flag with atomic functions",
    )
}
