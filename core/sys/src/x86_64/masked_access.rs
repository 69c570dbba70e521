//! Tells the vector instructions that access only some of their lanes. A watchpoint may fire for the other lanes too.

/// A prefix of four bytes, the opcode, two bytes and a displacement for the address, and an immediate.
pub const LONGEST: usize = 12;

/// Whether `code` may end with such an instruction. Code cannot be decoded backwards, so any prefix in it counts.
pub fn may_end(code: &[u8]) -> bool {
    code.windows(4).any(|bytes| match *bytes {
        // AVX-512 with a mask register.
        [0x62, _, _, last] => last & 7 != 0,
        // `vmaskmov` and `vpmaskmov`.
        [0xc4, map, _, opcode] => map & 0x1f == 2 && matches!(opcode, 0x2c..=0x2f | 0x8c | 0x8e),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_masked_moves_count() {
        let vmovups_with_mask = [0x62, 0xf1, 0x7c, 0x49, 0x10, 0x07];
        let vmovups = [0x62, 0xf1, 0x7c, 0x48, 0x10, 0x07];
        let vpmaskmovd = [0x90, 0xc4, 0xe2, 0x7d, 0x8c, 0x07];
        assert_eq!(
            [vmovups_with_mask, vmovups, vpmaskmovd].map(|code| super::may_end(&code)),
            [true, false, true]
        );
    }
}
