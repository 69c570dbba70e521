//! Reads the shadow of a value. [`clgdb_kernel_abi::tags`] says what its tags mean.

pub use clgdb_kernel_abi::tags::*;

pub fn is_computed(tag: &u8) -> bool {
    (1..=ORIGIN_BITS).contains(tag)
}

/// The first tag that is set. Shifts can leave unwritten bits in a part of a word that has none.
pub fn first_of(tags: &[u8]) -> u8 {
    tags.iter().copied().find(|tag| *tag != 0).unwrap_or(UNNAMED_ORIGIN)
}

#[inline(always)]
pub fn is_clean(bits: &[u8]) -> bool {
    match bits.try_into() {
        Ok(word) => u32::from_ne_bytes(word) == 0,
        Err(_) => bits.iter().fold(0, |all, byte| all | byte) == 0,
    }
}

/// The shadow of a value that has unwritten bits.
#[derive(Clone, Copy)]
pub struct Shadow<'a> {
    pub bits: &'a [u8],
    tags: &'a [u8],
}

impl<'a> Shadow<'a> {
    /// From as many tags as bytes of bits, which come first. Gives nothing if all is written.
    #[inline(always)]
    pub fn of(packed: &'a [u8]) -> Option<Shadow<'a>> {
        let (bits, tags) = packed.split_at(packed.len() / 2);
        (!is_clean(bits)).then_some(Shadow { bits, tags })
    }

    /// One for each byte: 0 if it is written, and else never 0.
    pub fn tags(self) -> impl Iterator<Item = u8> {
        let nearby = first_of(self.tags) & ORIGIN_BITS;
        self.bits.iter().zip(self.tags).map(move |byte| match byte {
            (0, _) => 0,
            (_, 0) => nearby,
            (_, tag) => *tag,
        })
    }

    pub fn first_tag(self) -> u8 {
        self.tags().find(|tag| *tag != 0).unwrap_or(UNNAMED_ORIGIN)
    }
}
