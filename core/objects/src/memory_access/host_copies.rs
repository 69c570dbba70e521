//! Where an object's bytes are in host memory, while the program has them mapped or an engine launch has them.
//!
//! The device's own copy is stale meanwhile, and what is written to it would be overwritten.

use std::ops::Range;

use clgdb_model::object::ObjectId;
use parking_lot::Mutex;

use crate::kinds::Memory;
use crate::publish::Field;
use crate::registry::{Typed, Weak};
use clgdb_model::rectangle::Rectangle;

/// Some bytes, and their address on the host.
#[derive(Clone, PartialEq)]
pub struct HostCopy {
    pub bytes: Range<u64>,
    pub address: u64,
    /// Whether these are the newest contents, which will reach the device. A map for reading is only a copy.
    pub is_master: bool,
}

/// The layer that follows the application's maps. Each `root` owns its storage.
pub trait OpenMaps: Sync {
    /// The mapped objects over this storage, each with its mapped bytes.
    fn open_maps(&self, root: Memory) -> Vec<(Memory, Vec<HostCopy>)>;
    /// Whether an unmap that has yet to run will write these bytes.
    fn will_overwrite(&self, root: Memory, bytes: Rectangle) -> bool;
    /// Something other than the application has changed the contents.
    fn expect_change(&self, root: Memory);
}

pub struct HostCopies {
    pub(super) maps: &'static dyn OpenMaps,
    /// The regions of the launches that are on the engine, each in the object that owns its storage.
    on_engine: Mutex<Vec<(ObjectId, HostCopy)>>,
}

/// While this lives, the debugger finds an object's contents in the engine's memory.
pub struct OnEngine {
    copies: &'static HostCopies,
    /// The application may release it meanwhile.
    object: Weak<Memory>,
    entry: (ObjectId, HostCopy),
}

impl Drop for OnEngine {
    fn drop(&mut self) {
        self.object.remembered().inspect(|object| object.record().engine_copy.set(0));
        let mut all = self.copies.on_engine.lock();
        if let Some(at) = all.iter().position(|entry| *entry == self.entry) {
            all.remove(at);
        }
    }
}

/// How an object's bytes lie in the object that owns its storage. An image over a buffer may have gaps there.
struct Rows {
    start: u64,
    length: u64,
    pitch: u64,
}

impl Rows {
    fn of(object: Memory) -> Rows {
        let (start, size) = (object.root_offset(), object.size().max(1));
        let with_gaps = object.image_layout().and_then(|layout| {
            let pitch = object.row_pitch_in_parent()?;
            (pitch > layout.pitch[0]).then_some(Rows { start, length: layout.pitch[0], pitch })
        });
        with_gaps.unwrap_or(Rows { start, length: size, pitch: size })
    }

    fn in_root(&self, offset: u64) -> u64 {
        self.start + offset / self.length * self.pitch + offset % self.length
    }

    /// The parts of a copy of the root's bytes that hold these bytes of the object.
    fn parts(&self, copy: &HostCopy, wanted: &Range<u64>) -> Vec<HostCopy> {
        let row_of = |in_root: u64| in_root.saturating_sub(self.start) / self.pitch;
        let part = |row: u64| {
            let (own, root) = (row * self.length, self.start + row * self.pitch);
            let start = wanted.start.max(own + copy.bytes.start.saturating_sub(root));
            let end = wanted.end.min(own + copy.bytes.end.saturating_sub(root).min(self.length));
            let address = || copy.address + self.in_root(start) - copy.bytes.start;
            (start < end).then(|| HostCopy { bytes: start..end, address: address(), ..*copy })
        };
        (row_of(copy.bytes.start)..=row_of(copy.bytes.end).min(wanted.end / self.length))
            .filter_map(part)
            .collect()
    }
}

impl HostCopies {
    pub(super) fn new(maps: &'static dyn OpenMaps) -> HostCopies {
        HostCopies { maps, on_engine: Mutex::default() }
    }

    /// `bytes` are those of the object that owns the storage.
    pub(super) fn add(&'static self, object: Memory, bytes: Range<u64>, address: u64) -> OnEngine {
        // The debugger can then do without the process. It does not know the gaps between an image's rows.
        if object.size() == bytes.end - bytes.start {
            object.record().engine_copy.set(address);
        }
        let entry = (object.root().id(), HostCopy { bytes, address, is_master: true });
        self.on_engine.lock().push(entry.clone());
        OnEngine { copies: self, object: object.weak(), entry }
    }

    /// The copies of these bytes of `object`, through whichever objects share its storage. The engine's come last.
    pub(super) fn of(&self, object: Memory, wanted: Range<u64>) -> Vec<HostCopy> {
        let (root, mut in_root) = (object.root(), Vec::new());
        for (mapped, copies) in self.maps.open_maps(root) {
            let rows = Rows::of(mapped);
            in_root.extend(copies.into_iter().map(|copy| {
                let start = rows.in_root(copy.bytes.start);
                HostCopy { bytes: start..start + (copy.bytes.end - copy.bytes.start), ..copy }
            }));
        }
        in_root.extend(
            self.on_engine.lock().iter().filter(|(id, _)| *id == root.id()).map(|(_, copy)| copy.clone()),
        );
        let rows = Rows::of(object);
        in_root.iter().flat_map(|copy| rows.parts(copy, &wanted)).collect()
    }

    /// Refuses these bytes while their newest contents are on the way from a map to the device.
    pub(super) fn require_settled(&self, object: Memory, wanted: Range<u64>) -> Result<(), String> {
        let rows = Rows::of(object);
        let (start, end) = (rows.in_root(wanted.start), rows.in_root(wanted.end));
        match self.maps.will_overwrite(object.root(), Rectangle::line(start as usize, (end - start) as usize))
        {
            true => Err(format!(
                "an unmap of these bytes of {} is under way; try again once it has run",
                object.id()
            )),
            false => Ok(()),
        }
    }
}

/// Whether the device's copy of all these bytes is stale.
pub fn masters_cover(copies: &[HostCopy], wanted: Range<u64>) -> bool {
    let mut masters: Vec<_> = copies.iter().filter(|copy| copy.is_master).map(|copy| &copy.bytes).collect();
    masters.sort_by_key(|bytes| bytes.start);
    let reach = |end: u64, bytes: &&Range<u64>| if bytes.start <= end { end.max(bytes.end) } else { end };
    masters.iter().fold(wanted.start, reach) >= wanted.end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gaps_between_an_images_rows_are_left_out() {
        let copy = |bytes, address| HostCopy { bytes, address, is_master: true };
        let parts = Rows { start: 100, length: 8, pitch: 16 }.parts(&copy(104..134, 1000), &(0..24));
        assert!(parts == [copy(4..8, 1000), copy(8..16, 1012), copy(16..18, 1028)]);
        assert!(
            masters_cover(&parts, 4..18) && !masters_cover(&parts, 3..18) && !masters_cover(&parts, 4..19)
        );
    }
}
