//! The threads that show a group in the debugger: one for each work-item, one running at a time.

use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::thread::JoinHandle;
use std::{io, ptr};

use clgdb_files::inject::panic_at;
use clgdb_runtime::panics::caught;
use clgdb_runtime::{Aborted, Item};
use parking_lot::Mutex;

use super::lane::Lane;
use super::marker::sleep_in_pose;

/// A work-item has a stack of its own. This one is for the waiting, and for the debugger's calls.
const STACK_BYTES: usize = 512 << 10;
/// The longest name that Linux keeps.
const NAME_BYTES: usize = 15;
const IDLE_NAME: &str = "clgdb";

const WAIT: u32 = 0;
const RUN: u32 = 1;
const POSE: u32 = 2;
const REST: u32 = 3;
const QUIT: u32 = 4;

/// A debugger gives up a step when its thread ends, so that thread stays until the next crew comes.
static LINGERING: Mutex<Option<Member>> = Mutex::new(None);

#[derive(Default)]
struct Seat {
    order: AtomicU32,
    posed: AtomicU32,
    lane: AtomicUsize,
    name: Mutex<String>,
    /// Why an order was not carried out.
    failure: Mutex<Option<Aborted>>,
}

struct Member {
    seat: Arc<Seat>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
pub struct Crew {
    members: Vec<Member>,
    /// The orders that have not been carried out yet.
    outstanding: Arc<AtomicU32>,
}

impl Crew {
    /// Gives each lane a thread, which sleeps where the lane stands.
    ///
    /// # Safety
    /// Until [`Crew::rest`], the lanes must stay where they are, and run only through [`Crew::run`].
    pub unsafe fn show(
        &mut self,
        lanes: &[Lane],
        names: impl Iterator<Item = String>,
    ) -> Result<(), Aborted> {
        *LINGERING.lock() = None;
        self.members.truncate(lanes.len());
        while self.members.len() < lanes.len() {
            self.members.push(Member::hire(self.outstanding.clone()).map_err(|error| {
                Aborted(format!("cannot start a thread for each work-item of the group: {error}"))
            })?);
        }
        for ((member, lane), name) in self.members.iter().zip(lanes).zip(names) {
            member.seat.lane.store(ptr::from_ref(lane) as usize, Relaxed);
            *member.seat.name.lock() = name;
        }
        self.order(&self.members, POSE).inspect_err(|_| self.rest())
    }

    /// Has the lane's thread run it until it pauses.
    pub fn run(&self, lane: usize) -> Result<(), Aborted> {
        self.order(&self.members[lane..=lane], RUN)
    }

    /// Takes the threads off their lanes.
    pub fn rest(&self) {
        _ = self.order(&self.members, REST);
    }

    /// Waits until all threads but `running` sleep in their poses, so that the debugger finds them there.
    pub fn settle(&self, running: usize) {
        for (_, member) in self.members.iter().enumerate().filter(|(index, _)| *index != running) {
            while member.seat.posed.load(Acquire) == 0 {
                std::thread::yield_now();
            }
        }
    }

    /// Ends the threads, except the one that the debugger is `stepping`.
    pub fn dismiss(&mut self, stepping: Option<usize>) {
        if let Some(lane) = stepping.filter(|lane| *lane < self.members.len()) {
            *LINGERING.lock() = Some(self.members.swap_remove(lane));
        }
        self.members.iter().for_each(|member| member.tell(QUIT));
        self.members.clear();
    }

    fn order(&self, members: &[Member], order: u32) -> Result<(), Aborted> {
        self.outstanding.store(members.len() as u32, Relaxed);
        members.iter().for_each(|member| member.tell(order));
        while let left @ 1.. = self.outstanding.load(Acquire) {
            sleep_while(&self.outstanding, left);
        }
        members.iter().find_map(|member| member.seat.failure.lock().take()).map_or(Ok(()), Err)
    }
}

impl Member {
    fn hire(outstanding: Arc<AtomicU32>) -> io::Result<Member> {
        let seat = Arc::new(Seat::default());
        let own_seat = seat.clone();
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        Ok(Member { seat, thread: Some(builder.spawn(move || serve(&own_seat, &outstanding))?) })
    }

    fn tell(&self, order: u32) {
        self.seat.order.store(order, Release);
        wake(&self.seat.order);
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.tell(QUIT);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn serve(seat: &Seat, outstanding: &AtomicU32) {
    clgdb_sys::signals::leave_to_application();
    let mut lane: Option<&Lane> = None;
    loop {
        let order = seat.order.swap(WAIT, Acquire);
        if order == QUIT {
            return;
        }
        if let Err(reason) = caught(|| carry_out(order, seat, &mut lane)) {
            // The thread must still answer each order, or the launch would hang.
            (lane, *seat.failure.lock()) = (None, Some(reason));
        }
        if order != WAIT && outstanding.fetch_sub(1, Release) == 1 {
            wake(outstanding);
        }
    }
}

fn carry_out(order: u32, seat: &Seat, lane: &mut Option<&Lane>) {
    match order {
        WAIT => wait(seat, *lane),
        RUN => {
            panic_at("engine-work-item-thread");
            lane.expect("a thread that runs has a lane").resume();
        }
        POSE => {
            // SAFETY: the promise of `Crew::show`.
            *lane = unsafe { (seat.lane.load(Relaxed) as *const Lane).as_ref() };
            lane.iter().for_each(|lane| lane.adopt());
            rename(&seat.name.lock());
        }
        _ => {
            *lane = None;
            Item::forget_current();
            rename(IDLE_NAME);
        }
    }
}

fn wait(seat: &Seat, lane: Option<&Lane>) {
    match lane.and_then(|lane| Some((lane, lane.pose()?))) {
        Some((lane, pose)) => {
            // SAFETY: the lane is paused, and the frames below its pose are put back before it runs.
            lane.keeping_inner_frames(|| unsafe { sleep_in_pose(&seat.order, &seat.posed, &pose) });
            if pose.marker.is_stepped_from() {
                lane.note_stepped();
            }
        }
        None => {
            seat.posed.store(1, Release);
            sleep_while(&seat.order, WAIT);
        }
    }
    seat.posed.store(0, Relaxed);
}

/// `item 5,2`, or as much of it as fits.
pub fn thread_name(id: &str) -> String {
    Some(format!("item {id}")).filter(|name| name.len() <= NAME_BYTES).unwrap_or_else(|| id.into())
}

fn rename(name: &str) {
    let name = CString::new(name).unwrap_or_default();
    // SAFETY: the name ends with a null, and Linux cuts a long one short.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
}

fn sleep_while(word: &AtomicU32, value: u32) {
    futex(word, libc::FUTEX_WAIT, value);
}

fn wake(word: &AtomicU32) {
    futex(word, libc::FUTEX_WAKE, 1);
}

fn futex(word: &AtomicU32, operation: i32, value: u32) {
    let no_timeout = ptr::null::<libc::timespec>();
    // SAFETY: the word is a live, aligned `u32`. Callers look at it again, whatever the outcome.
    unsafe {
        libc::syscall(libc::SYS_futex, word.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, no_timeout)
    };
}
