//! The table of objects, and the application's references to them.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use clgdb_api::{Handle, Ptr};
use clgdb_model::object::{ObjectId, ObjectKind};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// A handle is used again only after so many others have been freed, so that a stale one is refused.
const RESTING_HANDLES: usize = 4096;

/// The address of the dispatch table, which a loader reads through each handle.
pub static DISPATCH: OnceLock<usize> = OnceLock::new();

type Object = dyn Any + Send + Sync;

struct Record {
    id: ObjectId,
    /// Null for a platform or a device, and its own handle for a context.
    context: Handle,
    object: Weak<Object>,
    references: u32,
    /// Present while there are `references`. Other objects may keep it alive for longer.
    held: Option<Arc<Object>>,
}

#[derive(Default)]
struct Table {
    records: FxHashMap<Handle, Record>,
    free: VecDeque<Handle>,
    counts: FxHashMap<ObjectKind, u64>,
}

/// No object is dropped while this is locked.
static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

/// An object's handle and name. The object owns it.
pub struct Identity {
    pub handle: Handle,
    pub id: ObjectId,
}

impl Drop for Identity {
    fn drop(&mut self) {
        let mut table = TABLE.lock();
        table.records.remove(&self.handle);
        table.free.push_back(self.handle);
    }
}

impl Identity {
    /// An object that only other objects keep alive counts as having one.
    pub fn references(&self) -> u32 {
        TABLE.lock().records.get(&self.handle).map_or(0, |record| record.references).max(1)
    }
}

/// Makes an object to which the application has no reference yet.
pub fn create<T: Any + Send + Sync>(
    kind: ObjectKind,
    context: Handle,
    make: impl FnOnce(Identity) -> T,
) -> Arc<T> {
    let (handle, id) = {
        let mut table = TABLE.lock();
        let rested = (table.free.len() > RESTING_HANDLES).then(|| table.free.pop_front()).flatten();
        // The word is never freed, since a loader reads it even through a stale handle.
        let new =
            || Handle(std::ptr::from_ref(Box::leak(Box::new(DISPATCH.get().copied().unwrap_or(0)))) as usize);
        let count = table.counts.entry(kind).or_default();
        *count += 1;
        (rested.unwrap_or_else(new), ObjectId { kind, number: *count })
    };
    let object = Arc::new(make(Identity { handle, id }));
    let context = if kind == ObjectKind::Context { handle } else { context };
    let record = Record { id, context, object: Arc::<T>::downgrade(&object), references: 0, held: None };
    TABLE.lock().records.insert(handle, record);
    object
}

/// Adds one of the application's references, and gives the handle as a word.
pub fn retain(handle: Handle) -> usize {
    if let Some(record) = TABLE.lock().records.get_mut(&handle) {
        record.references += 1;
        record.held = record.held.take().or_else(|| record.object.upgrade());
    }
    handle.0
}

/// Tells whether the application had a reference.
pub fn release(handle: Handle) -> bool {
    let mut table = TABLE.lock();
    let Some(record) = table.records.get_mut(&handle).filter(|record| record.references > 0) else {
        return false;
    };
    record.references -= 1;
    let last = record.held.take_if(|_| record.references == 0);
    drop(table);
    drop(last);
    true
}

pub fn find<T: Any + Send + Sync>(handle: Handle) -> Option<Arc<T>> {
    let object = TABLE.lock().records.get(&handle)?.object.upgrade();
    object?.downcast().ok()
}

/// The name and the context of a live object.
pub fn describe(handle: Handle) -> Option<(ObjectId, Handle)> {
    let table = TABLE.lock();
    table.records.get(&handle).filter(|record| record.object.strong_count() > 0).map(|it| (it.id, it.context))
}

/// A list of properties as the application gave it, with its final 0.
pub fn copy_properties(properties: Ptr<usize>) -> Vec<usize> {
    properties.properties().flat_map(<[usize; 2]>::from).chain((!properties.is_null()).then_some(0)).collect()
}

/// The functions that hear of an object's end, with their data. The last to be added is the first to be called.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<(usize, usize, Handle)>>);

impl Destructors {
    /// Tells whether there was a function.
    pub fn add(&self, function: usize, data: usize, handle: Handle) -> bool {
        self.0.lock().extend((function != 0).then_some((function, data, handle)));
        function != 0
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        for (function, data, handle) in self.0.get_mut().drain(..).rev() {
            // SAFETY: the application gave it as a destructor callback.
            unsafe { std::mem::transmute::<usize, extern "C" fn(Handle, usize)>(function)(handle, data) };
        }
    }
}
