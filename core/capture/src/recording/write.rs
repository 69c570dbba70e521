//! Appends to a recording. Whatever a frame refers to comes before it, so any start of the file is a recording.

use std::fs::File;
use std::io::{self, Write};

use clgdb_sys::files::FileId;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::commands::{Blob, Command, Results};
use super::frames::{CHUNK_BYTES, Header, Kind, MAGIC, VERSION};

/// Chunks wait for the next command, up to so many bytes.
const MOST_PENDING: usize = 1 << 20;

pub struct Writer {
    /// Closed only if it is still this file: the application may have closed it, and given its number to a file of its own.
    file: std::mem::ManuallyDrop<File>,
    identity: FileId,
    /// With the pending bytes.
    size: u64,
    limit: u64,
    pending: Vec<u8>,
    compresses: bool,
    /// The place of each chunk, by its hash.
    chunks: FxHashMap<u128, u64>,
}

impl Writer {
    /// `file` is empty. Growing it past `limit` is an error of the kind `QuotaExceeded`.
    pub fn new(file: File, limit: u64, compresses: bool) -> io::Result<Writer> {
        let (identity, pending) =
            (FileId::of(&file.metadata()?), [&MAGIC[..], &VERSION.to_le_bytes()].concat());
        let (file, size) = (std::mem::ManuallyDrop::new(file), pending.len() as u64);
        let mut writer =
            Writer { file, identity, size, limit, pending, compresses, chunks: FxHashMap::default() };
        writer.flush().map(|()| writer)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn store(&mut self, bytes: &[u8]) -> io::Result<Blob> {
        let (mut digest, mut places) = (Xxh3::new(), Vec::new());
        for chunk in bytes.chunks(CHUNK_BYTES) {
            let hash = xxh3_128(chunk);
            digest.update(&hash.to_le_bytes());
            places.extend(self.chunk(chunk, hash)?.to_le_bytes());
        }
        let at = match places[..].try_into() {
            Ok(only) => u64::from_le_bytes(only),
            Err(_) => self.chunk(&places, xxh3_128(&places))?,
        };
        Ok(Blob { size: bytes.len() as u64, digest: digest.digest(), at })
    }

    fn chunk(&mut self, bytes: &[u8], hash: u128) -> io::Result<u64> {
        if let Some(place) = self.chunks.get(&hash) {
            return Ok(*place);
        }
        let place = self.size;
        match self.compresses.then(|| lz4_flex::compress(bytes)).filter(|packed| packed.len() < bytes.len()) {
            Some(packed) => self.append(Kind::CompressedChunk, &packed)?,
            None => self.append(Kind::Chunk, bytes)?,
        }
        self.chunks.insert(hash, place);
        Ok(place)
    }

    pub fn add_command(&mut self, command: &Command) -> io::Result<()> {
        self.append(Kind::Command, &serde_json::to_vec(command)?)?;
        self.flush()
    }

    pub fn add_results(&mut self, results: &Results) -> io::Result<()> {
        self.append(Kind::Results, &serde_json::to_vec(results)?)?;
        self.flush()
    }

    /// `reason` is empty if the program has come to its end. The limit leaves room for this.
    pub fn end(&mut self, reason: &str) -> io::Result<()> {
        self.limit = u64::MAX;
        self.append(Kind::End, reason.as_bytes())?;
        self.flush()
    }

    fn append(&mut self, kind: Kind, payload: &[u8]) -> io::Result<()> {
        const ROOM_FOR_END: u64 = 256;
        let header = Header::bytes(kind, payload);
        let size = self.size + (header.len() + payload.len()) as u64;
        if size.saturating_add(ROOM_FOR_END) > self.limit {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        self.size = size;
        self.pending.extend_from_slice(&header);
        self.pending.extend_from_slice(payload);
        if self.pending.len() > MOST_PENDING { self.flush() } else { Ok(()) }
    }

    fn is_open(&self) -> bool {
        self.file.metadata().is_ok_and(|facts| FileId::of(&facts) == self.identity)
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.is_open() {
            return Err(io::Error::other("the program has closed its file"));
        }
        let outcome = self.file.write_all(&self.pending);
        self.pending.clear();
        outcome
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.is_open() {
            // SAFETY: the file is not used again.
            unsafe { std::mem::ManuallyDrop::drop(&mut self.file) };
        }
    }
}
