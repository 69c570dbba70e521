//! Launches of one twin in one queue that share a log, and the reading of that log.
//!
//! A log is read once, when its launches have ended. Later launches get another, so no read meets a write.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use clgdb_api::{Args, Handle};
use clgdb_driver::{self as driver, Owned, query};
use clgdb_files::tally::Counter;
use clgdb_kernel_abi::device::{Fault, Header};
use clgdb_model::finding::{Checks, Kind};
use clgdb_model::quirks::Quirk;
use clgdb_objects::{Process, Queue, Typed, Weak};
use opencl_sys as cl;

use super::launched::TwinLaunch;
use super::outcome::{self, Fate};
use super::twin::BuiltTwin;

/// A batch takes no more launches once it has this many, or is this old, so that findings come early.
const MOST_LAUNCHES: usize = 1024;
const LONGEST_TIME: Duration = Duration::from_millis(100);

/// A read takes longer than a small launch and its wait. So once a twin has had this many clean logs, its
/// batches are read no more often than this.
const EAGER_READS: u32 = 32;
const SHORTEST_TIME: Duration = Duration::from_millis(5);

pub struct Batch {
    process: &'static Process,
    twin: Arc<BuiltTwin>,
    queue: Weak<Queue>,
    is_in_order: bool,
    /// Whether its launches may wait for the application's next steps.
    may_be_held: bool,
    /// A queue of clgdb's own, in which a read waits for nothing.
    companion: Arc<Owned>,
    log: Arc<Owned>,
    opened: Instant,
    /// A launch's tag is its place here.
    launches: Vec<TwinLaunch>,
    events: Vec<Owned>,
    /// How many of the first events are known to have ended.
    ended: usize,
    /// Whether the log is read without waiting for the launches.
    is_cut_short: bool,
    read: Option<Read>,
}

/// A read of the log's header, or of the whole log.
struct Read {
    event: Owned,
    /// The driver may write these until the event has ended.
    bytes: ManuallyDrop<Vec<u8>>,
    is_in_companion: bool,
}

impl Batch {
    pub fn open(process: &'static Process, twin: &Arc<BuiltTwin>, queue: Queue) -> Result<Batch, i32> {
        let spare = twin.spare_logs.lock().pop();
        let new = || driver::create_buffer_from(twin.context, &vec![0; twin.code.log_size()]).map(Arc::new);
        Ok(Batch {
            process,
            twin: twin.clone(),
            queue: queue.weak(),
            is_in_order: queue.is_in_order(),
            may_be_held: process.queues.may_hold_commands(),
            companion: queue.companion()?,
            log: spare.map_or_else(new, Ok)?,
            opened: Instant::now(),
            launches: Vec::new(),
            events: Vec::new(),
            ended: 0,
            is_cut_short: false,
            read: None,
        })
    }

    pub fn is_in(&self, queue: Queue) -> bool {
        self.queue.id == queue.id()
    }

    /// A launch that is held must not hold back the findings of one that is not. And out of order, a driver may
    /// keep launches that share a buffer from overtaking each other.
    pub fn takes(&self, twin: &Arc<BuiltTwin>, queue: Queue) -> bool {
        Arc::ptr_eq(&self.twin, twin)
            && self.is_in(queue)
            && self.read.is_none()
            && self.may_be_held == self.process.queues.may_hold_commands()
            && (self.is_in_order || !self.may_be_held)
            && !self.is_full()
    }

    pub fn is_full(&self) -> bool {
        self.launches.len() >= MOST_LAUNCHES || self.opened.elapsed() > LONGEST_TIME
    }

    /// Whether a wait should leave it for a later one.
    pub fn is_young(&self, now: Instant) -> bool {
        self.twin.clean_logs.load(Relaxed) >= EAGER_READS
            && self.read.is_none()
            && self.launches.len() < MOST_LAUNCHES
            && now < self.opened + SHORTEST_TIME
    }

    pub fn is_empty(&self) -> bool {
        self.launches.is_empty()
    }

    /// Whether only the application can let it end.
    pub fn is_held(&self) -> bool {
        self.may_be_held && self.process.queues.any_unset_user_event()
    }

    /// The log and the tag for one more launch.
    pub fn next_place(&self) -> (&Arc<Owned>, u32) {
        (&self.log, self.launches.len() as u32)
    }

    /// The launch counts as pending until the log has been read, so also if the program is killed.
    pub fn add(&mut self, event: Owned, launch: TwinLaunch) {
        self.process.tally.add(Counter::PendingLaunches, 1);
        self.events.push(event);
        self.launches.push(launch);
    }

    /// Puts the read behind the launches in their own queue. If the application then waits for that queue, the
    /// read costs no second round trip to the device.
    pub fn read_behind_launches(&mut self, queue: Queue) {
        if self.read.is_none() && self.is_in_order {
            self.read = self.start_read(queue.handle(), size_of::<Header>()).ok();
        }
    }

    /// For after the application's wait for that queue. On rusticl, the read's status may lag behind it.
    pub fn await_read_behind(&self, patience: Duration) {
        if let Some(read) = self.read.as_ref().filter(|read| !read.is_in_companion) {
            driver::wait_at_most(read.event.handle(), patience);
        }
    }

