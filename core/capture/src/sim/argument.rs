//! One argument of a `.sim` file: a header, and perhaps its values.

use clgdb_model::launch::{Address, Argument};
use clgdb_model::number::Number;
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_model::program::{Access, AddressSpace, Parameter, ParameterKind};
use clgdb_model::types::{Scalar, Type};

use super::Dump;
use super::words::Words;
use crate::manifest::check_memory;
use crate::{Bytes, Capture, Contents, Stretch, View};

#[derive(Default)]
struct Header {
    size: Option<u64>,
    scalar: Option<Scalar>,
    values: Values,
    access: Option<Access>,
    is_null: bool,
    is_hex: bool,
    is_dumped: bool,
}

#[derive(Default, PartialEq)]
enum Values {
    #[default]
    Listed,
    Fill(String),
    Range(String),
    Unwritten,
}

impl Header {
    fn parse(word: &str) -> Result<Header, String> {
        let inside = word.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        let mut header = Header::default();
        for item in inside
            .ok_or(format!("expected a header such as <size=4>, but found `{word}`"))?
            .split_whitespace()
        {
            let values = match item.split_once('=').unwrap_or((item, "")) {
                ("fill", value) => Values::Fill(value.into()),
                ("range", value) => Values::Range(value.into()),
                ("noinit", "") => Values::Unwritten,
                _ => header.take(item).map(|()| Values::Listed)?,
            };
            if values != Values::Listed && std::mem::replace(&mut header.values, values) != Values::Listed {
                return Err("only one of fill, range and noinit may be given".into());
            }
        }
        Ok(header)
    }

    fn take(&mut self, item: &str) -> Result<(), String> {
        match item.split_once('=').unwrap_or((item, "")) {
            ("size", size) => {
                self.size = Some(size.parse().map_err(|_| format!("`{size}` is not a size in bytes"))?)
            }
            ("null", "") => self.is_null = true,
            ("hex", "") => self.is_hex = true,
            ("dump", "") => self.is_dumped = true,
            ("ro", "") => self.access = Some(Access::ReadOnly),
            ("wo", "") => self.access = Some(Access::WriteOnly),
            _ => self.scalar = Some(item.parse().map_err(|_| format!("a header cannot hold `{item}`"))?),
        }
        Ok(())
    }

    fn number(&self, word: &str, scalar: Scalar) -> Result<Number, String> {
        let (sign, digits) = word.strip_prefix('-').map_or(("", word), |digits| ("-", digits));
        let is_bare_hex = self.is_hex && !scalar.is_float() && !digits.to_lowercase().starts_with("0x");
        let text = if is_bare_hex { format!("{sign}0x{digits}") } else { word.into() };
        let number: Number = text.parse().map_err(|_| format!("`{word}` is not a number"))?;
        // An unsigned type takes a negative number as C does, and hexadecimal gives any type its bits.
        let bits = 8 * scalar.size();
        match number {
            Number::Integer(value)
                if !scalar.is_float()
                    && (value < 0 || self.is_hex)
                    && (-(1 << bits)..1 << bits).contains(&value) =>
            {
                Ok(number)
            }
            _ => number.fitted(scalar).map_err(|error| error.to_string()),
        }
    }

    fn bytes(&self, words: &mut Words, scalar: Scalar, size: u64) -> Result<Bytes, String> {
        if !size.is_multiple_of(scalar.size()) {
            return Err(format!("size={size} is not a whole number of {scalar}"));
        }
        let mut bytes = Bytes::zeros(size)?;
        let count = size / scalar.size();
        let slots = bytes.chunks_mut(scalar.size() as usize);
        match &self.values {
            Values::Unwritten => {}
            Values::Fill(word) => {
                let number = self.number(word, scalar)?;
                slots.for_each(|slot| number.write(scalar, slot));
            }
            Values::Range(text) => slots
                .zip(self.range(text, scalar, count)?)
                .for_each(|(slot, number)| number.write(scalar, slot)),
            Values::Listed => {
                for slot in slots {
                    let word = words.next().filter(|word| !word.starts_with('<'));
                    self.number(&word.ok_or(format!("it has fewer than its {count} values"))?, scalar)?
                        .write(scalar, slot);
                }
            }
        }
        Ok(bytes)
    }

