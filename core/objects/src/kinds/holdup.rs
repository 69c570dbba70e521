//! The user events without which a command cannot start.
//!
//! A command's holdup is made from those of the commands that it waits for, and shares their parts. So an
//! enqueue costs the same however many commands are held.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_model::object::ObjectId;
use rustc_hash::FxHashSet;

use crate::registry::{Mark, Object, Weak};

#[derive(Clone, Default)]
pub struct Holdup(Option<Arc<Node>>);

struct Node {
    user_events: Vec<Weak<Object>>,
    earlier: Vec<Arc<Node>>,
    /// Whether all its user events, and those of the earlier nodes, are known to be set.
    is_over: AtomicBool,
}

fn is_unset(event: &Weak<Object>) -> bool {
    event.remembered().is_some_and(|event| event.has(Mark::UnsetUserEvent))
}

impl Holdup {
    /// Whether the command never had to wait for a user event.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// For a command that waits for these user events, and for the commands that have the `earlier` holdups.
    pub(crate) fn joining<'a>(
        user_events: Vec<Weak<Object>>,
        earlier: impl IntoIterator<Item = &'a Holdup>,
    ) -> Holdup {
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

    fn user_events(&self) -> impl Iterator<Item = &Weak<Object>> {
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