    pub fn flush(&self) {
        if let Some(queue) = self.queue.alive().filter(|queue| !queue.is_released()) {
            _ = driver::run(Args::clFlush { queue: queue.handle() });
        }
    }

    /// Reports the batch if its launches have ended, and tells whether it has. It waits for no launch, and for
    /// the device to hand over the log no longer than `patience`.
    pub fn try_finish(&mut self, patience: Duration) -> bool {
        (self.read.is_some() || self.has_ended()) && self.try_read(patience)
    }

    /// For an exiting program: reports the faults so far, even of launches that have not ended.
    pub fn finish_now(&mut self, patience: Duration) {
        self.is_cut_short = true;
        self.read.take_if(|read| !read.is_in_companion);
        if !self.try_read(patience) {
            self.abandon();
        }
    }

    /// Reports the launches as unchecked, without a call to the driver.
    pub fn abandon(&mut self) {
        self.report(&[], |_| Fate::Pending);
    }

    fn has_ended(&mut self) -> bool {
        let has_ended = |event: &Owned| query::event_status(event.handle()) <= cl::CL_COMPLETE;
        match self.events.last() {
            Some(last) if self.is_in_order => has_ended(last),
            _ => {
                self.ended += self.events[self.ended..].iter().take_while(|event| has_ended(event)).count();
                self.ended == self.events.len()
            }
        }
    }

    fn try_read(&mut self, patience: Duration) -> bool {
        let mut size = size_of::<Header>();
        loop {
            // A read is waited for only once, since a kernel that waits for the application may fill the device.
            let (read, patience) = match self.read.take() {
                Some(read) => (read, Duration::ZERO),
                None => match self.start_read(self.companion.handle(), size) {
                    Ok(read) => (read, patience),
                    Err(code) => break self.report(&[], |_| Fate::Unread(code)),
                },
            };
            let Some(status) = driver::wait_at_most(read.event.handle(), patience) else {
                self.read = Some(read);
                return false;
            };
            let bytes = ManuallyDrop::into_inner(read.bytes);
            match status {
                cl::CL_COMPLETE if bytes.len() == self.twin.code.log_size() || is_clean(&bytes) => {
                    break self.conclude(&bytes);
                }
                cl::CL_COMPLETE => size = self.twin.code.log_size(),
                code if read.is_in_companion => break self.report(&[], |_| Fate::Unread(code)),
                _ if self.has_ended() => {}
                _ => return false,
            }
        }
        true
    }

    fn start_read(&self, queue: Handle, size: usize) -> Result<Read, i32> {
        let mut bytes = vec![0; size];
        let event = driver::insist(|| driver::start_read(queue, self.log.handle(), 0, &mut bytes, &[]))?;
        let is_in_companion = queue == self.companion.handle();
        if is_in_companion {
            _ = driver::run_insisting(Args::clFlush { queue });
        }
        Ok(Read { event, bytes: ManuallyDrop::new(bytes), is_in_companion })
    }

    fn conclude(&mut self, log: &[u8]) {
        let may_be_hidden =
            self.process.queues.any_cancellation() && Quirk::HidesCancellation.affects(&self.twin.device);
        let status = |event: &Owned| match query::event_status(event.handle()) {
            cl::CL_COMPLETE if may_be_hidden => {
                driver::wait(&[event.handle()]).err().unwrap_or(cl::CL_COMPLETE)
            }
            status => status,
        };
        let statuses: Vec<_> = self.events.iter().map(status).collect();
        if is_clean(log) && statuses.iter().all(|status| *status >= cl::CL_COMPLETE) {
            self.twin.spare_logs.lock().push(self.log.clone());
            _ = self.twin.clean_logs.fetch_update(Relaxed, Relaxed, |count| count.checked_add(1));
        }
        let (queues, is_cut_short) = (&self.process.queues, self.is_cut_short);
        self.report(&self.twin.code.faults(log), |index| match statuses[index] {
            1.. if is_cut_short => Fate::Pending,
            // On rusticl, a command's status may lag behind that of a later one.
            cl::CL_COMPLETE.. => Fate::Ended,
            status if queues.was_cancelled(status) => Fate::Cancelled,
            status => Fate::Failed(status),
        });
    }

    fn report(&mut self, faults: &[Fault], fate: impl Fn(usize) -> Fate) {
        let launches = std::mem::take(&mut self.launches);
        outcome::report(self.process, &self.twin, &launches, faults, &fate);
        let ended = launches.iter().enumerate().filter(|(index, _)| matches!(fate(*index), Fate::Ended));
        for touches in ended.filter_map(|(_, launch)| launch.touches.as_ref()) {
            if !touches.tell_witness(self.companion.handle()) {
                self.process
                    .tally
                    .add_partly_checked(1, Checks::NONE.with(Kind::CommandRace).with(Kind::Aliasing));
            }
        }
        self.process.tally.subtract(Counter::PendingLaunches, launches.len() as u64);
    }
}

fn is_clean(log: &[u8]) -> bool {
    bytemuck::pod_read_unaligned::<Header>(&log[..size_of::<Header>()]).faults == 0
}
