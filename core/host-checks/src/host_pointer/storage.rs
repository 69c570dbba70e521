//! Checks the program's own memory behind objects with `CL_MEM_USE_HOST_PTR`, when a command uses them.
//!
//! As with a transfer, it is looked at again at the first moment at which the program could know of any command's end.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Entry;
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::object::ObjectId;
use clgdb_model::rectangle::overlap;
use clgdb_objects::commands::access::{self, Use};
use clgdb_objects::commands::ledger;
use clgdb_objects::{Call, Memory, Phase, Stack, Stage, Typed, Weak};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::owner::Owner;
use super::tells_unseen;
use crate::allowance::{Allowance, Grant, SYSTEM_CALL};
use crate::blindness::Blindness;

const COST_OF_A_LOOK: usize = 4 * SYSTEM_CALL;

#[derive(Default)]
pub struct Storages {
    has_any: AtomicBool,
    /// Its own, so that a program with many such objects leaves the other checks theirs.
    allowance: Allowance,
    by_object: Mutex<FxHashMap<ObjectId, Storage>>,
    /// The objects over SVM, each with its allocation.
    allocations: Mutex<FxHashMap<ObjectId, [Weak<Memory>; 2]>>,
    /// The storage that commands have used since the program could last learn of an end, each with the latest one's call.
    in_use: Mutex<FxHashMap<ObjectId, (Storage, Stack)>>,
}

#[derive(Clone)]
struct Storage {
    object: Weak<Memory>,
    owner: Arc<Owner>,
    /// The one that created the object.
    thread: u32,
}

impl Storages {
    pub fn stages(&'static self, blindness: &'static Blindness) -> [Stage; 3] {
        let creations = Stage::new(
            Phase::Watch,
            |entry, config| {
                let starts = ["clCreateBuffer", "clCreateImage"];
                starts.iter().any(|start| entry.name().starts_with(start)) && config.checks(Kind::HostPointer)
            },
            |call| _ = self.create(call),
        );
        let uses = Stage::new(
            Phase::Watch,
            |entry, config| entry.name().starts_with("clEnqueue") && config.checks(Kind::HostPointer),
            |call| {
                if self.has_any.load(Relaxed) {
                    self.check_uses(call);
                }
            },
        );
        let waits = Stage::new(
            Phase::Watch,
            |entry, config| {
                (ledger::may_reveal(entry) || tells_unseen(entry) || entry == Entry::clSetUserEventStatus)
                    && config.checks(Kind::HostPointer)
            },
            |call| {
                if self.has_any.load(Relaxed) && !call.is_non_blocking() {
                    self.around_wait(call, blindness);
                }
            },
        );
        [creations.unless_plain(), waits, uses]
    }

    /// From now on the program may know that any command has ended.
    pub fn forget_commands(&self) {
        if self.has_any.load(Relaxed) {
            self.in_use.lock().clear();
        }
    }

    #[inline(never)]
    fn around_wait(&self, call: &mut Call, blindness: &Blindness) {
        // The lock is kept, so that no other thread's wait returns to the program meanwhile.
        let mut in_use = self.in_use.lock();
        let can_judge = !blindness.is_blind() && !blindness.has_destructor_callbacks();
        let lost = |(storage, stack): (Storage, Stack)| Some((storage.loss(call)?, storage.object.id, stack));
        let lost: Vec<_> =
            in_use.drain().filter(|_| can_judge).map(|(_, used)| used).filter_map(lost).collect();
        drop(in_use);
        for (fate, object, stack) in lost {
            self.by_object.lock().remove(&object);
            let message = format!(
                "the CL_MEM_USE_HOST_PTR memory of {object} {fate} before the program knew that this command had finished"
            );
            let help = "wait for the command first: clReleaseMemObject does not";
            let related = vec![call.stack.related(format!("that happened before this {}", call.entry()))];
            call.report_at(
                stack,
                Finding { related, help: Some(help.into()), ..Finding::new(Kind::HostPointer, message) },
            );
        }
        call.proceed();
        self.forget_commands();
    }

    fn can_afford_look(&self, call: &Call) -> bool {
        self.allowance.ask(call.stack, COST_OF_A_LOOK, COST_OF_A_LOOK) != Grant::Nothing
    }

