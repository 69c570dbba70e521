//! The C library's standard output, which the application shares, and its number formats.

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn fflush_unlocked(stream: *mut libc::FILE) -> c_int;
}

/// Writes and flushes `text`, after whatever the application has printed.
pub fn print(text: &[u8]) {
    // SAFETY: the text is valid, and the stream is libc's.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

/// Flushes standard output, even if a blocked thread holds the stream's lock.
///
/// # Safety
/// Every other thread must be blocked.
pub unsafe fn flush_ignoring_lock() {
    // SAFETY: no other thread uses the stream.
    unsafe { fflush_unlocked(stdout) };
}

/// An argument of [`format`].
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Integer(i64),
    Real(f64),
    String(&'a CStr),
}

/// Formats one value with `snprintf`, in the "C" locale: the application's may have a decimal comma. Gives the
/// length of the whole text, of which `buffer` gets what fits, and a final NUL.
///
/// # Safety
/// `conversion` must take exactly one argument, of the type that `value` holds.
pub unsafe fn format(conversion: &CStr, value: Value, buffer: &mut [u8]) -> Option<usize> {
    let (to, size, conversion) = (buffer.as_mut_ptr().cast(), buffer.len(), conversion.as_ptr());
    // SAFETY: the size is the buffer's, and the caller vouches for the conversion. The locale is this thread's
    // alone, and is put back before it is freed.
    unsafe {
        let plain = libc::newlocale(0, c"C".as_ptr(), null_mut());
        let before = libc::uselocale(plain);
        let length = match value {
            Value::Integer(value) => libc::snprintf(to, size, conversion, value),
            Value::Real(value) => libc::snprintf(to, size, conversion, value),
            Value::String(value) => libc::snprintf(to, size, conversion, value.as_ptr()),
        };
        libc::uselocale(before);
        if !plain.is_null() {
            libc::freelocale(plain);
        }
        length.try_into().ok()
    }
}

/// The number as C's `%g` writes it.
pub fn format_general(value: f64) -> String {
    let mut text = [0; 32];
    // SAFETY: `%g` takes one double.
    let length = unsafe { format(c"%g", Value::Real(value), &mut text) };
    String::from_utf8_lossy(&text[..length.unwrap_or(0)]).into_owned()
}
