//! Brings only those pieces of a buffer to the host that a launch touches, so that a small launch does not
//! pay for a large buffer.

use std::ops::Range;
use std::slice;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use clgdb_api::Handle;
use clgdb_driver as driver;
use clgdb_model::launch::NdRange;
use clgdb_objects::staging::Original;
use clgdb_sys::fiber;
use clgdb_sys::pages::{Mapping, PAGE};
use opencl_sys as cl;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

const PIECE: usize = 64 << 10;
/// The engine looks at up to a page on each side of a write, to be able to undo it.
const MARGIN: usize = PAGE;
/// Smaller buffers are brought whole, as are those with less than [`LEAST_PER_ITEM`] for each work-item.
const LEAST_SIZE: u64 = 1 << 20;
const LEAST_PER_ITEM: u64 = 256;
/// A work-item's own stack is too small for a driver.
const DRIVER_STACK: usize = 2 << 20;

const ABSENT: u8 = 0;
const COMING: u8 = 1;
const PRESENT: u8 = 2;
const CHANGED: u8 = 3;

/// Paging only slows a launch that touches most of a buffer, so this many more launches of its shape are not paged.
const DENSE_LAUNCHES: u32 = 7;

/// A kernel's name, and a number of work-items.
type Shape = (&'static str, u64);

/// For each shape that was found dense, how many more launches go without paging.
#[derive(Default)]
pub struct DenseLaunches(Mutex<FxHashMap<Shape, u32>>);

impl DenseLaunches {
    pub fn paging(&'static self, kernel: &'static str, range: &NdRange) -> Option<Paging> {
        let shape = (kernel, range.global.into_iter().fold(1, u64::saturating_mul));
        let mut dense = self.0.lock();
        match dense.remove(&shape) {
            None => return Some(Paging { shape, dense: self }),
            Some(left @ 2..) => _ = dense.insert(shape, left - 1),
            Some(_) => {}
        }
        None
    }
}

/// A launch whose buffers may be paged.
#[derive(Clone, Copy)]
pub struct Paging {
    shape: Shape,
    dense: &'static DenseLaunches,
}

impl Paging {
    pub fn pays_for(self, size: u64) -> bool {
        size >= LEAST_SIZE && size / LEAST_PER_ITEM >= self.shape.1
    }
}

/// A buffer that can be brought in pieces.
#[derive(Clone)]
pub struct PagedBuffer {
    pub original: Original,
    pub paging: Paging,
}

pub struct Pager {
    buffer: PagedBuffer,
    queue: Handle,
    memory: Mapping,
    pieces: Box<[AtomicU8]>,
    failure: OnceLock<i32>,
}

impl Pager {
    /// `queue` is in order, and must outlive the pager's use.
    pub fn new(buffer: &PagedBuffer, size: usize, queue: Handle) -> Result<Pager, i32> {
        let memory = Mapping::zeroed(size).map_err(|_| cl::CL_OUT_OF_HOST_MEMORY)?;
        let pieces = (0..size.div_ceil(PIECE)).map(|_| AtomicU8::new(ABSENT)).collect();
        Ok(Pager { buffer: buffer.clone(), queue, memory, pieces, failure: OnceLock::new() })
    }

    pub fn address(&self) -> usize {
        self.memory.addresses().start
    }

    #[cold]
    fn fetch(&self, index: usize) {
        let state = &self.pieces[index];
        if state.compare_exchange(ABSENT, COMING, Acquire, Relaxed).is_ok() {
            let fetch = || driver::insist(|| self.transfer(index..index + 1, false));
            if let Err(code) =
                fiber::with_stack(DRIVER_STACK, fetch).unwrap_or(Err(cl::CL_OUT_OF_HOST_MEMORY))
            {
                self.failure.get_or_init(|| code);
            }
            state.store(PRESENT, Release);
        }
        while state.load(Acquire) == COMING {
            std::thread::yield_now();
        }
    }

    /// Takes the changed pieces to the device, unless the launch has lacked one.
    pub fn store(&self) -> Result<(), i32> {
        self.failure.get().map_or(Ok(()), |code| Err(*code))?;
        let states: Vec<u8> = self.pieces.iter().map(|state| state.load(Acquire)).collect();
        if states.iter().filter(|state| **state == ABSENT).count() < states.len() / 2 {
            self.buffer.paging.dense.0.lock().insert(self.buffer.paging.shape, DENSE_LAUNCHES);
        }
        let mut start = 0;
        for run in states.chunk_by(u8::eq) {
            if run[0] == CHANGED {
                driver::insist(|| self.transfer(start..start + run.len(), true))?;
            }
            start += run.len();
        }
        Ok(())
    }

    fn transfer(&self, pieces: Range<usize>, is_write: bool) -> Result<(), i32> {
        let bytes = pieces.start * PIECE..self.memory.addresses().len().min(pieces.end * PIECE);
        // SAFETY: the bytes are within the pager's memory, and no work-item uses them meanwhile.
        let memory =
            unsafe { slice::from_raw_parts_mut((self.address() + bytes.start) as *mut u8, bytes.len()) };
        let part = self.buffer.original.part(bytes);
        match is_write {
            true => part.write(self.queue, part.start(), memory),
            false => part.read(self.queue, part.start(), memory),
        }
    }
}

impl clgdb_runtime::Pager for Pager {
    fn touch(&self, addresses: Range<usize>, writes: bool) {
        let (start, end) = (addresses.start - self.address(), addresses.end - self.address());
        let margin = if writes { MARGIN } else { 0 };
        for index in
            start.saturating_sub(margin) / PIECE..(end + margin).div_ceil(PIECE).min(self.pieces.len())
        {
            if self.pieces[index].load(Acquire) < PRESENT {
                self.fetch(index);
            }
        }
        let written = self.pieces[start / PIECE..end.div_ceil(PIECE)].iter().filter(|_| writes);
        written
            .filter(|state| state.load(Relaxed) != CHANGED)
            .for_each(|state| state.store(CHANGED, Release));
    }
}
