//! The `printf` of OpenCL C, with its vector formats. The C library formats each single value.

use std::ffi::CString;

use clgdb_kernel_abi::printf::{self, Field, Piece, VECTOR_WIDTHS};
use clgdb_sys::c_stdio::{self, Value};
use half::f16;

/// No width or precision may be larger.
const MAX_FIELD: usize = 1 << 20;

/// The text that `printf` prints, or `None` if the format is invalid or does not fit the arguments.
///
/// Each argument is given as the bytes that clang passed: a scalar after C's promotions, a vector whole.
/// `read_string` gives the string at an address.
pub fn format(
    format: &[u8],
    arguments: &[&[u8]],
    read_string: &dyn Fn(usize) -> Option<Vec<u8>>,
) -> Option<Vec<u8>> {
    let mut printer = Printer { arguments: arguments.iter(), read_string, text: Vec::new() };
    for piece in printf::pieces(format) {
        match piece {
            Piece::Text(plain) => printer.text.extend(plain),
            Piece::Conversion(written) => {
                let conversion = printer.conversion(&written)?;
                printer.print(&conversion)?;
            }
        }
    }
    Some(printer.text)
}

/// A conversion whose stars have been given their numbers.
struct Conversion {
    /// The percent sign, flags, width and precision, as C writes them.
    start: String,
    lanes: Option<usize>,
    /// What the length modifier says of one value's size.
    size: Option<usize>,
    letter: char,
}

struct Printer<'a> {
    arguments: std::slice::Iter<'a, &'a [u8]>,
    read_string: &'a dyn Fn(usize) -> Option<Vec<u8>>,
    text: Vec<u8>,
}

impl Printer<'_> {
    fn field(&mut self, field: Field) -> Option<i64> {
        let value = match field {
            Field::Argument => signed(self.arguments.next()?)?,
            Field::Number(number) => number.try_into().ok()?,
        };
        (value.unsigned_abs() <= MAX_FIELD as u64).then_some(value)
    }

    fn conversion(&mut self, written: &printf::Conversion) -> Option<Conversion> {
        let mut start = format!("%{}", str::from_utf8(written.flags).ok()?);
        let width = self.field(written.width)?;
        if width != 0 {
            start += &width.to_string();
        }
        if let Some(field) = written.precision
            && let precision @ 0.. = self.field(field)?
        {
            start += &format!(".{precision}");
        }
        let lanes = written.lanes.map(|lanes| lanes as usize);
        Some(Conversion { start, lanes, size: written.size(), letter: written.letter? })
    }

    fn print(&mut self, conversion: &Conversion) -> Option<()> {
        let argument = *self.arguments.next()?;
        let Some(lanes) = conversion.lanes else { return self.print_scalar(conversion, argument) };
        if !VECTOR_WIDTHS.contains(&(lanes as u64)) {
            return None;
        }
        // Devices accept a vector without the length modifier that the specification requires.
        let size =
            conversion.size.unwrap_or(argument.len().div_ceil(lanes.next_power_of_two()).next_power_of_two());
        for (lane, value) in argument.get(..lanes * size)?.chunks(size).enumerate() {
            if lane > 0 {
                self.text.push(b',');
            }
            self.print_number(conversion, value)?;
        }
        Some(())
    }

    fn print_scalar(&mut self, conversion: &Conversion, argument: &[u8]) -> Option<()> {
        let Conversion { start, letter, size, .. } = conversion;
        match letter {
            's' => {
                let string = CString::new((self.read_string)(unsigned(argument)? as usize)?).ok()?;
                self.append(format!("{start}s"), Value::String(&string))
            }
            'c' | 'p' => self.append(format!("{start}{letter}"), Value::Integer(unsigned(argument)? as i64)),
            'd' | 'i' | 'o' | 'u' | 'x' | 'X' => {
                self.print_number(conversion, &argument[..size.unwrap_or(4).min(argument.len())])
            }
            _ => self.print_number(conversion, argument),
        }
    }

    fn print_number(&mut self, Conversion { start, letter, .. }: &Conversion, bytes: &[u8]) -> Option<()> {
        let (modifier, value) = match letter {
            'd' | 'i' => ("ll", Value::Integer(signed(bytes)?)),
            'o' | 'u' | 'x' | 'X' => ("ll", Value::Integer(unsigned(bytes)? as i64)),
            'a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' => ("", Value::Real(real(bytes)?)),
            _ => return None,
        };
        self.append(format!("{start}{modifier}{letter}"), value)
    }

    fn append(&mut self, format: String, value: Value) -> Option<()> {
        let format = CString::new(format).ok()?;
        // SAFETY: the format has one conversion, which the printer chose for this kind of value.
        let write = |buffer: &mut [u8]| unsafe { c_stdio::format(&format, value, buffer) };
        let mut buffer = vec![0_u8; write(&mut [])? + 1];
        let length = write(&mut buffer)?;
        self.text.extend(&buffer[..length]);
        Some(())
    }
}

