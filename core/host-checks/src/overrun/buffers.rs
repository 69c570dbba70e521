//! Gives the application the middle of a larger buffer, and hides that from it.

use std::ops::Range;
use std::sync::Arc;

use clgdb_api::{Args, Entry, Handle, Ptr, PtrMut, Word};
use clgdb_driver as driver;
use clgdb_driver::{Owned, query};
use clgdb_model::finding::Kind;
use clgdb_model::object::ObjectKind;
use clgdb_objects::kinds::memory::flags_conflict;
use clgdb_objects::tracking::{Tracker, properties};
use clgdb_objects::{Call, Device, Memory, Phase, Stage};
use opencl_sys as cl;
use parking_lot::Mutex;

pub const PATTERN: u8 = 0xa5;
/// The least size of a guard. It must also keep the device's alignment.
const GUARD: u64 = 1024;
/// The largest alignment that a device may ask for here.
static PATTERNS: [u8; 1 << 16] = [PATTERN; _];
const ALLOCATION: u64 = cl::CL_MEM_ALLOC_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;

pub struct Guards {
    /// The larger buffer, of which the application's is a part.
    pub whole: Owned,
    pub size: usize,
    pub inner_size: usize,
    /// What each guard was last seen to hold, once it has been written.
    seen: [Mutex<Option<Vec<u8>>>; 2],
}

/// A sub-buffer of a guarded one. The driver has it as a sibling, so this keeps its parent alive.
struct Within {
    parent: Owned,
}

impl Guards {
    pub fn start(&self, is_after: bool) -> usize {
        if is_after { self.size + self.inner_size } else { 0 }
    }

    /// Writes a guard before the first launch that could.
    pub fn lay(&self, queue: Handle, is_after: bool) -> Option<Owned> {
        let seen = &self.seen[usize::from(is_after)];
        seen.lock().is_none().then_some(())?;
        let written = driver::start_write(
            queue,
            self.whole.handle(),
            self.start(is_after),
            &PATTERNS[..self.size],
            &[],
        );
        written.inspect(|_| _ = seen.lock().get_or_insert_with(|| vec![PATTERN; self.size])).ok()
    }

    /// From the first to the last byte that has changed since the guard was last seen.
    pub fn changes(&self, is_after: bool, now: &[u8]) -> Option<Range<usize>> {
        let mut seen = self.seen[usize::from(is_after)].lock();
        let seen = seen.as_mut().filter(|seen| **seen != now)?;
        let differs = |index: &usize| seen[*index] != now[*index];
        let changed = (0..now.len()).find(differs)?..(0..now.len()).rfind(differs)? + 1;
        seen.copy_from_slice(now);
        Some(changed)
    }
}

pub fn guards_of(buffer: Memory) -> Option<Arc<Guards>> {
    buffer.substitute()
}

pub fn creation_stage(tracker: &'static Tracker) -> Stage {
    Stage::new(
        Phase::Wrap,
        move |entry, config| {
            matches!(
                entry,
                Entry::clCreateBuffer
                    | Entry::clCreateBufferWithProperties
                    | Entry::clCreateBufferWithPropertiesINTEL
                    | Entry::clCreateSubBuffer
            ) && (config.checks(Kind::DeviceOverrun) || config.has_debugger())
        },
        move |call| match *call.args() {
            Args::clCreateSubBuffer { .. } => create_within(tracker, call),
            Args::clCreateBufferWithProperties { .. } | Args::clCreateBufferWithPropertiesINTEL { .. }
                if !properties::is_empty(call) =>
            {
                create_unguarded(call);
            }
            Args::clCreateBuffer { flags, size, host_ptr, .. }
            | Args::clCreateBufferWithProperties { flags, size, host_ptr, .. }
            | Args::clCreateBufferWithPropertiesINTEL { flags, size, host_ptr, .. } => {
                create_guarded(tracker, call, flags as u64, size, host_ptr.into());
            }
            _ => {}
        },
    )
}

fn create_unguarded(call: &mut Call) {
    if call.config.checks(Kind::DeviceOverrun) && call.succeeds() {
        properties::say_unguarded(call);
    }
}

fn sub_buffer(buffer: Handle, flags: u64, region: [usize; 2]) -> Result<Handle, i32> {
    driver::create(Args::clCreateSubBuffer {
        buffer,
        flags: flags as usize,
        buffer_create_type: cl::CL_BUFFER_CREATE_TYPE_REGION as usize,
        buffer_create_info: Ptr::from(&region).cast(),
        errcode: PtrMut::NULL,
    })
}

