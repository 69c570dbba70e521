//! `OBJECT [as TYPE] [FROM..TO] [shape WxH]`: some elements of an object, and reading them.

use std::ops::Range;

use clgdb_model::object::ObjectKind;
use clgdb_model::parts::parts;
use clgdb_model::pixel::{ChannelKind, PixelFormat};
use clgdb_model::text::{counted, joined};
use clgdb_model::types::{Scalar, Type};
use clgdb_protocol::request::{IndexRange, Selection};

use super::source::Source;
use super::type_names;
use crate::arguments::Arguments;
use crate::completion::{object_names, words};
use crate::formats::Format;
use crate::process::Process;
use crate::values::{Contents, Number};
use crate::{Context, Result};

/// Large contents are read in pieces that stay in the cache.
const PIECE_BYTES: u64 = 1 << 19;

pub struct View<'a> {
    pub source: Source<'a>,
    pub element: Type,
    /// For an image: `element` is then the channels as a kernel reads them, not as they are stored.
    pub pixels: Option<PixelFormat>,
    /// The elements in the whole object, if that is known.
    pub count: Option<u64>,
    pub range: Range<u64>,
    /// Whether the user gave the range.
    pub has_range: bool,
    /// Of the range, outermost first.
    pub shape: Vec<u64>,
    pub notes: Vec<String>,
}

#[derive(Default)]
struct Options {
    type_name: Option<String>,
    range: Option<IndexRange>,
    shape: Option<Vec<u64>>,
}

impl Options {
    fn take(context: &Context, arguments: &mut Arguments) -> Result<Options> {
        let mut options = Options::default();
        loop {
            if arguments.keyword("as") {
                options.type_name = Some(type_names::take(arguments)?);
            } else if arguments.keyword("shape") {
                options.shape = Some(parse_shape(context, arguments.required("WxH")?)?);
            } else if let Some(range) = arguments.range(|end| context.count(end))? {
                options.range = Some(range);
            } else {
                return Ok(options);
            }
        }
    }
}

fn parse_shape(context: &Context, word: &str) -> Result<Vec<u64>> {
    let sides: Option<Vec<u64>> = word.rsplit(['x', 'X']).map(|side| context.count(side).ok()).collect();
    let is_shape = |sides: &Vec<u64>| (2..=3).contains(&sides.len()) && !sides.contains(&0);
    sides.filter(is_shape).ok_or_else(|| error!("'{word}' is not a shape, such as 640x480"))
}

