//! The threads that show a group in the debugger: one for each work-item or for each that stops, one running at a time.

use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::thread::JoinHandle;
use std::{io, ptr};

use clgdb_files::inject::panic_at;
use clgdb_runtime::panics::caught;
use clgdb_runtime::{Aborted, Item};
use clgdb_sys::line_marker::sleep_on_line;
use clgdb_sys::{signals, thread};
use parking_lot::Mutex;

use crate::item_fiber::ItemFiber;

/// A work-item has a stack of its own. The thread's stack is for the waiting, and for the debugger's calls.
const STACK_BYTES: usize = 512 << 10;
const IDLE_NAME: &str = "clgdb";

// The commands that a thread can be given.
const WAIT: u32 = 0;
const RUN: u32 = 1;
const ATTACH: u32 = 2;
const DETACH: u32 = 3;
const QUIT: u32 = 4;

/// What the scheduler and one thread share.
#[derive(Default)]
struct Mailbox {
    command: AtomicU32,
    is_asleep: AtomicU32,
    fiber: AtomicUsize,
    name: Mutex<String>,
    /// Why a command was not carried out.
    failure: Mutex<Option<Aborted>>,
}

/// The thread ends when this is dropped.
pub struct WorkItemThread {
    mailbox: Arc<Mailbox>,
    handle: Option<JoinHandle<()>>,
}

#[derive(Default)]
pub struct WorkItemThreads {
    threads: Vec<WorkItemThread>,
    /// For each fiber of the group that was shown last, an index into `threads`.
    thread_of: Vec<Option<usize>>,
    /// The commands that have not been carried out yet.
    outstanding: Arc<AtomicU32>,
}

impl WorkItemThreads {
    /// Begins with a group of `count` fibers, of which none has a thread.
    pub fn reset(&mut self, count: usize) {
        self.threads.truncate(count);
        self.thread_of = vec![None; count];
    }

    /// Gives each of these fibers a thread with this name, which sleeps where the fiber stands.
    ///
    /// # Safety
    /// Until [`WorkItemThreads::detach`], the fibers must stay where they are, and run only through [`WorkItemThreads::run`].
    pub unsafe fn attach<'f>(
        &mut self,
        fibers: impl Iterator<Item = (usize, &'f ItemFiber, String)>,
    ) -> Result<(), Aborted> {
        let first = self.thread_of.iter().flatten().count();
        let mut end = first;
        for (index, fiber, name) in fibers {
            if self.threads.len() == end {
                self.threads.push(WorkItemThread::spawn(self.outstanding.clone()).map_err(|error| {
                    Aborted(format!("cannot start a thread for each work-item of the group: {error}"))
                })?);
            }
            self.threads[end].mailbox.fiber.store(ptr::from_ref(fiber) as usize, Relaxed);
            *self.threads[end].mailbox.name.lock() = name;
            self.thread_of[index] = Some(end);
            end += 1;
        }
        self.send(&self.threads[first..end], ATTACH).inspect_err(|_| self.detach())
    }

    pub fn has_thread(&self, fiber: usize) -> bool {
        self.thread_of[fiber].is_some()
    }

    /// Has a fiber's thread run the fiber until it pauses. `None` if it has no thread.
    pub fn run(&self, fiber: usize) -> Option<Result<(), Aborted>> {
        self.thread_of[fiber].map(|thread| self.send(&self.threads[thread..=thread], RUN))
    }

    /// Takes the threads off their fibers.
    pub fn detach(&self) {
        _ = self.send(&self.threads, DETACH);
    }

    /// Waits until all threads but that of the fiber `running` sleep on their lines, so that the debugger finds them there.
    pub fn wait_until_asleep(&self, running: usize) {
        for (_, thread) in
            self.threads.iter().enumerate().filter(|(index, _)| Some(*index) != self.thread_of[running])
        {
            while thread.mailbox.is_asleep.load(Acquire) == 0 {
                std::thread::yield_now();
            }
        }
    }

