//! Contents as a PNG picture.

use std::io::Cursor;

use clgdb_model::parts::parts;
use clgdb_model::pixel::{PixelFormat, to_srgb};
use clgdb_model::types::{Scalar, Type};
use png::{ColorType, Decoder, Encoder, Transformations};

use crate::Result;
use crate::values::{Contents, Number};

const RGBA: Type = Type::Vector { element: Scalar::UChar, lanes: 4 };
const MAGENTA: [u8; 4] = [255, 0, 255, 255];

/// The contents as pixels of 8-bit red, green, blue and alpha. One number is grey; two are red and green.
pub fn draw(contents: &Contents, pixels: Option<PixelFormat>) -> Result<Contents> {
    let (Type::Scalar(scalar) | Type::Vector { element: scalar, lanes: ..=4 }) = contents.element else {
        fail!("a pixel is 1 to 4 numbers, and {} is not; add 'as TYPE'", contents.element);
    };
    if contents.shape.len() < 2 && pixels.is_none() {
        fail!("a picture needs a width and a height; add 'shape WxH'");
    }
    let parts = parts(&contents.element);
    let channels = |bytes: &[u8], lane: usize| Number::read(scalar, &bytes[parts[lane].offset..]).to_f64();
    let colours =
        contents.elements().flat_map(|it| (0..parts.len().min(3)).map(move |lane| channels(it.bytes, lane)));
    let finite = colours.filter(|value| value.is_finite());
    let (min, max) = finite.fold((f64::MAX, f64::MIN), |(min, max), value| (min.min(value), max.max(value)));
    let natural_white = if scalar.is_float() { 1.0 } else { 255.0 };
    let mut notes = contents.notes.clone();
    let (black, white) = if min >= 0.0 && max <= natural_white { (0.0, natural_white) } else { (min, max) };
    if (black, white) != (0.0, natural_white) {
        let [black, white] =
            [black, white].map(|end| Number::Double(end).convert(scalar).unwrap_or(Number::Double(end)));
        notes.push(format!("black is {black} and white is {white}"));
    }
    let curve = if pixels.is_some_and(PixelFormat::is_srgb) { to_srgb } else { std::convert::identity };
    let level = |value: f64| (curve((value - black) / (white - black)) * 255.0).round() as u8;
    let mut has_nan = false;
    let mut bytes = Vec::with_capacity(contents.elements().len() * 4);
    for element in contents.elements() {
        let value = |lane| channels(element.bytes, lane);
        let is_nan = (0..parts.len()).any(|lane| value(lane).is_nan());
        has_nan |= is_nan;
        bytes.extend(match parts.len() {
            _ if is_nan => MAGENTA,
            1 => [level(value(0)), level(value(0)), level(value(0)), 255],
            2 => [level(value(0)), level(value(1)), 0, 255],
            3 => [level(value(0)), level(value(1)), level(value(2)), 255],
            _ => [
                level(value(0)),
                level(value(1)),
                level(value(2)),
                (value(3) / natural_white * 255.0).round() as u8,
            ],
        });
    }
    notes.extend(has_nan.then(|| "NaNs are magenta".into()));
    notes.extend(bytes.chunks(4).all(|pixel| pixel[3] == 0).then(|| "every pixel is transparent".into()));
    Ok(Contents { element: RGBA, shape: contents.shape.clone(), notes, bytes })
}

/// The slices of a volume go one below another.
pub fn encode(drawn: &Contents) -> Result<Vec<u8>> {
    let width = drawn.shape[drawn.shape.len() - 1].max(1);
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width as u32, (drawn.elements().len() as u64 / width) as u32);
    encoder.set_color(ColorType::Rgba);
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&drawn.bytes));
    written.map_err(|why| error!("cannot make the picture: {why}"))?;
    Ok(file)
}

/// `ours` as it would be drawn, and the file's pixels.
pub fn decode_beside(
    mut ours: Contents,
    pixels: Option<PixelFormat>,
    file: &[u8],
) -> Result<(Contents, Contents)> {
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::normalize_to_color8() | Transformations::ALPHA);
    let mut reader = decoder.read_info().map_err(|why| error!("{why}"))?;
    let (width, height) = reader.info().size();
    let shape = vec![u64::from(height), u64::from(width)];
    if shape[0] * shape[1] != ours.elements().len() as u64 {
        fail!("it has {width}x{height} pixels, against {} elements", ours.elements().len());
    }
    let mut bytes = vec![0; reader.output_buffer_size().unwrap_or(0)];
    if reader.next_frame(&mut bytes).map_err(|why| error!("{why}"))?.color_type == ColorType::GrayscaleAlpha {
        bytes = bytes.chunks_exact(2).flat_map(|grey| [grey[0], grey[0], grey[0], grey[1]]).collect();
    }
    ours.shape = shape.clone();
    Ok((draw(&ours, pixels)?, Contents { element: RGBA, shape, notes: Vec::new(), bytes }))
}
