//! The maps in which twins note which bytes of a buffer are written.
//!
//! A buffer that has unwritten bytes lends its record to the device. The map stays there from launch to launch, so no
//! launch waits for another. It comes back when the engine needs it, or when the buffer seems to be wholly written.

use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clgdb_api::{Args, Handle, Ptr, PtrMut};
use clgdb_driver::{self as driver, Owned, query};
use clgdb_model::finding::{Checks, Kind};
use clgdb_model::object::ObjectId;
use clgdb_objects::{Memory, Process, Queue, Typed, Weak};
use clgdb_runtime::{Borrower, Initialized};
use opencl_sys::CL_COMPLETE;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::transfers;
use crate::pause::flush;

/// How long a call waits for launches whose writes it must know.
const LAUNCH_TIME: Duration = Duration::from_secs(2);
/// On rusticl, a launch's status may lag behind that of a later command.
const STATUS_TIME: Duration = Duration::from_millis(5);
/// A map is looked at after ever more launches, but at least after so many.
const LONGEST_GAP: usize = 256;

pub struct Map {
    process: &'static Process,
    known: Arc<Initialized>,
    root: Weak<Memory>,
    /// Two devices would each have a copy of the buffer, and undo each other's bits.
    device: Option<ObjectId>,
    companion: Arc<Owned>,
    size: usize,
    buffer: OnceLock<Owned>,
    /// The launches that are being enqueued with it.
    leases: AtomicUsize,
    /// The threads that are bringing it up to date.
    updates: AtomicUsize,
    users: Mutex<Users>,
    has_guessed: AtomicBool,
}

#[derive(Default)]
struct Users {
    /// The launches that may not have ended. Of an in-order queue, only the last.
    last: Vec<(Weak<Queue>, Arc<Owned>)>,
    count: usize,
    next_look: usize,
}

impl Map {
    fn has_ended(&self, patience: Duration) -> bool {
        self.leases.load(SeqCst) == 0 && self.have_launches_ended(patience)
    }

    fn have_launches_ended(&self, patience: Duration) -> bool {
        let events: Vec<_> = self.users.lock().last.iter().map(|(_, event)| event.clone()).collect();
        let has_ended = |event: &Arc<Owned>| match patience.is_zero() {
            true => query::event_status(event.handle()) <= CL_COMPLETE,
            false => driver::wait_at_most(event.handle(), patience).is_some(),
        };
        events.iter().rev().all(has_ended)
    }

    fn finish_launches(&self) -> bool {
        let queues: Vec<_> = self.users.lock().last.iter().filter_map(|(queue, _)| queue.alive()).collect();
        queues.into_iter().for_each(flush);
        self.have_launches_ended(LAUNCH_TIME)
    }

    fn read(&self, words: Range<usize>) -> Option<Vec<u64>> {
        transfers::read_words(self.companion.handle(), self.buffer.get()?.handle(), words)
    }

    /// Sets the bits of what the host has written among these bytes. Only a fill can do that beside a running launch,
    /// and it sets the bits of eight bytes at a time.
    fn set(&self, bytes: Range<u64>) -> Option<()> {
        if !self.known.has(bytes.start / 8 * 8..bytes.end.next_multiple_of(8)) {
            if self.leases.load(SeqCst) == 1 && self.finish_launches() {
                return self
                    .merge(bytes.start as usize / 64..(self.size / 8).min(bytes.end.div_ceil(64) as usize));
            }
            self.note_guess();
        }
        let (start, end) = (bytes.start as usize / 8, self.size.min(bytes.end.div_ceil(8) as usize));
        if start >= end {
            return Some(());
        }
        let command = driver::enqueue(Args::clEnqueueFillBuffer {
            queue: self.companion.handle(),
            buffer: self.buffer.get()?.handle(),
            pattern: [u8::MAX][..].into(),
            pattern_size: 1,
            offset: start,
            size: end - start,
            num_events: 0,
            wait_list: Ptr::NULL,
            event: PtrMut::NULL,
        });
        transfers::finish(self.companion.handle(), &command.ok()?)?.then_some(())
    }

    fn merge(&self, words: Range<usize>) -> Option<()> {
        let mut bits = self.read(words.clone())?;
        self.known.add_bits_to(&mut bits, words.start);
        let (queue, buffer) = (self.companion.handle(), self.buffer.get()?.handle());
        driver::write_buffer(queue, buffer, words.start * 8, bytemuck::cast_slice(&bits)).ok()?;
        // Only a later command shows that the device has them.
        self.read(words.start..words.start + 1).map(drop)
    }

    /// Whether it is worth fetching: launches have ended, and have filled the last gap among these bytes.
    fn seems_full(&self, bytes: Range<u64>) -> bool {
        let is_due = |users: &Users| users.count > users.next_look;
        if !is_due(&self.users.lock()) || !self.has_ended(Duration::ZERO) {
            return false;
        }
        let mut users = self.users.lock();
        users.next_look = users.count + (users.count / 2).min(LONGEST_GAP);
        drop(users);
        let is_filled =
            |gap: u64| Some(self.read(gap as usize / 64..gap as usize / 64 + 1)?[0] >> (gap % 64) & 1 != 0);
        self.known.last_gap(bytes).and_then(is_filled).unwrap_or(false)
    }
}

impl Borrower for Map {
    fn give_back(&self) -> Option<Vec<u64>> {
        self.has_ended(STATUS_TIME).then(|| self.read(0..self.size / 8))?
    }

    fn wait_for_launches(&self) {
        self.finish_launches();
    }