    /// Ends the threads, except that of the fiber to `keep`.
    pub fn end(&mut self, keep: Option<usize>) -> Option<WorkItemThread> {
        let kept = keep.and_then(|fiber| *std::mem::take(&mut self.thread_of).get(fiber)?);
        let kept = kept.map(|thread| self.threads.swap_remove(thread));
        self.threads.iter().for_each(|thread| thread.tell(QUIT));
        self.threads.clear();
        kept
    }

    fn send(&self, threads: &[WorkItemThread], command: u32) -> Result<(), Aborted> {
        self.outstanding.store(threads.len() as u32, Relaxed);
        threads.iter().for_each(|thread| thread.tell(command));
        while let left @ 1.. = self.outstanding.load(Acquire) {
            thread::wait(&self.outstanding, left);
        }
        threads.iter().find_map(|thread| thread.mailbox.failure.lock().take()).map_or(Ok(()), Err)
    }
}

impl WorkItemThread {
    fn spawn(outstanding: Arc<AtomicU32>) -> io::Result<WorkItemThread> {
        let mailbox = Arc::new(Mailbox::default());
        let own_mailbox = mailbox.clone();
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        Ok(WorkItemThread {
            mailbox,
            handle: Some(builder.spawn(move || serve(&own_mailbox, &outstanding))?),
        })
    }

    fn tell(&self, command: u32) {
        self.mailbox.command.store(command, Release);
        thread::wake_one(&self.mailbox.command);
    }
}

impl Drop for WorkItemThread {
    fn drop(&mut self) {
        self.tell(QUIT);
        let _ = self.handle.take().map(JoinHandle::join);
    }
}

fn serve(mailbox: &Mailbox, outstanding: &AtomicU32) {
    signals::leave_to_application();
    let mut fiber: Option<&ItemFiber> = None;
    loop {
        let command = mailbox.command.swap(WAIT, Acquire);
        if command == QUIT {
            return;
        }
        if let Err(reason) = caught(|| carry_out(command, mailbox, &mut fiber)) {
            // The thread must still answer each command, or the launch would hang.
            (fiber, *mailbox.failure.lock()) = (None, Some(reason));
        }
        if command != WAIT && outstanding.fetch_sub(1, Release) == 1 {
            thread::wake_one(outstanding);
        }
    }
}

fn carry_out(command: u32, mailbox: &Mailbox, fiber: &mut Option<&ItemFiber>) {
    match command {
        WAIT => wait(mailbox, *fiber),
        RUN => {
            panic_at("engine-work-item-thread");
            let fiber = fiber.expect("a thread that runs has a fiber");
            // SAFETY: the scheduler runs one fiber at a time, and only one that can run.
            unsafe { fiber.resume() };
        }
        ATTACH => {
            // SAFETY: the promise of `WorkItemThreads::attach`.
            *fiber = unsafe { (mailbox.fiber.load(Relaxed) as *const ItemFiber).as_ref() };
            fiber.iter().for_each(|fiber| fiber.adopt());
            rename(&mailbox.name.lock());
        }
        _ => {
            *fiber = None;
            Item::forget_current();
            rename(IDLE_NAME);
        }
    }
}

fn wait(mailbox: &Mailbox, fiber: Option<&ItemFiber>) {
    match fiber.and_then(|fiber| Some((fiber, fiber.frame()?))) {
        Some((fiber, frame)) => {
            // SAFETY: the fiber is paused, and the frames below its kernel's are put back before it runs.
            fiber.keeping_inner_frames(|| unsafe {
                sleep_on_line(&mailbox.command, &mailbox.is_asleep, &frame)
            });
            if frame.marker.is_stepped_from() {
                fiber.note_stepped();
            }
        }
        None => {
            mailbox.is_asleep.store(1, Release);
            thread::wait(&mailbox.command, WAIT);
        }
    }
    mailbox.is_asleep.store(0, Relaxed);
}

/// `item 5,2`, or as much of it as fits.
pub fn thread_name(id: &str) -> String {
    Some(format!("item {id}")).filter(|name| name.len() <= thread::LONGEST_NAME).unwrap_or_else(|| id.into())
}

fn rename(name: &str) {
    let name = CString::new(name).unwrap_or_default();
    thread::set_name(&name);
}
