//! The file's header, and the frames that follow it.

use xxhash_rust::xxh3::xxh3_64;

pub const MAGIC: &[u8; 16] = b"clgdb recording\n";
pub const VERSION: u32 = 1;
pub const FILE_HEADER_BYTES: usize = MAGIC.len() + size_of::<u32>();
pub const HEADER_BYTES: usize = 9;
/// Memory is stored in pieces of this size, so that a small change stores little.
pub const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Chunk = 1,
    CompressedChunk,
    Command,
    Results,
    /// Why nothing more was recorded. It is empty if the program ended.
    End,
}

pub struct Header {
    pub kind: Kind,
    pub length: usize,
    checksum: u32,
}

impl Header {
    pub fn bytes(kind: Kind, payload: &[u8]) -> [u8; HEADER_BYTES] {
        let mut bytes = [kind as u8; HEADER_BYTES];
        bytes[1..5].copy_from_slice(&(payload.len() as u32).to_le_bytes());
        bytes[5..].copy_from_slice(&(xxh3_64(payload) as u32).to_le_bytes());
        bytes
    }

    pub fn parse([kind, a, b, c, d, checksum @ ..]: [u8; HEADER_BYTES]) -> Option<Header> {
        use Kind::*;
        let kind =
            [Chunk, CompressedChunk, Command, Results, End].into_iter().find(|it| *it as u8 == kind)?;
        let length = u32::from_le_bytes([a, b, c, d]) as usize;
        Some(Header { kind, length, checksum: u32::from_le_bytes(checksum) })
    }

    pub fn fits(&self, payload: &[u8]) -> bool {
        xxh3_64(payload) as u32 == self.checksum
    }
}