    fn create(&self, call: &mut Call) -> Option<()> {
        call.proceed();
        let object: Memory = call.created?.cast()?;
        let start = object.host_pointer()?;
        self.has_any.store(true, Relaxed);
        if let Some(allocation) = call.process.allocations.containing(start) {
            let mut all = self.allocations.lock();
            if all.len() == all.capacity() {
                all.retain(|_, [object, _]| object.alive().is_some());
            }
            all.insert(object.id(), [object.weak(), allocation.weak()]);
            return None;
        }
        self.can_afford_look(call).then_some(())?;
        let owner = Owner::of(start..start + object.size() as usize, call.stack_end())?;
        let mut all = self.by_object.lock();
        if all.len() == all.capacity() {
            all.retain(|_, storage| storage.object.alive().is_some());
        }
        all.insert(
            object.id(),
            Storage { object: object.weak(), owner: owner.into(), thread: call.thread.id() },
        );
        Some(())
    }

    #[inline(never)]
    fn check_uses(&self, call: &mut Call) {
        let mut uses = access::uses(call);
        uses.retain(|used| used.object.root().host_pointer().is_some());
        if uses.is_empty() {
            return;
        }
        let lost = self
            .can_afford_look(call)
            .then(|| uses.iter().find_map(|used| self.look(call, used.object.root())));
        if let Some(finding) = lost.flatten().or_else(|| shared_storage(call, &uses)) {
            call.report(finding);
        }
        if !call.succeeds() {
            self.forget_commands();
        }
    }

    /// Each object's loss is told once.
    fn look(&self, call: &Call, root: Memory) -> Option<Finding> {
        let fate = self.loss_of_allocation(root).or_else(|| self.loss_of_own_memory(call, root))?;
        let message = format!("{} uses {}, whose CL_MEM_USE_HOST_PTR memory {fate}", call.entry(), root.id());
        let help = "that memory is the object's storage, so keep it until the object is destroyed; \
                    or create the object with CL_MEM_COPY_HOST_PTR";
        Some(Finding {
            related: root.created_here().into_iter().collect(),
            help: Some(help.into()),
            ..Finding::new(Kind::HostPointer, message)
        })
    }

    fn loss_of_allocation(&self, root: Memory) -> Option<&'static str> {
        let mut all = self.allocations.lock();
        let is_freed = all.get(&root.id())?[1].alive().is_none_or(|allocation| allocation.is_released());
        is_freed.then(|| all.remove(&root.id())).map(|_| "is SVM that has been freed")
    }

    fn loss_of_own_memory(&self, call: &Call, root: Memory) -> Option<&'static str> {
        let mut all = self.by_object.lock();
        let storage = all.get(&root.id())?;
        let Some(fate) = storage.loss(call) else {
            self.in_use.lock().insert(root.id(), (storage.clone(), call.stack));
            return None;
        };
        all.remove(&root.id());
        self.in_use.lock().remove(&root.id());
        Some(fate)
    }
}

impl Storage {
    fn loss(&self, call: &Call) -> Option<&'static str> {
        self.owner.loss((self.thread == call.thread.id()).then(|| call.stack_end()))
    }
}

/// A device may keep a copy for each object, so that a write through one is lost to the other. Objects over shared
/// virtual memory have no such copies.
fn shared_storage(call: &Call, uses: &[Use]) -> Option<Finding> {
    let span = |used: &Use| {
        let start = used.object.root().host_pointer()? + used.object.root_offset() as usize;
        call.process
            .allocations
            .containing(start)
            .is_none()
            .then(|| start..start + used.object.size() as usize)
    };
    let shares = |one: &Use, other: &Use| {
        one.object.root() != other.object.root()
            && span(one).zip(span(other)).is_some_and(|(a, b)| overlap(&a, &b))
    };
    let (written, other) = (uses.iter().filter(|used| used.writes))
        .find_map(|written| Some((written, uses.iter().find(|other| shares(written, other))?)))?;
    let [written, other] = [written, other].map(|used| used.object.root());
    let message = format!(
        "{} may write {} and also uses {}, which has the same CL_MEM_USE_HOST_PTR memory",
        call.entry(),
        written.id(),
        other.id()
    );
    Some(Finding {
        related: written.created_here().into_iter().chain(other.created_here()).collect(),
        help: Some("create one buffer over that memory, and pass it twice or make sub-buffers of it".into()),
        ..Finding::new(Kind::HostPointer, message)
    })
}