fn unsigned(bytes: &[u8]) -> Option<u64> {
    let mut word = [0; 8];
    word.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(u64::from_le_bytes(word))
}

fn signed(bytes: &[u8]) -> Option<i64> {
    let unused = 64_u32.checked_sub(8 * bytes.len() as u32)?;
    Some((unsigned(bytes)? as i64).checked_shl(unused)? >> unused)
}

fn real(bytes: &[u8]) -> Option<f64> {
    let bits = unsigned(bytes)?;
    match bytes.len() {
        2 => Some(f16::from_bits(bits as u16).into()),
        4 => Some(f32::from_bits(bits as u32).into()),
        8 => Some(f64::from_bits(bits)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::bytes_of;

    use super::*;

    fn printed(text: &str, arguments: &[&[u8]]) -> Option<String> {
        let read_string = |address| (address == 7).then(|| b"seven".to_vec());
        format(text.as_bytes(), arguments, &read_string).map(|text| String::from_utf8(text).unwrap())
    }

    #[test]
    fn scalars_print_as_in_c() {
        let arguments = [bytes_of(&-5), bytes_of(&-1), bytes_of(&u64::MAX), bytes_of(&65), bytes_of(&7_u64)];
        let text = printed("%04d|%hhx|%lu|%c|%-7.3s|100%%", &arguments);
        assert_eq!(text.unwrap(), "-005|ff|18446744073709551615|A|sev    |100%");
    }

    #[test]
    fn a_float_prints_whether_or_not_it_was_promoted() {
        let arguments = [bytes_of(&1.5_f32), bytes_of(&1.5_f64), bytes_of(&0x3E00_u16)];
        assert_eq!(printed("%f %.2e %a", &arguments).unwrap(), "1.500000 1.50e+00 0x1.8p+0");
    }

    #[test]
    fn vectors_print_with_commas() {
        let (floats, bytes) = ([1.0_f32, 2.0, 3.0, 4.0], [0xFA_u8, 0xFB, 0xFC, 0xFD]);
        let arguments = [bytes_of(&floats), bytes_of(&bytes), bytes_of(&bytes), bytes_of(&floats)];
        let text = printed("%2.2v4hlf %#v4hhx %v3hhd %v3g", &arguments);
        assert_eq!(text.unwrap(), "1.00,2.00,3.00,4.00 0xfa,0xfb,0xfc,0xfd -6,-5,-4 1,2,3");
    }

    #[test]
    fn a_star_takes_an_argument() {
        let arguments = [bytes_of(&-6), bytes_of(&1), bytes_of(&2.25_f64)];
        assert_eq!(printed("%*.*f|", &arguments).unwrap(), "2.2   |");
    }

    #[test]
    fn a_format_that_does_not_fit_fails() {
        for text in
            ["%d %d", "%n", "%", "%v5d", "%v4ld", "%v2s", "%s", "%9999999999999999999999d", "%2000000d"]
        {
            assert_eq!(printed(text, &[bytes_of(&1_u64)]), None, "{text}");
        }
    }
}
