//! Every object that the application has, found by its handle.
//!
//! Slots are never freed, only used again, so a `&'static Object` is always safe to read. A dead
//! object's record stays for a while, to explain a later use of its handle.

mod object;
pub mod quarantine;

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clgdb_api::Handle;
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_model::shared::{Chunk, OBJECTS_PER_CHUNK};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use strum::EnumCount;

pub use object::{Mark, Object, ObjectRef, State};
use quarantine::Quarantine;

use crate::config;
use crate::driver::Owned;
use crate::publish::{Field, ROOT, address_of, prepend, zeroed};
use crate::stack::Stack;

/// Keeps what different threads write out of each other's cache lines.
#[repr(align(128))]
pub struct Apart<T>(pub T);

/// For a few instructions that threads seldom contend for. Unlocking it takes no atomic exchange.
type BriefLock<T> = spin::mutex::SpinMutex<T, spin::Yield>;
type Shard = BriefLock<FxHashMap<usize, &'static Object>>;

const SHARD_BITS: u32 = 8;
const RECENT_BITS: u32 = 8;
/// How many dead objects each thread remembers, unless `zombies` is set.
const REMEMBERED: usize = 256;
/// Free slots move between a thread and the common pool this many at a time.
const BATCH: usize = 64;

static SHARDS: [Apart<Shard>; 1 << SHARD_BITS] =
    [const { Apart(BriefLock::new(FxHashMap::with_hasher(FxBuildHasher))) }; 1 << SHARD_BITS];
static LAST_NUMBERS: [Apart<AtomicU64>; ObjectKind::COUNT] =
    [const { Apart(AtomicU64::new(0)) }; ObjectKind::COUNT];
static SLAB: Mutex<Slab> = Mutex::new(Slab { chunks: Vec::new(), free: Vec::new() });

struct Slab {
    chunks: Vec<&'static [Object]>,
    free: Vec<&'static Object>,
}

impl Slab {
    fn take_batch(&mut self) -> Vec<&'static Object> {
        if self.free.is_empty() {
            let slots: &'static [Object] =
                (0..OBJECTS_PER_CHUNK).map(|_| Object::free()).collect::<Vec<_>>().leak();
            let chunk: &'static Chunk<AtomicU64> = Box::leak(Box::new(zeroed()));
            chunk.first_slot.set(address_of(&slots[0]));
            chunk.slot_size.set(size_of::<Object>() as u64);
            prepend(&ROOT.chunks, chunk, &chunk.older);
            self.chunks.push(slots);
            self.free.extend(slots.iter().rev());
        }
        self.free.split_off(self.free.len().saturating_sub(BATCH))
    }
}

/// Fetches the first cache lines of what a coming call will write, which has not been touched for long.
#[inline(always)]
pub fn prefetch<const LINES: usize, T>(value: &T) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    for offset in (0..LINES).map(|line| 64 * line) {
        // SAFETY: a prefetch has no effect on the program's state.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset)) };
    }
}

/// A hash of an address, with this many bits.
#[inline]
pub fn spread(address: usize, bits: u32) -> usize {
    address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - bits)
}

#[inline]
fn shard(handle: usize) -> &'static Shard {
    &SHARDS[spread(handle, SHARD_BITS)].0
}

/// The latest record with this handle, dead or alive.
pub fn find(handle: Handle) -> Option<&'static Object> {
    shard(handle.0).lock().get(&handle.0).copied()
}

/// Every record, dead or alive, in no order.
pub fn all() -> impl Iterator<Item = &'static Object> {
    let chunks = SLAB.lock().chunks.clone();
    chunks.into_iter().flatten().filter(|object| object.record.id.get() != 0)
}

pub fn by_id(id: ObjectId) -> Option<&'static Object> {
    all().find(|object| object.record.id.get() == id.pack())
}

/// One thread's way into the registry.
pub struct LocalRegistry {
    recent: [Cell<Option<&'static Object>>; 1 << RECENT_BITS],
    free: RefCell<Vec<&'static Object>>,
    /// A ring, and the place of its oldest.
    dead: [Cell<Option<&'static Object>>; REMEMBERED],
    oldest_dead: Cell<usize>,
    pub quarantine: &'static Quarantine,
}

impl LocalRegistry {
    pub fn new() -> LocalRegistry {
        LocalRegistry {
            recent: [const { Cell::new(None) }; 1 << RECENT_BITS],
            free: RefCell::default(),
            dead: [const { Cell::new(None) }; REMEMBERED],
            oldest_dead: Cell::new(0),
            quarantine: Quarantine::leak(),
        }
    }

    /// Like [`find`], but mostly without a lock.
    #[inline(always)]
    pub fn find(&self, handle: Handle) -> Option<&'static Object> {
        match self.recent[spread(handle.0, RECENT_BITS)].get() {
            _ if handle.is_null() => None,
            Some(object) if object.key.load(Relaxed) == handle.0 => Some(object),
            _ => self.find_anew(handle),
        }
    }

    #[cold]
    fn find_anew(&self, handle: Handle) -> Option<&'static Object> {
        find(handle).inspect(|object| self.recent[spread(handle.0, RECENT_BITS)].set(Some(object)))
    }

