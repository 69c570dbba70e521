//! The files that `cl save` writes and `cl diff` reads.

mod csv;
mod npy;
mod picture;

use std::path::Path;

use clgdb_model::parts::parts;
use clgdb_model::pixel::PixelFormat;
use clgdb_model::text::{counted, reason};
use clgdb_model::types::Type;

pub use npy::Array;

use crate::Result;
use crate::values::{Contents, Number};

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum Format {
    Npy,
    Png,
    Csv,
    Bin,
}

impl Format {
    pub const ENDINGS: &str = ".npy, .png, .csv or .bin";

    pub fn of(file: &Path) -> Option<Format> {
        file.extension()?.to_str()?.parse().ok()
    }

    /// It may take the contents' bytes, and add to their notes.
    pub fn encode(self, contents: &mut Contents, pixels: Option<PixelFormat>) -> Result<Vec<u8>> {
        match self {
            Format::Npy => Ok(npy::encode(contents)),
            Format::Png => {
                *contents = picture::draw(contents, pixels)?;
                picture::encode(contents)
            }
            Format::Csv => Ok(csv::encode(contents).into()),
            Format::Bin => Ok(std::mem::take(&mut contents.bytes)),
        }
    }

    /// `ours` and the file's contents, as elements of one type.
    pub fn load_beside(
        self,
        ours: Contents,
        pixels: Option<PixelFormat>,
        file: &Path,
    ) -> Result<(Contents, Contents)> {
        let read = || std::fs::read(file).map_err(|why| error!("{}", reason(&why)));
        let load = || {
            let bytes = match self {
                Format::Png => return picture::decode_beside(ours, pixels, &read()?),
                Format::Npy => npy::decode(&read()?, &ours.element)?,
                Format::Csv => {
                    pack(csv::decode(&String::from_utf8_lossy(&read()?))?.into_iter(), &ours.element)?
                }
                Format::Bin => read()?,
            };
            if !(bytes.len() as u64).is_multiple_of(ours.element.size()) {
                fail!("its {} are no whole number of {}", counted(bytes.len() as u64, "byte"), ours.element);
            }
            let theirs =
                Contents { element: ours.element.clone(), shape: Vec::new(), notes: Vec::new(), bytes };
            Ok((ours, theirs))
        };
        load().map_err(|why| error!("cannot compare with {}: {why}", file.display()))
    }
}

/// Lays numbers out as elements of a type.
fn pack(numbers: impl ExactSizeIterator<Item = Number>, element: &Type) -> Result<Vec<u8>> {
    let (parts, size) = (parts(element), element.size() as usize);
    if !numbers.len().is_multiple_of(parts.len()) {
        fail!("its {} are no whole number of {element}", counted(numbers.len() as u64, "number"));
    }
    let mut bytes = vec![0; numbers.len() / parts.len() * size];
    let places = (0..)
        .step_by(size)
        .flat_map(|start| parts.iter().map(move |part| (start + part.offset, part.scalar)));
    for (number, (offset, scalar)) in numbers.zip(places) {
        number.fitted(scalar)?.write(scalar, &mut bytes[offset..]);
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use clgdb_model::types::Scalar;

    use super::*;

    #[test]
    fn a_mutated_file_is_refused_or_gives_whole_elements() {
        let element = Type::Vector { element: Scalar::Float, lanes: 3 };
        let bytes = [1.0f32, -2.5, 3e9, 0.0].map(f32::to_ne_bytes).concat().repeat(4);
        let ours = Contents { element, shape: vec![2, 2], notes: Vec::new(), bytes };
        let file = tempfile::NamedTempFile::new().unwrap();
        for format in [Format::Npy, Format::Csv, Format::Png] {
            let load = |bytes: &[u8]| {
                std::fs::write(&file, bytes).unwrap();
                format.load_beside(ours.clone(), None, file.path())
            };
            let sample = format.encode(&mut ours.clone(), None).unwrap();
            assert!(load(&sample).is_ok_and(|(ours, theirs)| ours.bytes == theirs.bytes));
            for (_, theirs) in clgdb_fuzz::mutations(&sample, 1000).filter_map(|bytes| load(&bytes).ok()) {
                assert!((theirs.bytes.len() as u64).is_multiple_of(theirs.element.size()));
            }
        }
    }
}
