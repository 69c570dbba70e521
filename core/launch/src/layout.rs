//! Where a launch's memory lies while it is on the host, as a capture and `--compare` describe it.

use std::ops::Range;

use clgdb_capture::{Bytes, Stretch, View};
use clgdb_model::object::ObjectKind;
use clgdb_runtime::{Region, merge_overlapping};

/// Where a launch's regions lie. Regions that overlap share a stretch.
pub struct Layout {
    pub stretches: Vec<Range<usize>>,
    pub views: Vec<View>,
}

impl Layout {
    /// The same regions give the same views, wherever they are mapped.
    pub fn of(regions: &[Region]) -> Layout {
        let addresses = |region: &Region| region.address..region.address + region.size as usize;
        let merged = merge_overlapping(regions.iter().map(addresses).collect());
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

    /// The region at which a stretch starts, the stretch as a file describes it, and its unwritten bytes.
    pub fn describe(&self, stretch: usize, regions: &[Region]) -> (usize, Stretch, Vec<Range<u64>>) {
        let addresses = &self.stretches[stretch];
        let first = regions.iter().position(|region| region.address == addresses.start).unwrap_or(0);
        let (region, size) = (&regions[first], addresses.len() as u64);
        let gaps = region
            .initialized
            .iter()
            .flat_map(|known| known.unwritten(region.root_offset..region.root_offset + size));
        let address = (region.object.kind == ObjectKind::Svm).then_some(addresses.start as u64);
        (
            first,
            Stretch { size, address },
            gaps.map(|gap| gap.start - region.root_offset..gap.end - region.root_offset).collect(),
        )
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

    /// The contents of each stretch, for a capture file.
    ///
    /// # Safety
    /// The regions must be valid.
    pub unsafe fn copy(&self) -> Result<Vec<Bytes>, String> {
        // SAFETY: the caller vouches for it.
        unsafe { self.memory() }.into_iter().map(Bytes::copy_of).collect()
    }
}