    /// Registers an object to which the application holds one reference. `keeper` is the object that
    /// it keeps alive, and `describe` fills in the record before anyone can see it.
    #[inline(always)]
    pub fn add(
        &self,
        kind: ObjectKind,
        handle: Handle,
        keeper: Option<&'static Object>,
        stack: Stack,
        describe: impl FnOnce(&'static Object),
    ) -> &'static Object {
        let object = self.free_slot();
        object.begin(handle, keeper, stack);
        describe(object);
        let number = LAST_NUMBERS[kind as usize].0.fetch_add(1, Relaxed) + 1;
        object.record.id.set(ObjectId { kind, number }.pack());
        if !matches!(kind, ObjectKind::Svm | ObjectKind::Command) {
            object.key.store(handle.0, Relaxed);
            // The lock keeps the old record from being forgotten and used again meanwhile.
            let mut shard = shard(handle.0).lock();
            if let Some(replaced) = shard.insert(handle.0, object) {
                replaced.supersede();
            }
            self.recent[spread(handle.0, RECENT_BITS)].set(Some(object));
        }
        object
    }

    #[inline(always)]
    fn free_slot(&self) -> &'static Object {
        let own = self.free.borrow_mut().pop();
        own.unwrap_or_else(|| self.slot_from_pool())
    }

    #[cold]
    fn slot_from_pool(&self) -> &'static Object {
        self.free.replace(SLAB.lock().take_batch());
        self.free_slot()
    }

    /// Takes away one reason for an object to live. With the last it dies, and so may its keeper.
    #[inline(always)]
    pub fn unpin(&self, object: &'static Object) {
        if object.unpin() {
            self.bury(object);
        }
    }

    #[inline(always)]
    fn bury(&self, object: &'static Object) {
        let keeper = object.keeper();
        if object.has_any(&[Mark::HasPrivate, Mark::Kept]) {
            self.let_go(object);
        }
        object.forget_keeper();
        self.remember(object);
        if let Some(keeper) = keeper.filter(|keeper| keeper.unpin()) {
            self.bury_keeper(keeper);
        }
    }

    #[cold]
    fn bury_keeper(&self, keeper: &'static Object) {
        self.bury(keeper);
    }

    #[cold]
    #[inline(never)]
    fn let_go(&self, object: &Object) {
        if let Some(State::Context(devices)) = object.take_state() {
            devices.into_iter().for_each(|device| self.unpin(device));
        }
        if object.unmark(Mark::Kept) {
            drop(Owned::new(object.kind(), object.handle()));
        }
    }

    #[inline(always)]
    fn remember(&self, object: &'static Object) {
        let place = self.oldest_dead.replace((self.oldest_dead.get() + 1) % REMEMBERED) % REMEMBERED;
        if let Some(oldest) = self.dead[place].replace(Some(object))
            && !config::current().settings.zombies
        {
            self.forget(oldest);
            self.dead[(place + 2) % REMEMBERED].get().into_iter().for_each(prefetch::<4, Object>);
        }
    }

    /// Frees a slot at once.
    #[inline(always)]
    pub fn forget(&self, object: &'static Object) {
        if object.key.load(Relaxed) != 0 {
            unlist(object);
        }
        object.clear();
        let mut free = self.free.borrow_mut();
        free.push(object);
        if free.len() > 32 * BATCH {
            give_to_pool(&mut free);
        }
    }
}

#[inline(never)]
fn unlist(object: &Object) {
    let key = object.key.load(Relaxed);
    let mut shard = shard(key).lock();
    if shard.get(&key).is_some_and(|current| std::ptr::eq(*current, object)) {
        shard.remove(&key);
    }
}

#[cold]
fn give_to_pool(free: &mut Vec<&'static Object>) {
    SLAB.lock().free.extend(free.drain(..BATCH));
}