/// If anything fails, the application's own call goes to the driver, and gets its own answer.
fn create_guarded(
    tracker: &Tracker,
    call: &mut Call,
    flags: u64,
    inner_size: usize,
    initial: Ptr<u8>,
) -> Option<()> {
    let is_plain = flags & cl::CL_MEM_USE_HOST_PTR == 0
        && (flags & cl::CL_MEM_COPY_HOST_PTR == 0) == initial.is_null()
        && !flags_conflict(flags);
    let context =
        call.subject().filter(|_| is_plain && inner_size > 0 && call.config.checks(Kind::DeviceOverrun))?;
    let devices = context.context_devices().into_iter().filter_map(Device::info);
    let (size, most) = devices.fold((GUARD, u64::MAX), |(size, most), device| {
        (size.max(device.base_address_alignment), most.min(device.max_allocation_size))
    });
    let size = Some(size as usize).filter(|size| *size <= PATTERNS.len())?;
    let whole_size = inner_size.checked_add(2 * size).filter(|whole| *whole as u64 <= most)?;
    let mut contents = initial
        .bytes(inner_size)
        .map_or_else(Vec::new, |bytes| [&PATTERNS[..size], bytes, &PATTERNS[..size]].concat());
    let whole = driver::create(Args::clCreateBuffer {
        context: context.handle(),
        flags: (flags & ALLOCATION | cl::CL_MEM_READ_WRITE) as usize,
        size: whole_size,
        host_ptr: (&mut contents[..]).into(),
        errcode: PtrMut::NULL,
    });
    let whole = Owned::new(ObjectKind::Buffer, whole.ok()?);
    let inner = sub_buffer(whole.handle(), flags & !ALLOCATION, [size, inner_size]).ok()?;
    let guards = Guards { whole, size, inner_size, seen: Default::default() };
    call.answer(inner.word());
    tracker.add_substituted_buffer(call, context, (inner_size, 0), flags, Arc::new(guards));
    Some(())
}

/// A driver makes no sub-buffer of a sub-buffer, so it is made of the larger buffer.
fn create_within(tracker: &Tracker, call: &mut Call) {
    let Args::clCreateSubBuffer { buffer, flags, buffer_create_type, buffer_create_info, .. } = *call.args()
    else {
        return;
    };
    let Some((parent, guards)) = call.subject_as().and_then(|parent| Some((parent, guards_of(parent)?)))
    else {
        return;
    };
    let region = buffer_create_info.cast::<[usize; 2]>().get();
    let fits =
        |[origin, size]: &[usize; 2]| origin.checked_add(*size).is_some_and(|end| end <= guards.inner_size);
    let Some([origin, size]) =
        region.filter(fits).filter(|_| buffer_create_type as u32 == cl::CL_BUFFER_CREATE_TYPE_REGION)
    else {
        return call.finish_with(cl::CL_INVALID_VALUE);
    };
    let Some(inherited) = parent.flags_for_sub_buffer(flags as u64) else {
        return call.finish_with(cl::CL_INVALID_VALUE);
    };
    match sub_buffer(guards.whole.handle(), inherited, [guards.size + origin, size]) {
        Ok(handle) => {
            if let Err(code) = driver::run_insisting(Args::clRetainMemObject { memobj: buffer }) {
                drop(Owned::new(ObjectKind::Buffer, handle));
                return call.finish_with(code);
            }
            let within = Arc::new(Within { parent: Owned::new(ObjectKind::Buffer, buffer) });
            call.answer(handle.word());
            tracker.add_substituted_buffer(
                call,
                *parent,
                (size, origin),
                inherited | parent.flags() & ALLOCATION,
                within,
            );
        }
        Err(code) => call.finish_with(code),
    }
}

/// Some drivers count a sub-buffer's maps as its parent's.
fn map_count(buffer: Memory) -> Option<u32> {
    let count = |handle| query::value::<u32>(query::memory(handle), cl::CL_MEM_MAP_COUNT);
    count(guards_of(buffer)?.whole.handle()).max(count(buffer.handle()))
}

pub fn query_stage() -> Stage {
    Stage::new(
        Phase::Wrap,
        |entry, config| {
            entry == Entry::clGetMemObjectInfo
                && (config.checks(Kind::DeviceOverrun) || config.has_debugger())
        },
        |call| {
            let (Some(buffer), Some(param_name)) = (call.subject_as::<Memory>(), call.word("param_name"))
            else {
                return;
            };
            let parent = match buffer.substitute::<Within>() {
                Some(within) => within.parent.handle(),
                None if guards_of(buffer).is_some() => Handle::NULL,
                None => return,
            };
            let word = |word: u64| word.to_ne_bytes().to_vec();
            let answer = match param_name as u32 {
                cl::CL_MEM_FLAGS => word(buffer.flags()),
                cl::CL_MEM_OFFSET => word(buffer.offset()),
                cl::CL_MEM_ASSOCIATED_MEMOBJECT => word(parent.word() as u64),
                cl::CL_MEM_HOST_PTR => word(0),
                cl::CL_MEM_MAP_COUNT if let Some(count) = map_count(buffer) => count.to_ne_bytes().into(),
                _ => return,
            };
            call.answer_query(&answer);
        },
    )
}
