//! What a command or a wait has to wait for: earlier commands, and in the end user events.

use std::collections::VecDeque;
use std::sync::Arc;

use clgdb_api::Entry;
use clgdb_model::object::ObjectId;
use opencl_sys::CL_COMPLETE;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::call::Call;
use crate::kinds::event::Failure;
use crate::kinds::holdup::Holdup;
use crate::kinds::queue::Pending;
use crate::kinds::{Event, Queue};
use crate::process::Process;
use crate::registry::{Object, Typed, Weak};
use crate::stack::Stack;

/// What a call waits for directly.
#[derive(Clone)]
pub struct Wait {
    entry: Entry,
    queue: Option<ObjectId>,
    events: Vec<Weak<Event>>,
}

impl Wait {
    /// Ask before the call proceeds, since its new event may replace one in its wait list.
    pub fn of(call: &Call) -> Wait {
        Wait {
            entry: call.entry(),
            queue: call.subject().filter(|_| call.entry() != Entry::clWaitForEvents).map(Object::id),
            events: call.awaited_events().map(Event::weak).collect(),
        }
    }

    /// Whether it waits for all the earlier commands even of an out-of-order queue.
    pub fn waits_for_all(&self) -> bool {
        use Entry::*;
        let takes_all = matches!(
            self.entry,
            clFinish | clReleaseCommandQueue | clEnqueueMarker | clEnqueueMarkerWithWaitList
        );
        (takes_all || self.is_barrier()) && self.events.is_empty()
    }

    /// Whether all the later commands even of an out-of-order queue wait for it.
    pub fn is_barrier(&self) -> bool {
        use Entry::*;
        matches!(self.entry, clEnqueueBarrierWithWaitList | clEnqueueBarrier | clEnqueueWaitForEvents)
    }

    pub fn events(&self) -> impl Iterator<Item = ObjectId> {
        self.events.iter().map(|event| event.id)
    }
}

fn is_unset(event: &Weak<Event>) -> bool {
    event.remembered().is_some_and(Event::is_unset_user_event)
}

impl Holdup {
    /// For the command that `call` is about to enqueue.
    #[inline]
    pub fn of(call: &Call) -> Holdup {
        if call.process.queues.any_unset_user_event() { holdup_of_wait(call) } else { Holdup::default() }
    }
}

#[cold]
fn holdup_of_wait(call: &Call) -> Holdup {
    let wait = Wait::of(call);
    let in_queue = call.queue().and_then(|queue| {
        let (state, follows_all) = (queue.state()?, queue.is_in_order() || wait.waits_for_all());
        Some(if follows_all { &state.holdup_of_all } else { &state.holdup_of_last_barrier }.clone())
    });
    let earlier: Vec<_> = call.awaited_events().filter_map(Event::holdup).chain(in_queue).collect();
    Holdup::joining(wait.events.iter().copied().filter(is_unset).map(Weak::untyped).collect(), &earlier)
}

/// Notes the holdup of the command that `call` has enqueued, for the commands that follow it in its queue.
#[inline]
pub(crate) fn note_holdup(call: &Call, queue: Queue, holdup: &Holdup) {
    let Some(mut state) = (!holdup.is_empty()).then(|| queue.state()).flatten() else { return };
    if call.entry() == Entry::clEnqueueBarrierWithWaitList {
        state.holdup_of_last_barrier = holdup.clone();
    }
    state.holdup_of_all = match queue.is_in_order() {
        true => holdup.clone(),
        false => Holdup::joining(Vec::new(), [&state.holdup_of_all, holdup]),
    };
}

/// A command that is not known to have ended.
pub struct Command {
    pub entry: Entry,
    pub stack: Stack,
    pub queue: ObjectId,
    pub event: Option<ObjectId>,
    wait: Wait,
    pending: Arc<Pending>,
}

struct QueueContents {
    is_in_order: bool,
    commands: Vec<Command>,
}

/// The commands of all queues at one moment.
pub struct Graph {
    queues: FxHashMap<ObjectId, QueueContents>,
    by_event: FxHashMap<ObjectId, (ObjectId, usize)>,
}

/// One step back from a wait.
pub struct Step<'a> {
    pub command: &'a Command,
    /// Whether it was reached by its event, and not by its place in a queue.
    pub by_event: bool,
    from: Option<usize>,
}

/// All that a wait depends on, nearest first.
#[derive(Default)]
pub struct Prerequisites<'a> {
    pub steps: Vec<Step<'a>>,
    /// The unset ones, each with the step that waits for it.
    user_events: Vec<(Weak<Event>, Option<usize>)>,
}

impl Graph {
    pub fn now(process: &Process) -> Graph {
        Graph::of(process, |_| true)
    }

    /// Asks the driver about each command, which is slow.
    pub fn of_unfinished(process: &Process) -> Graph {
        Graph::of(process, |pending| pending.status() > CL_COMPLETE)
    }

    fn of(process: &Process, is_wanted: impl Fn(&Pending) -> bool) -> Graph {
        let mut graph = Graph { queues: FxHashMap::default(), by_event: FxHashMap::default() };
        for object in process.queues.all() {
            let queue = object.id();
            let describe = |pending: &Arc<Pending>| Command {
                pending: pending.clone(),
                entry: pending.entry,
                stack: pending.stack,
                queue,
                event: pending.visible.map(|event| event.id),
                wait: Wait { entry: pending.entry, queue: Some(queue), events: pending.waits_for.to_vec() },
            };
            let commands: Vec<_> = object.pending().iter().filter(|it| is_wanted(it)).map(describe).collect();
            let events = commands.iter().enumerate().filter_map(|(at, it)| Some((it.event?, (queue, at))));
            graph.by_event.extend(events);
            graph.queues.insert(queue, QueueContents { is_in_order: object.is_in_order(), commands });
        }
        graph
    }