impl<'a> View<'a> {
    pub fn parse(context: &Context, process: &'a Process<'a>, arguments: &mut Arguments) -> Result<View<'a>> {
        let is_pixel =
            |word| indexings(word).last().is_some_and(|it| it.2.is_empty() && coordinates(it.1).len() > 1);
        if arguments.peek().is_some_and(is_pixel) {
            return Ok(View::parse_element(context, process, arguments)?.0);
        }
        let source = Source::find(process, arguments.required("OBJECT")?)?;
        View::new(source, Options::take(context, arguments)?)
    }

    pub fn select(process: &'a Process<'a>, selection: Selection) -> Result<View<'a>> {
        let Selection { object, type_name, range, shape } = selection;
        View::new(Source::find(process, object.trim())?, Options { type_name, range, shape })
    }

    /// `OBJECT[INDEX]` or `IMAGE[X,Y]`, perhaps followed by `as TYPE`. Also gives the rest of its word, such as `.x`.
    pub fn parse_element<'w>(
        context: &Context,
        process: &'a Process<'a>,
        arguments: &mut Arguments<'w>,
    ) -> Result<(View<'a>, &'w str)> {
        let word = arguments.required("OBJECT[INDEX]")?;
        let mut found = Err(error!("'{word}' has no index. Usage: {}", arguments.usage));
        // In `buffers[1][5].corners[2]` the object is the shortest start that names one.
        for (object, index, path) in indexings(word) {
            found = Source::find(process, object).map(|source| (source, index, path));
            if found.is_ok() {
                break;
            }
        }
        let (source, index, path) = found?;
        let type_name = arguments.keyword("as").then(|| type_names::take(arguments)).transpose()?;
        let numbers = coordinates(index).into_iter().map(|text| context.count(text));
        let index = match numbers.collect::<Result<Vec<_>>>()?[..] {
            [index] => index,
            ref place => pixel_index(&source, place, type_name.as_deref())?,
        };
        let range = Some(IndexRange { from: index, to: Some(index + 1) });
        Ok((View::new(source, Options { type_name, range, shape: None })?, path))
    }

    /// The elements of another object that have this view's type and range.
    pub fn counterpart(&self, text: &str) -> Result<View<'a>> {
        let mut source = Source::find(self.source.process, text)?;
        source.declared = Some(self.element.clone());
        source.image = source.image.filter(|_| self.pixels.is_some());
        let is_bounded = self.has_range || source.size.is_none();
        let range = is_bounded.then_some(IndexRange { from: self.range.start, to: Some(self.range.end) });
        View::new(source, Options { range, ..Options::default() })
    }

    fn new(source: Source<'a>, options: Options) -> Result<View<'a>> {
        let mut view = View {
            element: Type::Scalar(Scalar::UChar),
            pixels: None,
            count: None,
            range: 0..0,
            has_range: options.range.is_some(),
            shape: Vec::new(),
            notes: Vec::new(),
            source,
        };
        view.choose_type(options.type_name.as_deref())?;
        view.choose_range(options.range.unwrap_or_default(), options.shape)?;
        view.notes.extend(view.source.queued_writes()?);
        Ok(view)
    }

    fn choose_type(&mut self, type_name: Option<&str>) -> Result<()> {
        let Source { name, image, declared, process, size, .. } = &self.source;
        match (type_name, image, declared) {
            (Some(type_name), ..) => self.element = type_names::resolve(process, type_name)?,
            (None, Some(layout), _) => {
                let format = PixelFormat::new(layout.channel_order, layout.channel_type);
                let format = format.map_err(|why| error!("{why}; add 'as TYPE' to see its bytes"))?;
                (self.element, self.pixels) = (channels_type(format), Some(format));
            }
            (None, None, Some(declared)) => self.element = declared.clone(),
            (None, None, None) => {
                self.notes.push(format!("no kernel gives {name} a type, so these are bytes; add 'as TYPE'"));
            }
        }
        let Some(size) = *size else { return Ok(()) };
        let (element, stride) = (&self.element, self.stride());
        if stride > size || (size % stride != 0 && type_name.is_some() && !self.has_range) {
            let size = counted(size, "byte");
            fail!("{element} does not fit {name}: it has {size}, and each {element} takes {stride}");
        }
        if size % stride != 0 && !self.has_range {
            self.notes.push(format!(
                "{name} has {} after its last whole {element}",
                counted(size % stride, "byte")
            ));
        }
        self.count = Some(size / stride);
        Ok(())
    }

    fn choose_range(&mut self, range: IndexRange, shape: Option<Vec<u64>>) -> Result<()> {
        let View { source: Source { name, .. }, element, .. } = &*self;
        let area =
            shape.as_ref().map(|sides| sides.iter().fold(1_u64, |area, side| area.saturating_mul(*side)));
        let to = range.to.or(area.map(|area| area.saturating_add(range.from))).or(self.count);
        let to =
            to.ok_or_else(|| error!("clgdb cannot tell how long '{name}' is; add a range, such as 0..16"))?;
        let from = range.from;
        match self.count {
            _ if range.to.is_some() && to < from => fail!("the range {from}..{to} ends before it starts"),
            Some(count) if to > count || from > count || (from == count && range.to.is_none()) => {
                let asked = match area {
                    Some(area) if !self.has_range => format!("a shape of {area} elements goes"),
                    _ if range.to.is_none() || to - from == 1 => format!("element {from} is"),
                    _ => format!("{from}..{to} goes"),
                };
                fail!("{asked} past the end of {name}, which has {count} x {element}");
            }
            None if to.saturating_mul(self.stride()) > u64::from(u32::MAX) => {
                fail!("{from}..{to} is over 4 GiB")
            }
            _ if area.is_some_and(|area| area != to - from) => {
                fail!("the shape does not fit the range {from}..{to}")
            }
            _ => {}
        }
        self.range = from..to;
        self.shape = shape.or_else(|| self.image_shape()).unwrap_or(vec![to - from]);
        Ok(())
    }

    fn image_shape(&self) -> Option<Vec<u64>> {
        let layout =
            self.source.image.filter(|layout| !self.has_range && layout.pixel_size == self.stride())?;
        let axes = layout.extent.iter().rposition(|length| *length > 1).unwrap_or(0) + 1;
        Some(layout.extent[..axes].iter().rev().copied().collect())
    }

    /// The bytes that one element takes in the object.
    pub fn stride(&self) -> u64 {
        self.pixels.and(self.source.image).map_or(self.element.size(), |layout| layout.pixel_size)
    }

    pub fn length(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// A `.bin` file has an image's bytes as they are stored.
    pub fn adapt_to(&mut self, format: Format) {
        if format == Format::Bin && self.pixels.is_some() {
            self.element =
                Type::Array { element: Box::new(Type::Scalar(Scalar::UChar)), length: self.stride() };
            self.pixels = None;
        }
    }

    /// Leaves at most this many elements.
    pub fn shorten(&mut self, most: u64) {
        if self.length() > most {
            self.range.end = self.range.start + most;
            self.shape = vec![most];
        }
    }

    /// Makes the elements readable, until the next request to the process.
    pub fn open(&self) -> Result<Opened<'_>> {
        let address = self.source.fetch(self.range.start * self.stride()..self.range.end * self.stride())?;
        Ok(Opened { view: self, address })
    }

    pub fn load(&self) -> Result<Contents> {
        let opened = self.open()?;
        let mut bytes = Vec::new();
        let size = (self.length() * self.element.size()) as usize;
        bytes
            .try_reserve_exact(size)
            .map_err(|_| error!("there is no memory for a copy of {}", self.source.name))?;
        opened.each_piece(|_, piece| bytes.extend_from_slice(piece))?;
        Ok(Contents {
            element: self.element.clone(),
            shape: self.shape.clone(),
            notes: self.notes.clone(),
            bytes,
        })
    }
}

