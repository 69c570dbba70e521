//! The buffers in which twins look for races, and where a launch's cells lie in one.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Ptr, PtrMut};
use clgdb_driver::{self as driver, Owned, query};
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::Object;
use clgdb_kernel_abi::device::races::{LAST_STAMP, PIXEL_BYTES, Region, item_bits};
use clgdb_model::finding::Kind;
use clgdb_model::launch::NdRange;
use clgdb_model::object::ObjectId;
use clgdb_model::text::byte_size;
use clgdb_objects::{Call, Queue};
use opencl_sys as cl;
use parking_lot::Mutex;

use super::reach::{Reach, Target};
use super::twin::BuiltTwin;

pub const CELL_BYTES: u64 = 8;
/// Out of order, each launch that has not ended has a shadow of its own. Those of a queue may together be as large as
/// one buffer may be, and so many.
const MOST_SHADOWS: usize = 1024;

/// Where the cells of one launch lie.
#[derive(Default)]
pub struct Layout {
    /// An [`Extra::Cells`](clgdb_kernel_abi::device::Extra::Cells) for each object of the twin's regions.
    pub starts: Vec<[u64; 2]>,
    pub item_bits: u32,
    cells: u64,
    pub local_cells: u64,
}

impl Layout {
    fn size(&self) -> u64 {
        self.cells.max(1).saturating_mul(CELL_BYTES)
    }

    fn of(twin: &BuiltTwin, range: &NdRange, reach: &Reach) -> Result<Layout, Unsupported> {
        let product = |sizes: [u64; 3]| sizes.into_iter().fold(1, u64::saturating_mul);
        let (races, groups, item_bits) = (&twin.code.races, product(range.groups()), item_bits(range.local));
        if races.most_items.is_some_and(|most| product(range.global) > most)
            || (races.need_shadow() && groups > 1 << 32u32.saturating_sub(item_bits))
        {
            return Err(Unsupported::new("it has too many work-items"));
        } else if reach.targets.iter().any(|target| matches!(target, Target::Host)) {
            return Err(Unsupported::new("it uses the host's own memory"));
        }
        let mut layout = Layout { item_bits, ..Layout::default() };
        for region in &races.regions {
            let (starts, bytes) = place_objects(twin, region, reach)?;
            let cells = if region.has_local_cells { &mut layout.local_cells } else { &mut layout.cells };
            let (units, first) = (bytes.div_ceil(region.unit), cells.div_ceil(region.cells_per_unit));
            layout
                .starts
                .extend(starts.iter().map(|start| [first * region.unit + start, units * region.unit]));
            let copies = if region.is_local && !region.has_local_cells { groups } else { 1 };
            *cells = (first + units * copies) * region.cells_per_unit;
        }
        Ok(layout)
    }
}

/// Where each object starts in its region, so that its argument points to the start of a unit, and the region's size.
fn place_objects(twin: &BuiltTwin, region: &Region, reach: &Reach) -> Result<(Vec<u64>, u64), Unsupported> {
    let span = |object: &Object| match *object {
        Object::Variable(index) => (0..twin.code.variables[index].size, 0),
        Object::Parameter(index) => match &reach.targets[index] {
            Target::Memory { start, size, offset, .. } => (*start..start + size, start + offset),
            Target::Local(size) => (0..*size, 0),
            Target::Image { layout, .. } => (0..layout.extent.iter().product::<u64>() * PIXEL_BYTES, 0),
            _ => (0..0, 0),
        },
        Object::Unknown | Object::Allocation(_) => (0..0, 0),
    };
    let spans: Vec<_> = region.objects.iter().map(span).collect();
    let Some((first, pointer)) = spans.iter().min_by_key(|(bytes, _)| bytes.start) else {
        return Ok(Default::default());
    };
    if spans.iter().any(|(_, other)| other.abs_diff(*pointer) % region.unit != 0) {
        return Err(Unsupported::new("its arguments overlap by parts of elements"));
    }
    let shift = (pointer - first.start).next_multiple_of(region.unit) - (pointer - first.start);
    let moved = |byte: u64| byte - first.start + shift;
    let size = spans.iter().map(|(bytes, _)| moved(bytes.end)).max().unwrap_or(0);
    Ok((spans.iter().map(|(bytes, _)| moved(bytes.start)).collect(), size))
}

pub struct Shadow {
    pub buffer: Arc<Owned>,
    pub stamp: u32,
    size: u64,
    /// How many of its bytes launches have been given since it was last cleared.
    used: u64,
    was_cleared: bool,
    queue: ObjectId,
    /// In a queue that is out of order, the last launch that used it.
    last_user: Option<Owned>,
}