    fn note_guess(&self) {
        if !self.has_guessed.swap(true, SeqCst) {
            self.process.tally.add_partly_checked(1, Checks::NONE.with(Kind::Uninitialized));
        }
    }
}

/// One launch's use of a map. Until it is dropped, the map cannot come back.
pub struct Lease {
    pub map: Arc<Map>,
    /// See [`Extra::MapStart`](clgdb_kernel_abi::device::Extra::MapStart).
    pub start: u64,
}

impl Lease {
    fn new(map: Arc<Map>, object: Memory) -> Lease {
        map.leases.fetch_add(1, SeqCst);
        Lease { map, start: object.image_layout().map_or(object.root_offset(), |layout| layout.pixel_size) }
    }

    pub fn buffer(&self) -> Handle {
        self.map.buffer.get().map_or(Handle::NULL, Owned::handle)
    }

    pub fn note_launch(self, queue: Queue, launch: &Owned) {
        let (own, event) = (queue.weak(), Owned::retain_event(launch.handle()));
        let mut users = self.map.users.lock();
        let mut earlier: Vec<_> =
            users.last.extract_if(.., |(other, _)| queue.is_in_order() && other.id == own.id).collect();
        users.last.push((own, event.into()));
        users.count += 1;
        if users.last.len() < 64 || !users.last.len().is_power_of_two() {
            return drop((users, earlier));
        }
        earlier.append(&mut users.last);
        drop(users);
        earlier.retain(|(_, event)| query::event_status(event.handle()) > CL_COMPLETE);
        self.map.users.lock().last.append(&mut earlier);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.map.leases.fetch_sub(1, SeqCst);
    }
}

pub enum Contents {
    Written,
    Lent(Lease),
    /// The device cannot follow them in this launch.
    Unknown,
}

/// By the address of the record that each stands for.
pub struct Maps(Mutex<(FxHashMap<usize, Arc<Map>>, usize)>, &'static Process);

impl Maps {
    pub fn new(process: &'static Process) -> Maps {
        Maps(Mutex::default(), process)
    }

    /// For a launch in `queue` that reaches `object`, whose root has the record `known`.
    pub fn lend(&self, known: Arc<Initialized>, object: Memory, queue: Queue) -> Contents {
        let (key, start) = (Arc::as_ptr(&known) as usize, object.root_offset());
        let bytes = start..start + object.logical_size();
        let mut kept = self.0.lock().0.get(&key).cloned();
        if kept.as_ref().is_some_and(|map| map.seems_full(bytes.clone())) {
            known.recall();
        }
        if kept.take_if(|map| !known.is_lent_to(&**map)).is_some() {
            let _ended = self.0.lock().0.remove(&key);
        }
        if known.covers(bytes) {
            return Contents::Written;
        }
        let lease = match kept {
            Some(map) => update(Lease::new(map, object), queue),
            None => self.create(known, object, queue),
        };
        lease.map_or(Contents::Unknown, Contents::Lent)
    }

    fn create(&self, known: Arc<Initialized>, object: Memory, queue: Queue) -> Option<Lease> {
        let (root, key) = (object.root(), Arc::as_ptr(&known) as usize);
        let map = Map {
            process: self.1,
            has_guessed: false.into(),
            known,
            root: root.weak(),
            device: queue.device().map(|device| device.id()),
            companion: queue.companion().ok()?,
            size: root.size().div_ceil(64) as usize * 8,
            buffer: OnceLock::new(),
            leases: 0.into(),
            updates: 0.into(),
            users: Mutex::default(),
        };
        let (lease, context) = (Lease::new(map.into(), object), queue.context()?.handle());
        let bits = lease.map.known.lend(Arc::<Map>::downgrade(&lease.map))?;
        let Ok(buffer) = driver::create_buffer_from(context, bytemuck::cast_slice(&bits)) else {
            lease.map.known.end_loan(Some(&[]));
            return None;
        };
        lease.map.buffer.get_or_init(|| buffer);
        let _replaced = self.0.lock().0.insert(key, lease.map.clone());
        self.sweep();
        Some(lease)
    }

    /// Drops the maps that no launch will use again. It runs only so often that its cost stays linear.
    fn sweep(&self) {
        let (mut state, is_over) = (self.0.lock(), |map: &Arc<Map>| {
            map.root.alive().is_none() || Arc::strong_count(&map.known) == 1
        });
        let (maps, new_ones) = &mut *state;
        *new_ones += 1;
        if *new_ones * 8 >= maps.len() {
            let over: Vec<_> = maps.extract_if(|_, map| is_over(map)).collect();
            *new_ones = 0;
            drop((state, over));
        }
    }

    /// Brings all back, so that none keeps the application's context or events alive.
    pub fn release(&self) {
        let all = std::mem::take(&mut self.0.lock().0);
        all.values()
            .filter(|map| map.root.alive().is_some())
            .filter(|map| map.known.is_lent_to(&***map))
            .for_each(|map| map.known.end_loan(map.give_back().as_deref()));
    }
}

/// Tells a map what the host has written since its last launch.
fn update(lease: Lease, queue: Queue) -> Option<Lease> {
    let map = &*lease.map;
    if map.device != queue.device().map(|device| device.id()) {
        return None;
    }
    let news = map.known.take_news(|| _ = map.updates.fetch_add(1, SeqCst));
    if !news.is_empty() {
        if news.into_iter().try_for_each(|bytes| map.set(bytes)).is_none() {
            map.known.abandon_loan();
        }
        map.updates.fetch_sub(1, SeqCst);
    }
    // Another thread may have taken news that the device does not have yet.
    let is_current = map.updates.load(SeqCst) == 0 && map.known.is_lent_to(map);
    is_current.then_some(lease)
}