pub struct Opened<'v> {
    view: &'v View<'v>,
    address: u64,
}

impl Opened<'_> {
    /// Gives whole elements, and the index of the first of them.
    pub fn each_piece(&self, mut take: impl FnMut(u64, &[u8])) -> Result<()> {
        let (view, stride) = (self.view, self.view.stride());
        let per_piece = (PIECE_BYTES / stride).max(1);
        // Words, so that the bytes can be looked at as numbers in place.
        let mut room = vec![0_u64; (per_piece.min(view.length()) * stride).div_ceil(8) as usize];
        for first in view.range.clone().step_by(per_piece as usize) {
            let size = per_piece.min(view.range.end - first) * stride;
            let piece = &mut bytemuck::cast_slice_mut(&mut room)[..size as usize];
            view.source.read(self.address + (first - view.range.start) * stride, piece)?;
            match view.pixels {
                Some(format) => take(first, &decode_pixels(format, piece, stride as usize)),
                None => take(first, piece),
            }
        }
        Ok(())
    }
}

/// The channels that a pixel stores, in the order red, green, blue, alpha.
pub fn channels(format: PixelFormat) -> Vec<usize> {
    let mut channels = format.components().to_vec();
    channels.sort_unstable();
    channels
}

fn channels_type(format: PixelFormat) -> Type {
    let element = match format.kind() {
        ChannelKind::Unsigned => Scalar::UInt,
        ChannelKind::Signed => Scalar::Int,
        _ => Scalar::Float,
    };
    match format.components().len() as u8 {
        1 => Type::Scalar(element),
        lanes => Type::Vector { element, lanes },
    }
}

fn decode_pixels(format: PixelFormat, stored: &[u8], pixel_size: usize) -> Vec<u8> {
    let (ty, channels) = (channels_type(format), channels(format));
    let (parts, size) = (parts(&ty), ty.size() as usize);
    let mut decoded = vec![0; stored.len() / pixel_size * size];
    for (pixel, element) in stored.chunks_exact(pixel_size).zip(decoded.chunks_exact_mut(size)) {
        let colour = format.decode(pixel);
        for (part, channel) in parts.iter().zip(&channels) {
            Number::Double(colour[*channel]).write(part.scalar, &mut element[part.offset..]);
        }
    }
    decoded
}

/// The parts of an index between its commas.
fn coordinates(index: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(matches!(character, '(' | '[')) - i32::from(matches!(character, ')' | ']'));
        character == ',' && depth == 0
    };
    index.split(is_separator).map(str::trim).collect()
}

/// Pixels count along x, then y, then z or the layers.
fn pixel_index(source: &Source, place: &[u64], type_name: Option<&str>) -> Result<u64> {
    let name = &source.name;
    let layout = source.image.ok_or_else(|| error!("{name} is no image, so it takes one index"))?;
    let axes = layout.extent.iter().rposition(|length| *length > 1).unwrap_or(0) + 1;
    let extent = joined(&layout.extent[..axes.max(2)], "x");
    if !(axes..=3).contains(&place.len()) || place.iter().zip(layout.extent).any(|(at, length)| *at >= length)
    {
        fail!("{name} has no pixel [{}]: it is {extent}", joined(place, ","));
    }
    if let Some(ty) = type_name.map(|name| type_names::resolve(source.process, name)).transpose()?
        && ty.size() != layout.pixel_size
    {
        fail!("{ty} does not fit a pixel of {name}, which has {}", counted(layout.pixel_size, "byte"));
    }
    Ok(place.iter().zip(layout.extent).rfold(0, |outer, (at, length)| outer * length + at))
}

/// Each way to split `word` as `BEFORE[INDEX]AFTER`, from the left.
fn indexings(word: &str) -> Vec<(&str, &str, &str)> {
    let (mut found, mut open, mut depth) = (Vec::new(), 0, 0_u32);
    for (at, character) in word.char_indices() {
        match character {
            '[' | '(' if depth == 0 => (open, depth) = (at, 1),
            '[' | '(' => depth += 1,
            ']' if depth == 1 && open > 0 => {
                found.push((&word[..open], &word[open + 1..at], &word[at + 1..]));
                depth = 0;
            }
            ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    found
}

pub fn complete_view(context: &Context, typed: &[&str]) -> Vec<String> {
    match typed {
        [] => object_names(context, |kind| {
            matches!(kind, ObjectKind::Buffer | ObjectKind::Image | ObjectKind::Svm)
        }),
        [.., "as"] => type_names::all().map(|ty| ty.to_string()).collect(),
        _ => words(&["as", "shape"]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_outer_brackets_split_an_element() {
        assert_eq!(
            indexings("(a[0])[b[1]].c[2]"),
            [("(a[0])", "b[1]", ".c[2]"), ("(a[0])[b[1]].c", "2", "")]
        );
    }
}
