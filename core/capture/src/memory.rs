//! A launch's memory outside any device.

use std::ops::{Deref, DerefMut, Range};

use clgdb_model::text::byte_size;

/// As aligned as OpenCL's largest type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(128))]
struct Block([u8; 128]);

/// Bytes on which a kernel can run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bytes {
    blocks: Vec<Block>,
    size: usize,
}

impl Bytes {
    pub fn zeros(size: u64) -> Result<Bytes, String> {
        let count = (size as usize).div_ceil(size_of::<Block>());
        let mut blocks = Vec::new();
        blocks.try_reserve_exact(count).map_err(|_| format!("there is no room for {}", byte_size(size)))?;
        blocks.resize(count, Block([0; _]));
        Ok(Bytes { blocks, size: size as usize })
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Bytes, String> {
        let mut copy = Bytes::zeros(bytes.len() as u64)?;
        copy.copy_from_slice(bytes);
        Ok(copy)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the blocks are plain bytes, at least `size` of them.
        unsafe { std::slice::from_raw_parts(self.blocks.as_ptr().cast(), self.size) }
    }
}

impl DerefMut for Bytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.blocks.as_mut_ptr().cast(), self.size) }
    }
}

/// One stretch of memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    pub before: Bytes,
    /// Absent if the launch had not ended.
    pub after: Option<Bytes>,
    /// The bytes that nothing had written before the launch, in rising order.
    pub unwritten: Vec<Range<u64>>,
}

impl Contents {
    /// The complement of `unwritten`.
    pub fn written(&self) -> impl Iterator<Item = Range<u64>> {
        let starts = [0].into_iter().chain(self.unwritten.iter().map(|gap| gap.end));
        let ends = self.unwritten.iter().map(|gap| gap.start).chain([self.before.len() as u64]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|bytes| !bytes.is_empty())
    }
}