    /// For a wait that comes after all that is in its queue.
    pub fn prerequisites(&self, wait: &Wait) -> Prerequisites<'_> {
        self.search(wait, usize::MAX)
    }

    /// Whether some command can run without a user event being set first.
    pub fn has_free_command(&self) -> bool {
        self.queues.values().any(|queue| {
            let foremost = queue.commands.iter().take(if queue.is_in_order { 1 } else { usize::MAX });
            foremost.enumerate().any(|(at, command)| self.search(&command.wait, at).user_events.is_empty())
        })
    }

    fn search(&self, wait: &Wait, position: usize) -> Prerequisites<'_> {
        let mut found = Prerequisites::default();
        let mut seen = FxHashSet::default();
        // For each queue, how many of its first commands have all been reached.
        let mut covered: FxHashMap<ObjectId, usize> = FxHashMap::default();
        let mut open = VecDeque::from([(wait, position, None)]);
        while let Some((wait, position, from)) = open.pop_front() {
            let is_new = |event: &&Weak<Event>| found.user_events.iter().all(|(it, _)| it.id != event.id);
            let unset: Vec<_> = wait.events.iter().filter(|event| is_unset(event)).filter(is_new).collect();
            found.user_events.extend(unset.into_iter().map(|event| (*event, from)));
            let by_event = wait.events.iter().filter_map(|event| self.by_event.get(&event.id));
            let by_place = self.earlier(wait, position, &mut covered);
            for (place, by_event) in by_event.map(|it| (*it, true)).chain(by_place.map(|it| (it, false))) {
                if seen.insert(place) {
                    let command = &self.queues[&place.0].commands[place.1];
                    open.push_back((&command.wait, place.1, Some(found.steps.len())));
                    found.steps.push(Step { command, by_event, from });
                }
            }
        }
        found
    }

    /// The commands before `position` that the queue makes `wait` wait for, less those that are covered.
    fn earlier(
        &self,
        wait: &Wait,
        position: usize,
        covered: &mut FxHashMap<ObjectId, usize>,
    ) -> impl Iterator<Item = (ObjectId, usize)> {
        let range = wait.queue.and_then(|id| Some((id, self.queues.get(&id)?))).map(|(id, queue)| {
            let (end, covered) = (position.min(queue.commands.len()), covered.entry(id).or_default());
            if queue.is_in_order || wait.waits_for_all() {
                return (id, std::mem::replace(covered, end.max(*covered))..end);
            }
            let barrier = (*covered..end).rev().find(|at| queue.commands[*at].wait.is_barrier());
            (id, barrier.map_or(0..0, |at| at..at + 1))
        });
        range.into_iter().flat_map(|(id, range)| range.map(move |at| (id, at)))
    }
}

/// Whether the device may run a launch that writes a chosen object, in one of the chosen queues, beside the launch on
/// the engine that has this `failure`.
pub fn may_device_write_beside(
    process: &Process,
    failure: &Failure,
    is_chosen_queue: impl Fn(Queue) -> bool,
    is_chosen: impl Fn(ObjectId) -> bool,
) -> bool {
    const MOST_SEARCHES: usize = 64;
    let may_write = |command: &Pending| {
        let is_command_buffer = command.entry == Entry::clEnqueueCommandBufferKHR;
        !command.is_on_engine
            && (is_command_buffer
                || (command.entry.is_launch() && command.writes.iter().copied().any(&is_chosen)))
            && command.status() > CL_COMPLETE
    };
    let queues: Vec<_> = process.queues.all().into_iter().filter(|queue| is_chosen_queue(*queue)).collect();
    if !queues.iter().flat_map(|queue| queue.pending()).any(|command| may_write(&command)) {
        return false;
    }
    let graph = Graph::now(process);
    let writers = queues.iter().filter_map(|queue| graph.queues.get(&queue.id())).flat_map(|queue| {
        let all = queue.commands.iter().enumerate().filter(|(_, command)| may_write(&command.pending));
        all.take(if queue.is_in_order { 1 } else { usize::MAX })
    });
    let is_own =
        |step: &Step| step.command.pending.failure.as_ref().is_some_and(|it| Arc::ptr_eq(it, failure));
    writers.enumerate().any(|(searches, (at, command))| {
        searches == MOST_SEARCHES || !graph.search(&command.wait, at).steps.iter().any(is_own)
    })
}

impl Prerequisites<'_> {
    pub fn holdup(&self) -> Holdup {
        Holdup::joining(self.user_events.iter().map(|(event, _)| event.untyped()).collect(), [])
    }

    /// The shortest way from the wait to an unset user event.
    pub fn chain(&self) -> Option<(Vec<&Step<'_>>, Weak<Event>)> {
        let (event, last) = *self.user_events.first()?;
        let step = |index: Option<usize>| index.map(|index| &self.steps[index]);
        let mut steps: Vec<_> = std::iter::successors(step(last), |later| step(later.from)).collect();
        steps.reverse();
        Some((steps, event))
    }
}
