//! The user events without which a command cannot start.
//!
//! A command's holdup is made from those of the commands that it waits for, and shares their parts. So an
//! enqueue costs the same however many commands are held.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use clgdb_model::object::ObjectId;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Wait;
use crate::call::Call;
use crate::registry::{Mark, Object, ObjectRef};
use crate::track::{commands, completion};

/// The holdups of the held commands whose events the application has.
static BY_EVENT: Mutex<FxHashMap<ObjectId, Holdup>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
static EVENT_COUNT: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Default)]
pub struct Holdup(Option<Arc<Node>>);

struct Node {
    user_events: Vec<ObjectRef>,
    earlier: Vec<Arc<Node>>,
    /// Whether all its user events, and those of the earlier nodes, are known to be set.
    is_over: AtomicBool,
}

/// What a queue's order makes a new command wait for.
#[derive(Clone, Default)]
pub struct QueueHoldups {
    of_all: Holdup,
    of_last_barrier: Holdup,
}

pub fn is_unset(event: &ObjectRef) -> bool {
    event.record().is_some_and(|event| event.has(Mark::UnsetUserEvent))
}

impl Holdup {
    /// For the command that `call` is about to enqueue.
    #[inline]
    pub fn of(call: &Call) -> Holdup {
        if commands::any_unset_user_event() { Holdup::of_wait(call) } else { Holdup::default() }
    }

    #[cold]
    fn of_wait(call: &Call) -> Holdup {
        let wait = Wait::of(call);
        let in_queue = call.subject().and_then(|queue| {
            let QueueHoldups { of_all, of_last_barrier } = queue.queue()?.holdups.clone();
            Some(if completion::is_in_order(queue) || wait.waits_for_all() {
                of_all
            } else {
                of_last_barrier
            })
        });
        let by_event = BY_EVENT.lock();
        let earlier = wait.events.iter().filter_map(|event| by_event.get(&event.id)).chain(&in_queue);
        Holdup::joining(wait.events.iter().copied().filter(is_unset).collect(), earlier)
    }

    pub(super) fn by(user_events: Vec<ObjectRef>) -> Holdup {
        Holdup::joining(user_events, [])
    }

    fn joining<'a>(user_events: Vec<ObjectRef>, earlier: impl IntoIterator<Item = &'a Holdup>) -> Holdup {
        let nodes = earlier.into_iter().filter(|holdup| holdup.lasts()).filter_map(|holdup| holdup.0.clone());
        let mut earlier: Vec<_> = nodes.collect();
        earlier.dedup_by(|one, other| Arc::ptr_eq(one, other));
        if user_events.is_empty() && earlier.len() < 2 {
            return Holdup(earlier.pop());
        }
        Holdup(Some(Arc::new(Node { user_events, earlier, is_over: false.into() })))
    }

    /// Each node that may still have an unset user event, once.
    fn nodes(&self) -> impl Iterator<Item = &Node> {
        let (mut open, mut seen) = (Vec::from_iter(self.0.as_deref()), FxHashSet::default());
        std::iter::from_fn(move || {
            let node = open.pop()?;
            let earlier = node.earlier.iter().filter(|node| !node.is_over.load(Relaxed));
            open.extend(earlier.filter(|node| seen.insert(Arc::as_ptr(node))).map(|node| &**node));
            Some(node)
        })
    }

    fn user_events(&self) -> impl Iterator<Item = &ObjectRef> {
        self.nodes().flat_map(|node| &node.user_events)
    }

    /// Whether the command still cannot start.
    pub fn lasts(&self) -> bool {
        let lasts = self.user_events().any(is_unset);
        if !lasts {
            self.nodes().for_each(|node| node.is_over.store(true, Relaxed));
        }
        lasts
    }

    /// For an event that is not set yet.
    pub fn includes(&self, event: ObjectId) -> bool {
        self.user_events().any(|own| own.id == event)
    }

    /// Whether its own user events let the program keep this command back until `other` has run.
    pub fn may_outlast(&self, other: &Holdup) -> bool {
        self.user_events().any(|event| !other.includes(event.id))
    }
}

/// A long chain would overflow the stack if each node dropped the next.
impl Drop for Node {
    fn drop(&mut self) {
        while let Some(node) = self.earlier.pop() {
            self.earlier.extend(
                Arc::into_inner(node).into_iter().flat_map(|mut last| std::mem::take(&mut last.earlier)),
            );
        }
    }
}

/// Notes the holdup of the command that `call` has enqueued.
#[inline]
pub fn add(call: &Call, queue: &Object, holdup: Holdup) {
    if holdup.0.is_none() {
        return;
    }
    if let Some(event) = call.event {
        let mut by_event = BY_EVENT.lock();
        by_event.insert(event.id(), holdup.clone());
        EVENT_COUNT.store(by_event.len(), Relaxed);
    }
    let Some(mut state) = queue.queue() else { return };
    if call.entry() == clgdb_api::Entry::clEnqueueBarrierWithWaitList {
        state.holdups.of_last_barrier = holdup.clone();
    }
    state.holdups.of_all = match completion::is_in_order(queue) {
        true => holdup,
        false => Holdup::joining(Vec::new(), [&state.holdups.of_all, &holdup]),
    };
}

/// For the event of a command that has ended.
#[inline]
pub fn forget(event: ObjectId) {
    if EVENT_COUNT.load(Relaxed) > 0 {
        let mut by_event = BY_EVENT.lock();
        by_event.remove(&event);
        EVENT_COUNT.store(by_event.len(), Relaxed);
    }
}
