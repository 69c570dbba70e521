//! Prints a buffer after the launch, exactly as `oclgrind-kernel` does.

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
            number if self.is_hex => {
                format!("0x{:0>width$}", clgdb_sys::c_stdio::format_general(number.to_f64()))
            }
            number => clgdb_sys::c_stdio::format_general(number.to_f64()),
        }
    }
}
