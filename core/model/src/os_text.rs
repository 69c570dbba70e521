//! Carries a file's name through text, such as a setting or JSON, even if the name is not UTF-8.
//!
//! Each byte that is not UTF-8 becomes one of Unicode's last private-use characters. The module also
//! serves a `PathBuf` field, as in `#[serde(with = "os_text")]`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clgdb_sys::os_str;
use serde::{Deserialize, Deserializer, Serializer};

/// A byte's character is this far above the byte, which is at least 0x80.
const OFFSET: u32 = 0x10_FE00;

/// The name as text. A name that is UTF-8 stays as it is.
pub fn encode(name: impl AsRef<OsStr>) -> String {
    encode_bytes(name.as_ref().as_encoded_bytes())
}

pub(crate) fn encode_bytes(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|byte| char::from_u32(OFFSET + u32::from(*byte))));
    }
    text
}

/// The name that [`encode`] turned into `text`.
pub fn decode(text: &str) -> PathBuf {
    os_str::path(&decode_bytes(text))
}

pub(crate) fn decode_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for letter in text.chars() {
        match u32::from(letter).checked_sub(OFFSET) {
            Some(byte @ 0x80..=0xff) => bytes.push(byte as u8),
            _ => bytes.extend(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

pub fn serialize<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&encode(path))
}

pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<PathBuf, D::Error> {
    String::deserialize(input).map(|text| decode(&text))
}

/// For an `Option<PathBuf>` field.
pub mod optional {
    use serde::Serialize;

    use super::*;

    pub fn serialize<S: Serializer>(path: &Option<PathBuf>, out: S) -> Result<S::Ok, S::Error> {
        path.as_ref().map(encode).serialize(out)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<Option<PathBuf>, D::Error> {
        Ok(Option::<String>::deserialize(input)?.as_deref().map(decode))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_comes_back_and_utf8_stays_as_it_is() {
        let bytes: Vec<u8> = (1..=255).chain("é/\u{10FFFD}".bytes()).collect();
        let name = os_str::path(&bytes);
        assert_eq!(decode(&encode(&name)), name);
        assert_eq!(encode("/home/zoë/a b.cl"), "/home/zoë/a b.cl");
    }
}
