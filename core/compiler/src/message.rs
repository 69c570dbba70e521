//! The form of requests, replies and cache entries: a checksum, a line of JSON, then raw bytes.

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

pub struct Message<T> {
    pub head: T,
    pub payload: Vec<u8>,
}

const VERSION: &[u8] = b"clgdb-1\n";

pub fn encode(head: &impl Serialize, payload: &[u8]) -> Result<Vec<u8>, serde_json::Error> {
    let body = [&serde_json::to_vec(head)?[..], b"\n", payload].concat();
    Ok([VERSION, &xxh3_64(&body).to_le_bytes(), &body].concat())
}

/// Gives nothing if the bytes are cut short, damaged or of another version.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<Message<T>> {
    let (checksum, body) = bytes.strip_prefix(VERSION)?.split_first_chunk()?;
    let end = memchr::memchr(b'\n', body).filter(|_| u64::from_le_bytes(*checksum) == xxh3_64(body))?;
    Some(Message { head: serde_json::from_slice(&body[..end]).ok()?, payload: body[end + 1..].to_vec() })
}
