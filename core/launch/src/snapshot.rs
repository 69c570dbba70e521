//! Copies of a launch's memory, taken while it is on the host.

use std::ops::Range;

use clgdb_capture::{Bytes, View};
use clgdb_runtime::Region;

/// Where a launch's regions lie. Regions that overlap share a stretch.
pub struct Layout {
    pub stretches: Vec<Range<usize>>,
    pub views: Vec<View>,
}

impl Layout {
    /// The same regions give the same views, wherever they are mapped.
    pub fn of(regions: &[Region]) -> Layout {
        let addresses = |region: &Region| region.address..region.address + region.size as usize;
        let mut merged: Vec<Range<usize>> = regions.iter().map(addresses).collect();
        merged.sort_by_key(|stretch| stretch.start);
        merged.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
            overlaps
        });
        let mut layout = Layout { stretches: Vec::new(), views: Vec::new() };
        for region in regions {
            let whole =
                merged.iter().rfind(|stretch| stretch.start <= region.address).cloned().unwrap_or_default();
            let offset = (region.address - whole.start) as u64;
            let stretch = layout.stretches.iter().position(|known| *known == whole).unwrap_or_else(|| {
                layout.stretches.push(whole);
                layout.stretches.len() - 1
            });
            layout.views.push(View {
                object: region.object,
                stretch,
                offset,
                size: region.size,
                access: region.access,
            });
        }
        layout
    }

    /// # Safety
    /// The regions must be valid for as long as the result is used.
    pub unsafe fn memory(&self) -> Vec<&[u8]> {
        self.stretches.iter().cloned().for_each(clgdb_sys::valgrind::declare_defined);
        // SAFETY: the caller vouches for it.
        let bytes = |stretch: &Range<usize>| unsafe {
            std::slice::from_raw_parts(stretch.start as *const u8, stretch.len())
        };
        self.stretches.iter().map(bytes).collect()
    }

    /// # Safety
    /// The regions must be valid.
    pub unsafe fn copy(&self) -> Result<Vec<Bytes>, String> {
        // SAFETY: the caller vouches for it.
        unsafe { self.memory() }.into_iter().map(Bytes::copy_of).collect()
    }

    /// Exchanges the memory's contents with those of a copy.
    ///
    /// # Safety
    /// The regions must be valid and writable.
    pub unsafe fn exchange(&self, copy: &mut [Bytes]) {
        for (stretch, bytes) in self.stretches.iter().zip(copy) {
            // SAFETY: the caller vouches for it.
            let memory = unsafe { std::slice::from_raw_parts_mut(stretch.start as *mut u8, stretch.len()) };
            if *memory != **bytes {
                memory.swap_with_slice(bytes);
            }
        }
    }
}
