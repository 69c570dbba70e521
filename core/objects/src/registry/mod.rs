//! Every object that the application has, found by its handle.
//!
//! Slots are never freed, only used again, so an [`Object`] is always safe to read. A dead object's record
//! stays for a while, to explain a later use of its handle.

mod object;
pub(crate) mod quarantine;
mod slot;

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Handle;
use clgdb_driver::Owned;
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_model::shared::{Chunk, OBJECTS_PER_CHUNK};
pub use object::{Object, Typed, Weak};
use parking_lot::Mutex;
use quarantine::Quarantine;
use rustc_hash::FxHashMap;
pub(crate) use slot::Mark;
use slot::Slot;
use strum::EnumCount;

use crate::config::ConfigSource;
use crate::publish::{Field, ROOT, address_of, prepend, zeroed};
use crate::stack::Stack;
use crate::sync::{BriefLock, CacheAligned, hash_address, lasting};

type Shard = BriefLock<FxHashMap<usize, &'static Slot>>;

/// Few enough to stay in the cache, since each event and buffer visits one twice.
const SHARD_BITS: u32 = 5;
const RECENT_BITS: u32 = 8;
/// How many dead objects each thread remembers, unless `zombies` is set.
const REMEMBERED: usize = 256;
/// Free slots move between a thread and the common pool this many at a time.
const BATCH: usize = 64;

pub struct Registry {
    shards: Box<[CacheAligned<Shard>]>,
    last_numbers: [CacheAligned<AtomicU64>; ObjectKind::COUNT],
    slab: Mutex<Slab>,
    /// One for each thread.
    quarantines: Mutex<Vec<&'static Quarantine>>,
    /// Two threads may meet the same platform or device at once.
    pub(crate) adding_devices: Mutex<()>,
    configs: &'static ConfigSource,
}

#[derive(Default)]
struct Slab {
    chunks: Vec<&'static [Slot]>,
    free: Vec<&'static Slot>,
}

impl Slab {
    fn take_batch(&mut self) -> Vec<&'static Slot> {
        if self.free.is_empty() {
            let slots: &'static [Slot] =
                (0..OBJECTS_PER_CHUNK).map(|_| Slot::empty()).collect::<Vec<_>>().leak();
            let chunk: &'static Chunk<AtomicU64> = lasting(zeroed());
            chunk.first_slot.set(address_of(&slots[0]));
            chunk.slot_size.set(size_of::<Slot>() as u64);
            prepend(&ROOT.chunks, chunk, &chunk.older);
            self.chunks.push(slots);
            self.free.extend(slots.iter().rev());
        }
        self.free.split_off(self.free.len().saturating_sub(BATCH))
    }
}

impl Registry {
    pub(crate) fn new(configs: &'static ConfigSource) -> Registry {
        Registry {
            shards: (0..1 << SHARD_BITS).map(|_| CacheAligned::default()).collect(),
            last_numbers: Default::default(),
            slab: Mutex::default(),
            quarantines: Mutex::default(),
            adding_devices: Mutex::default(),
            configs,
        }
    }

    #[inline]
    fn shard(&self, handle: usize) -> &Shard {
        &self.shards[hash_address(handle, SHARD_BITS)].0
    }

    /// The latest object with this handle, dead or alive.
    pub fn find(&self, handle: Handle) -> Option<Object> {
        self.shard(handle.0).lock().get(&handle.0).copied().map(Object)
    }

    /// Every object of one type, dead or alive, in no order.
    pub fn all<T: Typed>(&self) -> impl Iterator<Item = T> + use<T> {
        let slots = self.slab.lock().chunks.clone().into_iter().flatten();
        slots.filter(|slot| slot.record.id.get() != 0).filter_map(|slot| Object(slot).cast())
    }

    pub fn by_id<T: Typed>(&self, id: ObjectId) -> Option<T> {
        self.all::<Object>().find(|object| object.record().id.get() == id.pack())?.cast()
    }

    /// Whether a released object is being kept from the driver, so that no other can have its handle.
    pub fn is_in_quarantine(&self, handle: Handle) -> bool {
        let all = self.quarantines.lock().clone();
        all.iter().any(|quarantine| quarantine.holds(handle))
    }

    /// Releases all that every thread keeps from the driver. Tells whether there was any.
    pub(crate) fn empty_quarantines(&self) -> bool {
        let all = self.quarantines.lock().clone();
        all.iter().filter(|quarantine| quarantine.empty()).count() > 0
    }

    #[inline(never)]
    fn unlist(&self, slot: &Slot) {
        let key = slot.key.load(Relaxed);
        let mut shard = self.shard(key).lock();
        if shard.get(&key).is_some_and(|current| std::ptr::eq(*current, slot)) {
            shard.remove(&key);
        }
    }

    #[cold]
    fn take_back(&self, free: &mut Vec<&'static Slot>) {
        self.slab.lock().free.extend(free.drain(..BATCH));
    }
}