    /// Each step is rounded to the type, as Oclgrind's are.
    fn range(&self, text: &str, scalar: Scalar, count: u64) -> Result<impl Iterator<Item = Number>, String> {
        let numbers: Vec<_> =
            text.split(':').map(|word| self.number(word, scalar)).collect::<Result<_, _>>()?;
        let [start, step, end] = numbers[..] else { return Err(format!("`{text}` is not START:STEP:END")) };
        let steps = match (start, step, end) {
            (Number::Integer(start), Number::Integer(step), Number::Integer(end)) => {
                (end - start) as f64 / step as f64
            }
            _ => (end.to_f64() - start.to_f64()) / step.to_f64(),
        };
        if (steps + 1.0 - count as f64).abs() > 1e-3 || steps.is_nan() {
            return Err(format!("range={text} does not give the {count} values that its size holds"));
        }
        Ok(std::iter::successors(Some(start), move |last| match (*last, step) {
            (Number::Integer(last), Number::Integer(step)) => Some(Number::Integer(last + step)),
            _ => Number::Double(last.to_f64() + step.to_f64()).convert(scalar),
        }))
    }
}

fn scalar_of(ty: &Type) -> Option<Scalar> {
    match ty {
        Type::Scalar(scalar) | Type::Vector { element: scalar, .. } => Some(*scalar),
        Type::Void => Some(Scalar::UChar),
        _ => None,
    }
}

/// Adds the next argument to `capture`, and tells how to print it if that is asked for.
pub fn read(words: &mut Words, parameter: &Parameter, capture: &mut Capture) -> Result<Option<Dump>, String> {
    let header = Header::parse(&words.expect("a header such as <size=4>")?)?;
    let (ty, space) = match &parameter.kind {
        ParameterKind::Value(ty) => (ty, None),
        ParameterKind::Pointer { element, space, .. } => (element, Some(*space)),
        _ => return Err(format!("a .sim file cannot give a {}", parameter.type_name)),
    };
    let is_buffer = matches!(space, Some(AddressSpace::Global | AddressSpace::Constant));
    if !is_buffer
        && (header.is_null
            || header.is_dumped
            || header.access.is_some()
            || header.values == Values::Unwritten)
    {
        return Err("only a buffer can have null, dump, ro, wo or noinit".into());
    }
    check_memory(capture.manifest.stretches.iter().map(|stretch| stretch.size).chain(header.size))?;
    let scalar = || {
        header.scalar.or(scalar_of(ty)).ok_or(format!("its header needs a type, such as int, to fill a {ty}"))
    };
    let mut dump = None;
    let argument = match (header.size, space) {
        (None, _) if header.is_null => Argument::Null,
        (None, _) => return Err("its header lacks size=BYTES".into()),
        (Some(_), _) if header.is_null => return Err("a null buffer has no size".into()),
        (Some(size), Some(AddressSpace::Local)) => Argument::Local(size),
        (Some(size), None) if size == ty.size() => {
            Argument::Value(header.bytes(words, scalar()?, size)?.to_vec())
        }
        (Some(size), None) => return Err(format!("it has size={size}, but a {ty} has {} bytes", ty.size())),
        (Some(size), Some(_)) => {
            let scalar = scalar()?;
            let stretch = add_buffer(capture, &header, header.bytes(words, scalar, size)?);
            dump = header.is_dumped.then(|| Dump {
                stretch,
                name: parameter.name.clone(),
                scalar,
                is_hex: header.is_hex,
            });
            Argument::Pointer(Address { region: stretch, offset: 0 })
        }
    };
    capture.manifest.arguments.push(argument);
    Ok(dump)
}

fn add_buffer(capture: &mut Capture, header: &Header, before: Bytes) -> usize {
    let (index, size) = (capture.memory.len(), before.len() as u64);
    let object = ObjectId { kind: ObjectKind::Buffer, number: index as u64 + 1 };
    let unwritten = (header.values == Values::Unwritten).then_some(0..size).into_iter().collect();
    capture.memory.push(Contents { before, after: None, unwritten });
    let manifest = &mut capture.manifest;
    manifest.stretches.push(Stretch { size, address: None });
    manifest.regions.push(View {
        object,
        stretch: index,
        offset: 0,
        size,
        access: header.access.unwrap_or(Access::ReadWrite),
    });
    index
}
