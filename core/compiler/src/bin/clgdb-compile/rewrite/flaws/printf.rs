//! `printf-format`: holds a literal format against the specification, and against the types of its arguments.
//!
//! The IR does not tell signed integers from unsigned ones, and neither does this check.

use clgdb_kernel_abi::manifest::{Flaw, Space};
use clgdb_kernel_abi::printf::{Conversion, Field, Piece, VECTOR_WIDTHS, pieces};
use clgdb_model::finding::Kind;
use clgdb_model::text::counted;

use crate::llvm::{Op, Shape, Type, Value, string_at};

const FOR_INTEGERS: &str = "diouxX";
const FOR_REALS: &str = "aAeEfFgG";

/// The first thing that is wrong with a call of `printf`.
pub fn judge(call: Value) -> Option<Flaw> {
    let (format, count) = (string_at(*call.arguments().first()?)?, call.arguments().len() as u32 - 1);
    let conversions = pieces(&format).filter_map(|piece| match piece {
        Piece::Conversion(conversion) => Some(conversion),
        Piece::Text(_) => None,
    });
    conversions.zip(1..).find_map(|(conversion, place)| {
        let ty = (place <= count).then(|| source_type(call, place)).flatten();
        let problem = match (why_invalid(&conversion), ty) {
            (Some(problem), _) => problem,
            _ if place > count => format!("has no argument: {} the format", followers(count)),
            (None, Some(ty)) if !fits(&conversion, ty) => {
                format!("does not fit argument {}, which is {}", place + 1, described(ty))
            }
            _ => return None,
        };
        let message = format!("printf's `{}` {problem}", conversion.text.escape_ascii());
        Some(Flaw {
            help: ty.and_then(|ty| advice(&conversion, ty)),
            ..Flaw::new(Kind::PrintfFormat, message)
        })
    })
}

fn followers(count: u32) -> String {
    match count {
        0 => "nothing follows".into(),
        1 => "only 1 value follows".into(),
        _ => format!("only {} follow", counted(count.into(), "value")),
    }
}

/// The host's calling convention passes a small vector as a scalar, which clang loads from a temporary named `coerce`.
fn source_type(call: Value, place: u32) -> Option<Type> {
    let argument = call.operand(place);
    let source = (argument.op() == Op::Load).then(|| argument.operand(0));
    match source.filter(|slot| slot.op() == Op::Alloca && slot.name().contains("coerce")) {
        Some(slot) => Some(slot.allocated_type()).filter(|ty| ty.lanes().is_some()),
        None => Some(call.argument_copy(place).unwrap_or(argument.ty())),
    }
}

fn why_invalid(conversion: &Conversion) -> Option<String> {
    let &Conversion { width, precision, lanes, modifier, letter, .. } = conversion;
    let Some(letter) = letter else { return Some("is cut short by the end of the format".into()) };
    let is_real = FOR_REALS.contains(letter);
    let is_number = is_real || FOR_INTEGERS.contains(letter);
    Some(match (lanes, modifier) {
        _ if !is_number && !"csp".contains(letter) => "is no conversion of OpenCL C".into(),
        _ if width == Field::Argument || precision == Some(Field::Argument) => {
            "has a `*`, which OpenCL C lacks".into()
        }
        (_, "ll" | "z" | "t" | "j" | "L") => {
            format!("has the length modifier {modifier}, which OpenCL C lacks")
        }
        (Some(_), _) if !is_number => format!("has a vector specifier, which %{letter} cannot take"),
        (Some(lanes), _) if !VECTOR_WIDTHS.contains(&lanes) => "names no vector of 2, 3, 4, 8 or 16".into(),
        (Some(_), "") => "has a vector specifier and no length modifier".into(),
        (None, "hl") => "has the length modifier hl, which is only for vectors".into(),
        // OpenCL C does not list `%lf`, but C allows it, and it means `%f` everywhere.
        (None, "hh" | "h") | (Some(_), "hh") if is_real => cannot_take(letter, modifier),
        (None, "hh" | "h" | "l") if !is_number => cannot_take(letter, modifier),
        _ => return None,
    })
}

fn cannot_take(letter: char, modifier: &str) -> String {
    format!("has the length modifier {modifier}, which %{letter} cannot take")
}

/// For a valid conversion. A scalar has had C's promotions.
fn fits(conversion: &Conversion, ty: Type) -> bool {
    let (letter, size) = (conversion.letter.unwrap_or_default(), conversion.size().unwrap_or(4) as u32);
    let has_size = |bits| match conversion.lanes {
        Some(_) => bits == 8 * size,
        None => (bits == 64) == (size == 8),
    };
    ty.lanes().map(u64::from) == conversion.lanes
        && match ty.lane().shape() {
            Shape::Integer { bits } => (FOR_INTEGERS.contains(letter) || letter == 'c') && has_size(bits),
            Shape::Float => FOR_REALS.contains(letter) && (ty.lanes().is_none() || has_size(ty.lane_bits())),
            Shape::Pointer { space } => letter == 'p' || (letter == 's' && space == Space::Constant as u32),
            _ => false,
        }
}

fn described(ty: Type) -> String {
    let bits = || ty.lane_bits();
    match (ty.lane().shape(), ty.lanes()) {
        (Shape::Integer { .. }, None) => format!("a {}-bit integer", bits().max(32)),
        (Shape::Integer { .. }, Some(lanes)) => format!("a vector of {lanes} integers of {} bits", bits()),
        (Shape::Float, None) => "a floating-point number".into(),
        (Shape::Float, Some(lanes)) => {
            format!("a vector of {lanes} floating-point numbers of {} bits", bits())
        }
        (Shape::Pointer { space }, _) if space == Space::Constant as u32 => "a pointer".into(),
        (Shape::Pointer { .. }, _) => "a pointer, and no string literal".into(),
        _ => "no number and no pointer".into(),
    }
}

/// The conversion that fits `ty`, with the same letter where that suits.
fn advice(conversion: &Conversion, ty: Type) -> Option<String> {
    let letter_among =
        |letters: &str, usual| conversion.letter.filter(|it| letters.contains(*it)).unwrap_or(usual);
    let letter = match ty.lane().shape() {
        _ if conversion.width == Field::Argument || conversion.precision == Some(Field::Argument) => {
            return Some("write the number in the format".into());
        }
        Shape::Integer { .. } => letter_among(FOR_INTEGERS, 'd'),
        Shape::Float => letter_among(FOR_REALS, 'f'),
        Shape::Pointer { .. } if conversion.letter == Some('s') => {
            return Some("a plain %s prints only string literals; print other text with %c".into());
        }
        Shape::Pointer { .. } => 'p',
        _ => return None,
    };
    let length = match (ty.lanes(), ty.lane_bits()) {
        (Some(lanes), bits) => {
            format!("v{lanes}{}", ["hh", "h", "hl", "l"].get((bits / 8).checked_ilog2()? as usize)?)
        }
        (None, 64) if FOR_INTEGERS.contains(letter) => "l".into(),
        (None, _) => String::new(),
    };
    Some(format!("print this argument with %{length}{letter}"))
}