/// One thread's way into the registry.
pub(crate) struct LocalRegistry {
    shared: &'static Registry,
    recent: [Cell<Option<&'static Slot>>; 1 << RECENT_BITS],
    free: RefCell<Vec<&'static Slot>>,
    /// A ring, and the place of its oldest.
    dead: [Cell<Option<&'static Slot>>; REMEMBERED],
    oldest_dead: Cell<usize>,
    pub quarantine: &'static Quarantine,
}

impl LocalRegistry {
    pub fn new(shared: &'static Registry) -> LocalRegistry {
        let quarantine = lasting(Quarantine::default());
        shared.quarantines.lock().push(quarantine);
        LocalRegistry {
            shared,
            recent: [const { Cell::new(None) }; 1 << RECENT_BITS],
            free: RefCell::default(),
            dead: [const { Cell::new(None) }; REMEMBERED],
            oldest_dead: Cell::new(0),
            quarantine,
        }
    }

    /// Like [`Registry::find`], but mostly without a lock.
    #[inline(always)]
    pub fn find(&self, handle: Handle) -> Option<Object> {
        match self.recent[hash_address(handle.0, RECENT_BITS)].get() {
            _ if handle.is_null() => None,
            Some(slot) if slot.key.load(Relaxed) == handle.0 => Some(Object(slot)),
            _ => self.find_anew(handle),
        }
    }

    #[cold]
    fn find_anew(&self, handle: Handle) -> Option<Object> {
        let found = self.shared.find(handle);
        found.inspect(|object| self.recent[hash_address(handle.0, RECENT_BITS)].set(Some(object.0)))
    }

    /// Registers an object to which the application holds one reference. `keeper` is the object that
    /// it keeps alive, and `describe` fills in the record before anyone can see it.
    #[inline(always)]
    pub fn add<T: Typed>(
        &self,
        kind: ObjectKind,
        handle: Handle,
        keeper: Option<Object>,
        stack: Stack,
        describe: impl FnOnce(T),
    ) -> T {
        debug_assert!(T::accepts(kind));
        let slot = self.free_slot();
        slot.begin(handle, keeper.map(|keeper| keeper.0), stack);
        describe(T::wrap(Object(slot)));
        let number = self.shared.last_numbers[kind as usize].0.fetch_add(1, Relaxed) + 1;
        slot.record.id.set(ObjectId { kind, number }.pack());
        if !matches!(kind, ObjectKind::Svm | ObjectKind::Command) {
            slot.key.store(handle.0, Relaxed);
            // The lock keeps the old record from being forgotten and used again meanwhile.
            let mut shard = self.shared.shard(handle.0).lock();
            if let Some(replaced) = shard.insert(handle.0, slot) {
                replaced.supersede();
            }
            self.recent[hash_address(handle.0, RECENT_BITS)].set(Some(slot));
        }
        T::wrap(Object(slot))
    }

    #[inline(always)]
    fn free_slot(&self) -> &'static Slot {
        let mut free = self.free.borrow_mut();
        let own = free.pop();
        free.iter().rev().take(2).next_back().inspect(|soon| soon.prefetch());
        drop(free);
        own.unwrap_or_else(|| self.slot_from_pool())
    }

    #[cold]
    fn slot_from_pool(&self) -> &'static Slot {
        self.free.replace(self.shared.slab.lock().take_batch());
        self.free_slot()
    }

    /// Takes away one reason for an object to live. With the last it dies, and so may its keeper.
    #[inline(always)]
    pub fn unpin(&self, object: Object) {
        if object.0.unpin() {
            self.bury(object);
        }
    }

    /// Ends the application's hold on an object that it never releases with a call of its own.
    pub fn disown(&self, object: Object, stack: Stack) {
        object.record().references.set(0);
        object.record().released.set(stack.address());
        self.unpin(object);
    }

    #[inline(always)]
    fn bury(&self, object: Object) {
        let keeper = object.keeper();
        if object.has_any(&[Mark::HasPrivate, Mark::Kept]) {
            self.let_go(object);
        }
        object.0.keeper.set(None);
        self.remember(object.0);
        if let Some(keeper) = keeper.filter(|keeper| keeper.0.unpin()) {
            self.bury_keeper(keeper);
        }
    }

    #[cold]
    fn bury_keeper(&self, keeper: Object) {
        self.bury(keeper);
    }

    #[cold]
    #[inline(never)]
    fn let_go(&self, object: Object) {
        let private = object.0.take_private();
        drop(private.state);
        private.also_kept.into_iter().for_each(|kept| self.unpin(Object(kept)));
        if object.unmark(Mark::Kept) {
            drop(Owned::new(object.kind(), object.handle()));
        }
    }

    #[inline(always)]
    fn remember(&self, slot: &'static Slot) {
        let place = self.oldest_dead.replace((self.oldest_dead.get() + 1) % REMEMBERED) % REMEMBERED;
        if let Some(oldest) = self.dead[place].replace(Some(slot))
            && !self.shared.configs.current().settings.zombies
        {
            self.forget(Object(oldest));
            self.dead[(place + 2) % REMEMBERED].get().into_iter().for_each(Slot::prefetch);
        }
    }

    /// Frees a slot at once.
    #[inline(always)]
    pub fn forget(&self, Object(slot): Object) {
        if slot.key.load(Relaxed) != 0 {
            self.shared.unlist(slot);
        }
        slot.clear();
        let mut free = self.free.borrow_mut();
        free.push(slot);
        if free.len() > 32 * BATCH {
            self.shared.take_back(&mut free);
        }
    }
}
