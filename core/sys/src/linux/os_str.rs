//! Converts between file names and the bytes that C, DWARF and `/proc` hold them in.
//!
//! For a name's bytes, use the standard `OsStr::as_encoded_bytes`.

use std::ffi::{CString, NulError, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub fn c_string(name: impl AsRef<OsStr>) -> Result<CString, NulError> {
    CString::new(name.as_ref().as_bytes())
}
