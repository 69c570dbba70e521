//! Command queues, in order and out of order.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use clgdb_api::{Args, Handle, Ptr};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;
use parking_lot::Mutex;

use crate::context::Context;
use crate::device;
use crate::event::{Event, Owner, Work};
use crate::handles::{self, Identity};
use crate::reply::{DONE, Reply, answer, many, one, unknown_query};

pub struct Queue {
    identity: Identity,
    pub context: Arc<Context>,
    flags: u64,
    properties: Vec<usize>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By their events' numbers.
    unfinished: BTreeMap<u64, Arc<Event>>,
    /// The last command that all later ones wait for.
    barrier: Weak<Event>,
}

pub struct Command {
    command_type: u32,
    work: Option<Work>,
    /// Whether it takes less time than handing it to another thread, and calls none of the application's code.
    is_brief: bool,
}

impl Command {
    /// One that only takes its place in the order.
    pub fn empty(command_type: u32) -> Command {
        Command { command_type, work: None, is_brief: true }
    }

    pub fn new(command_type: u32, work: impl FnOnce() -> Result<(), i32> + Send + 'static) -> Command {
        Command { command_type, work: Some(Box::new(work)), is_brief: false }
    }

    /// One that moves so many bytes.
    pub fn transfer(command_type: u32, bytes: usize, work: impl FnOnce() + Send + 'static) -> Command {
        const BRIEF_BYTES: usize = 64 << 10;
        let command = Command::new(command_type, || {
            work();
            Ok(())
        });
        Command { is_brief: bytes <= BRIEF_BYTES, ..command }
    }
}

impl Queue {
    pub fn create(context: Arc<Context>, flags: usize, properties: Ptr<usize>) -> Reply {
        let listed = properties.properties().find(|(name, _)| *name == cl::CL_QUEUE_PROPERTIES as usize);
        let queue = handles::create(ObjectKind::Queue, context.handle(), |identity| Queue {
            identity,
            context,
            flags: listed.map_or(flags, |(_, flags)| flags) as u64,
            properties: handles::copy_properties(properties),
            state: Mutex::default(),
        });
        Ok(handles::retain(queue.identity.handle))
    }

    /// Enqueues a command with the call's wait list, gives the call its event, and waits if the call blocks.
    pub fn enqueue(
        self: &Arc<Queue>,
        args: &Args,
        Command { command_type, work, is_brief }: Command,
    ) -> Reply {
        let event = Event::new(self.context.clone(), Some(self.clone()), command_type, work);
        let listed: Vec<_> = args.wait_list().filter_map(handles::find::<Event>).collect();
        let is_in_order = self.flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let follows_all =
            [cl::CL_COMMAND_MARKER, cl::CL_COMMAND_BARRIER].contains(&command_type) && listed.is_empty();
        let mut state = self.state.lock();
        let earlier: Vec<_> = match follows_all && !is_in_order {
            true => state.unfinished.values().cloned().collect(),
            false => state.barrier.upgrade().into_iter().collect(),
        };
        if is_in_order || command_type == cl::CL_COMMAND_BARRIER {
            state.barrier = Arc::downgrade(&event);
        }
        state.unfinished.insert(event.identity.id.number, event.clone());
        drop(state);
        earlier.iter().for_each(|earlier| event.follow(earlier, false));
        listed.iter().for_each(|listed| event.follow(listed, true));
        let is_blocking = args.is_blocking() == Some(true);
        event.start(is_brief || is_blocking);
        if is_blocking {
            event.wait()?;
        }
        if !args.new_event().is_null() {
            args.new_event().set(Handle(handles::retain(event.identity.handle)));
        }
        DONE
    }

    pub fn finish(&self) -> Reply {
        let unfinished: Vec<_> = self.state.lock().unfinished.values().cloned().collect();
        unfinished.iter().rev().for_each(|event| _ = event.wait());
        DONE
    }

    pub fn info(&self, args: &Args) -> Reply {
        answer(args, |query| {
            Ok(match query {
                cl::CL_QUEUE_CONTEXT => one(self.context.handle()),
                cl::CL_QUEUE_DEVICE => one(device::handle()),
                cl::CL_QUEUE_REFERENCE_COUNT => one(self.identity.references()),
                cl::CL_QUEUE_PROPERTIES => one(self.flags),
                cl::CL_QUEUE_PROPERTIES_ARRAY => many(&self.properties),
                cl::CL_QUEUE_DEVICE_DEFAULT => one(Handle::NULL),
                cl::CL_QUEUE_SIZE => return Err(cl::CL_INVALID_COMMAND_QUEUE.into()),
                _ => return unknown_query(),
            })
        })
    }
}

impl Owner for Queue {
    fn handle(&self) -> Handle {
        self.identity.handle
    }

    fn is_profiled(&self) -> bool {
        self.flags & cl::CL_QUEUE_PROFILING_ENABLE != 0
    }

    fn forget(&self, event: &Event) {
        let removed = self.state.lock().unfinished.remove(&event.identity.id.number);
        drop(removed);
    }
}
