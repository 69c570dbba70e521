//! Prints a buffer after the launch, exactly as `oclgrind-kernel` does.

use std::ffi::CStr;
use std::io::{self, Write};

use clgdb_model::number::Number;
use clgdb_model::types::Scalar;

pub struct Dump {
    pub stretch: usize,
    pub(super) name: String,
    pub(super) scalar: Scalar,
    pub(super) is_hex: bool,
}

impl Dump {
    pub fn print(&self, bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "\nArgument '{}': {} bytes", self.name, bytes.len())?;
        for (index, element) in bytes.chunks(self.scalar.size() as usize).enumerate() {
            writeln!(out, "  {}[{index}] = {}", self.name, self.show(element))?;
        }
        writeln!(out)
    }

    fn show(&self, element: &[u8]) -> String {
        let width = 2 * element.len();
        match Number::read(self.scalar, element) {
            // A `char` is printed as an `int`, with that type's sign bits.
            Number::Integer(value) if self.is_hex && width == 2 => format!("0x{:02x}", value as i32),
            Number::Integer(value) if self.is_hex => {
                format!("0x{:0width$x}", value as u64 & u64::MAX >> (64 - 4 * width))
            }
            Number::Integer(value) => value.to_string(),
            number if self.is_hex => format!("0x{:0>width$}", general(number.to_f64())),
            number => general(number.to_f64()),
        }
    }
}

/// C's `%g`.
fn general(value: f64) -> String {
    let mut text = [0u8; 32];
    // SAFETY: the format matches its argument, and the size is the array's.
    unsafe { libc::snprintf(text.as_mut_ptr().cast(), text.len(), c"%g".as_ptr(), value) };
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
}