impl Shadow {
    fn new(twin: &BuiltTwin, queue: Queue, size: u64) -> Option<Shadow> {
        let zeros = bytemuck::try_zeroed_vec::<u8>(size as usize).ok()?;
        let buffer = Arc::new(driver::create_buffer_from(twin.context, &zeros).ok()?);
        Some(Shadow {
            buffer,
            stamp: 1,
            size,
            used: 0,
            was_cleared: false,
            queue: queue.id(),
            last_user: None,
        })
    }

    fn is_idle(&self) -> bool {
        self.last_user.as_ref().is_none_or(|event| query::event_status(event.handle()) <= cl::CL_COMPLETE)
    }

    /// Gives it a stamp that no cell has, and tells whether that was possible.
    fn renew(&mut self, queue: Queue) -> bool {
        if self.stamp == LAST_STAMP && queue.is_in_order() && self.clear(queue).is_ok() {
            (self.stamp, self.used, self.was_cleared) = (0, 0, true);
        }
        self.stamp += 1;
        self.stamp <= LAST_STAMP
    }

    fn clear(&self, queue: Queue) -> Result<(), i32> {
        let zeros = [0u8; CELL_BYTES as usize];
        driver::run(Args::clEnqueueFillBuffer {
            queue: queue.handle(),
            buffer: self.buffer.handle(),
            pattern: zeros[..].into(),
            pattern_size: zeros.len(),
            offset: 0,
            size: self.used as usize,
            num_events: 0,
            wait_list: Ptr::NULL,
            event: PtrMut::NULL,
        })
    }
}

/// What one launch is lent. A twin whose cells all lie in local memory, or that has none, needs no shadow.
#[derive(Default)]
pub struct Loan {
    pub layout: Layout,
    pub shadow: Option<Shadow>,
}

impl Loan {
    /// A driver may give a buffer its memory only at a launch. Tells whether that may be why this launch was refused.
    /// If so, the twin is never again lent so much.
    pub fn note_refusal(&self, twin: &BuiltTwin) -> bool {
        self.shadow.iter().for_each(|_| _ = twin.refused_shadow.fetch_min(self.layout.size(), Relaxed));
        self.shadow.is_some()
    }
}

/// The launches of a queue share a shadow if they run one after another.
#[derive(Default)]
pub struct Shadows(Mutex<Vec<Shadow>>);

impl Shadows {
    /// The shadow is this thread's until [`put_back`](Shadows::put_back). An error tells why the twin cannot look
    /// for races in this launch.
    pub fn lend(
        &self,
        call: &Call,
        twin: &BuiltTwin,
        queue: Queue,
        range: &NdRange,
        reach: &Reach,
    ) -> Result<Loan, Unsupported> {
        if !twin.code.checks.has(Kind::DataRace) {
            return Ok(Loan::default());
        }
        let layout = Layout::of(twin, range, reach)?;
        if !twin.code.races.need_shadow() {
            return Ok(Loan { layout, shadow: None });
        }
        let size = layout.size();
        let no_room =
            || Unsupported::new(format!("the device has no room for {} of records", byte_size(size)));
        if size >= twin.refused_shadow.load(Relaxed) {
            return Err(no_room());
        }
        let own: Vec<_> = self.0.lock().extract_if(.., |shadow| shadow.queue == queue.id()).collect();
        let (mut idle, busy): (Vec<_>, Vec<_>) = own.into_iter().partition(Shadow::is_idle);
        let taken: u64 = busy.iter().map(|shadow| shadow.size).sum();
        let has_room =
            busy.len() < MOST_SHADOWS && size.saturating_add(taken) <= twin.device.max_allocation_size;
        // A cancellation may have spread to the command that cleared one.
        idle.retain(|shadow| {
            shadow.size >= size && !(shadow.was_cleared && call.process.queues.any_cancellation())
        });
        let kept = idle.pop();
        self.0.lock().extend(busy.into_iter().chain(idle));
        let renewed = kept.and_then(|mut shadow| shadow.renew(queue).then_some(shadow));
        let mut shadow =
            renewed.or_else(|| has_room.then(|| Shadow::new(twin, queue, size))?).ok_or_else(no_room)?;
        shadow.used = shadow.used.max(size);
        Ok(Loan { layout, shadow: Some(shadow) })
    }

    /// `launch` is the event of the launch that it was lent to.
    pub fn put_back(&self, loan: Loan, queue: Queue, launch: &Owned) {
        if let Some(mut shadow) = loan.shadow {
            shadow.last_user = (!queue.is_in_order()).then(|| Owned::retain_event(launch.handle()));
            self.0.lock().push(shadow);
        }
    }

    /// Tells whether there were any. A driver keeps a buffer until its launches have ended.
    pub fn release(&self) -> bool {
        let all = std::mem::take(&mut *self.0.lock());
        !all.is_empty()
    }
}
