//! Has a twin note which bytes a launch touches, and tells the checks of the host's calls that have asked for them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Handle;
use clgdb_driver::{self as driver, Owned};
use clgdb_kernel_abi::device::{Extra, Touched};
use clgdb_model::object::ObjectId;
use clgdb_objects::{Call, Memory};
use clgdb_runtime::touches::{Action, Touch, Witness, set_bits};

use super::premises::pointee;
use super::reach::{Reach, Target};
use super::transfers;
use super::twin::BuiltTwin;

/// The launches that have not been read may together take one part in so many of the device's largest buffer.
const PARTS_OF_ROOM: u64 = 2;

/// The bitmaps of one launch. See [`Extra::Touches`].
pub struct Touches {
    buffer: Owned,
    /// In `u64`s.
    length: usize,
    bitmaps: Vec<Bitmap>,
    witness: Arc<Witness>,
    bytes_in_use: &'static AtomicU64,
}

struct Bitmap {
    touched: Touched,
    words: Range<usize>,
    object: ObjectId,
    /// Where the object starts in its root.
    start: usize,
    /// The bytes that a bit stands for.
    unit: usize,
    /// For an image whose rows have gaps: the bits of a row, and the bytes from one row to the next.
    rows: Option<(usize, usize)>,
}

impl Bitmap {
    fn new(touched: Touched, object: Memory, first_word: usize) -> Bitmap {
        let layout = object.image_layout();
        let unit = layout.map_or(1, |layout| layout.pixel_size as usize);
        Bitmap {
            touched,
            words: first_word..first_word + (object.size() as usize / unit).div_ceil(64),
            object: object.id(),
            start: object.root_offset() as usize,
            unit,
            rows: layout
                .zip(object.row_pitch_in_parent())
                .map(|(it, pitch)| (it.extent[0] as usize, pitch as usize)),
        }
    }

    fn touch(&self, all: &[u64]) -> Touch {
        let (width, pitch) = self.rows.unwrap_or((usize::MAX, 0));
        let bytes = |bits: Range<usize>| {
            (bits.start / width..=(bits.end - 1) / width).map(move |row| {
                let byte = |bit: usize| {
                    self.start + row * pitch + bit.saturating_sub(row * width).min(width) * self.unit
                };
                byte(bits.start)..byte(bits.end)
            })
        };
        let runs = set_bits(all[self.words.clone()].iter().copied().enumerate(), 0);
        let action = match self.touched {
            Touched { is_atomic: true, .. } => Action::Update,
            Touched { writes: true, .. } => Action::Write,
            _ => Action::Read,
        };
        let ranges = runs.into_iter().flat_map(bytes).collect();
        Touch { object: self.object, parameter: Some(self.touched.parameter), action, ranges }
    }
}

impl Touches {
    /// Gives nothing if nobody has asked, or if the twin cannot note them all. `bytes_in_use` counts those of all launches.
    pub fn new(
        call: &Call,
        twin: &BuiltTwin,
        reach: &Reach,
        bytes_in_use: &'static AtomicU64,
    ) -> Option<Touches> {
        let witness = call.witness.clone().filter(|_| call.needs_touched_arguments)?;
        let is_bounded = !reach.targets.iter().any(|target| matches!(target, Target::Host));
        (is_bounded && twin.code.gaps.is_empty() && twin.code.extras.contains(&Extra::Touches))
            .then_some(())?;
        let (mut starts, mut bitmaps, mut length) = (Vec::new(), Vec::new(), twin.code.touched.len() / 2 + 1);
        for touched in twin.code.touched.iter().copied() {
            starts.push(u32::try_from(2 * length).ok()?);
            let object = pointee(call, &reach.arguments[touched.parameter]);
            bitmaps.extend(object.map(|(object, _)| Bitmap::new(touched, object, length)));
            length = bitmaps.last().map_or(length, |last| last.words.end);
        }
        let size = (length * size_of::<u64>()) as u64;
        (bytes_in_use.load(Relaxed) + size <= twin.device.max_allocation_size / PARTS_OF_ROOM)
            .then_some(())?;
        let mut words = bytemuck::try_zeroed_vec::<u32>(2 * length).ok()?;
        words[..starts.len()].copy_from_slice(&starts);
        let buffer = driver::create_buffer_from(twin.context, bytemuck::cast_slice(&words)).ok()?;
        bytes_in_use.fetch_add(size, Relaxed);
        Some(Touches { buffer, length, bitmaps, witness, bytes_in_use })
    }

    pub fn buffer(&self) -> Handle {
        self.buffer.handle()
    }

    /// For a launch that has ended. Tells whether the device has handed the bitmaps over.
    pub fn tell_witness(&self, queue: Handle) -> bool {
        let Some(words) = transfers::read_words(queue, self.buffer(), 0..self.length) else { return false };
        let mut touches: Vec<_> = self.bitmaps.iter().map(|bitmap| bitmap.touch(&words)).collect();
        // A finding names the first clash, and a write tells more than a read.
        touches.sort_by_key(|touch| touch.action == Action::Read);
        (self.witness)(&touches);
        true
    }
}

impl Drop for Touches {
    fn drop(&mut self) {
        self.bytes_in_use.fetch_sub((self.length * size_of::<u64>()) as u64, Relaxed);
    }
}
