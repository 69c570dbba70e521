//! How two results of one launch differ, element by element.

use clgdb_capture::{Bytes, View};
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::launch::{Argument, ImageLayout};
use clgdb_model::number::Number;
use clgdb_model::parts::parts;
use clgdb_model::pixel::{ChannelKind, PixelFormat};
use clgdb_model::program::{KernelSignature, ParameterKind};
use clgdb_model::text::counted;
use clgdb_model::types::{Scalar, Type};
use clgdb_protocol::history::{ElementDifference, ObjectDifference};
use clgdb_runtime::Fault;

use crate::scene::Scene;

/// A launch's memory at one time.
pub struct Side<'a> {
    pub signature: &'a KernelSignature,
    pub arguments: &'a [Argument],
    pub views: &'a [View],
    /// By stretch.
    pub memory: Vec<&'a [u8]>,
    /// If both sides have it, an element that neither has changed is no difference.
    pub before: Option<Vec<&'a [u8]>>,
}

impl<'a> Side<'a> {
    pub fn of(scene: &'a Scene, memory: impl IntoIterator<Item = &'a Bytes>) -> Side<'a> {
        let (manifest, memory) =
            (&scene.capture.manifest, memory.into_iter().map(|bytes| &**bytes).collect());
        Side {
            signature: &scene.signature,
            arguments: &manifest.arguments,
            views: &manifest.regions,
            memory,
            before: None,
        }
    }

    /// The bytes of a region from `offset` on, and what they were before.
    fn span(&self, region: usize, offset: u64) -> Span<'a> {
        let view = &self.views[region];
        let bytes = (view.offset + offset) as usize..(view.offset + view.size) as usize;
        Span {
            start: Spot { stretch: view.stretch, offset: bytes.start as u64, size: 0 },
            before: self.before.as_ref().map(|memory| &memory[view.stretch][bytes.clone()]),
            now: &self.memory[view.stretch][bytes],
        }
    }
}

#[derive(Clone, Copy)]
pub struct Tolerance {
    /// For floats, of the larger one. 0 asks for equal numbers.
    pub relative: f64,
    /// For all numbers.
    pub absolute: f64,
}

/// Some bytes of a launch's memory.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub stretch: usize,
    pub offset: u64,
    pub size: u64,
}

pub struct Difference {
    pub shown: ObjectDifference,
    /// Where the first number that differs is on each side.
    pub first: [Spot; 2],
}

struct Span<'a> {
    start: Spot,
    now: &'a [u8],
    before: Option<&'a [u8]>,
}

/// Whether the `size` bytes at these places differ by the launches' doing.
fn is_news(spans: &[Span; 2], places: [usize; 2], size: usize) -> bool {
    let now = [0, 1].map(|side| &spans[side].now[places[side]..][..size]);
    let has_changed =
        |side: usize| spans[side].before.is_none_or(|before| before[places[side]..][..size] != *now[side]);
    now[0] != now[1] && (has_changed(0) || has_changed(1))
}

/// One number in both results.
#[derive(Clone)]
struct Pair {
    /// What follows the parameter's name, such as `[17].x`.
    place: String,
    offsets: [usize; 2],
    size: u64,
    values: [Number; 2],
    error: f64,
}

/// How bad a difference is. Beside a zero every relative error is 1, so the distance settles a tie.
fn rank(error: f64, [one, other]: [Number; 2]) -> (f64, f64) {
    (error, (one.to_f64() - other.to_f64()).abs())
}

#[derive(Default)]
struct Tally {
    differing: u64,
    total: u64,
    first: Option<Pair>,
    worst: Option<Pair>,
}

impl Tally {
    /// Counts an element, given its numbers that differ.
    fn add(
        &mut self,
        pairs: impl Iterator<Item = (f64, [Number; 2], usize)>,
        place: impl Fn(usize) -> (String, [usize; 2], u64),
    ) {
        let mut differs = false;
        for (error, values, part) in pairs {
            differs = true;
            if self.worst.as_ref().is_none_or(|worst| rank(error, values) > rank(worst.error, worst.values)) {
                let (place, offsets, size) = place(part);
                let pair = self.worst.insert(Pair { place, offsets, size, values, error });
                self.first.get_or_insert_with(|| pair.clone());
            }
        }
        self.differing += u64::from(differs);
    }

    fn conclude(self, name: &str, view: &View, spans: &[Span; 2]) -> Option<Difference> {
        let (first, worst) = (self.first?, self.worst?);
        let show = |pair: &Pair| ElementDifference {
            name: format!("{name}{}", pair.place),
            values: pair.values.map(|it| it.to_string()),
        };
        let spot = |side: usize| Spot {
            offset: spans[side].start.offset + first.offsets[side] as u64,
            size: first.size,
            ..spans[side].start
        };
        let Tally { differing, total, .. } = self;
        let shown = ObjectDifference {
            name: name.into(),
            object: view.object,
            differing,
            total,
            first: show(&first),
            worst: show(&worst),
        };
        Some(Difference { shown, first: [0, 1].map(spot) })
    }
}

/// For each of the first side's parameters, the second's: that of the same name, or else in the same place.
pub fn paired_parameters([one, other]: [&KernelSignature; 2]) -> impl Iterator<Item = [usize; 2]> {
    let named =
        |signature: &KernelSignature, name: &str| signature.parameters.iter().position(|it| it.name == name);
    one.parameters.iter().enumerate().filter_map(move |(index, parameter)| {
        let renamed =
            || other.parameters.get(index).filter(|it| named(one, &it.name).is_none()).map(|_| index);
        Some([index, named(other, &parameter.name).or_else(renamed)?])
    })
}

/// The arguments whose memory differs, as far as both sides have it.
pub fn in_arguments(sides: &[Side; 2], tolerance: Tolerance) -> Vec<Difference> {
    let (mut seen, mut found) = (Vec::new(), Vec::new());
    for [index, other] in paired_parameters([sides[0].signature, sides[1].signature]) {
        let parameter = &sides[0].signature.parameters[index];
        let (regions, spans, tally) =
            match (&sides[0].arguments[index], &sides[1].arguments[other], &parameter.kind) {
                (
                    Argument::Pointer(one),
                    Argument::Pointer(other),
                    ParameterKind::Pointer { element, .. },
                ) => {
                    let spans =
                        [sides[0].span(one.region, one.offset), sides[1].span(other.region, other.offset)];
                    let tally = tolerance.elements(&spans, element);
                    ([one.region, other.region], spans, tally)
                }
                (
                    Argument::Image { region, layout },
                    Argument::Image { region: other, layout: other_layout },
                    _,
                ) => {
                    let spans = [sides[0].span(*region, 0), sides[1].span(*other, 0)];
                    let tally = tolerance.pixels(&spans, [layout, other_layout]);
                    ([*region, *other], spans, tally)
                }
                _ => continue,
            };
        if let Some(difference) = tally
            .conclude(&parameter.name, &sides[0].views[regions[0]], &spans)
            .filter(|_| !seen.contains(&regions))
        {
            seen.push(regions);
            found.push(difference);
        }
    }
    found
}

/// The same for the memory that only stored pointers lead to. Its type is unknown, so it is compared exactly, by words.
pub fn behind_pointers(sides: &[Side; 2]) -> Vec<Difference> {
    let unnamed = |side: &Side| -> Vec<usize> {
        (0..side.views.len())
            .filter(|index| !side.arguments.iter().any(|argument| argument.region() == Some(*index)))
            .collect()
    };
    let compare = |(one, other): (usize, usize)| {
        let (spans, view) = ([sides[0].span(one, 0), sides[1].span(other, 0)], &sides[0].views[one]);
        let word = if view.size % 4 == 0 { Scalar::UInt } else { Scalar::UChar };
        Tolerance::EXACT.elements(&spans, &Type::Scalar(word)).conclude(
            &view.object.to_string(),
            view,
            &spans,
        )
    };
    unnamed(&sides[0]).into_iter().zip(unnamed(&sides[1])).filter_map(compare).collect()
}

/// How two transfers' bytes differ.
pub fn in_bytes(view: &View, bytes: [&[u8]; 2], element: &Type, tolerance: Tolerance) -> Option<Difference> {
    let spans = bytes.map(|now| Span { start: Spot { stretch: 0, offset: 0, size: 0 }, now, before: None });
    let element =
        if (bytes[0].len() as u64).is_multiple_of(element.size().max(1)) { element } else { &Type::Void };
    tolerance.elements(&spans, element).conclude(&view.object.to_string(), view, &spans)
}

/// `out[3] is 1 on the device and 2 on the engine`. `whose` has the words after each value.
pub fn sentence(element: &ElementDifference, whose: [&str; 2]) -> String {
    format!("{} is {} {} and {} {}", element.name, element.values[0], whose[0], element.values[1], whose[1])
}

pub fn count(object: &ObjectDifference) -> String {
    format!("{} of {} differ", object.differing, counted(object.total, "element"))
}

pub fn describe(object: &ObjectDifference, whose: [&str; 2]) -> String {
    let [first, worst] = [&object.first, &object.worst].map(|element| sentence(element, whose));
    format!("{} ({}): {}\n  first: {first}\n  worst: {worst}\n", object.name, object.object, count(object))
}

/// One fault for the launch, if anything differs.
pub fn fault(
    signature: &KernelSignature,
    found: &[Difference],
    whose: [&str; 2],
    tolerance: Tolerance,
    local_size_was_open: bool,
) -> Option<Fault> {
    let first = &found.first()?.shown;
    let mut finding =
        Finding::new(Kind::DeviceMismatch, format!("{}; {}", sentence(&first.first, whose), count(first)));
    finding.location = signature.location.clone();
    finding.detail = Some(found.iter().map(|it| describe(&it.shown, whose)).collect());
    let size = if local_size_was_open { ", the local size that the driver chose," } else { "," };
    finding.help = Some(format!(
        "a race, the order of atomics{size} a native_ function or a fault of the driver's can cause this; \
         `--compare=TOLERANCE` allows floats more than {:e}",
        tolerance.relative
    ));
    Some(Fault { finding, objects: found.iter().map(|it| it.shown.object).collect() })
}

impl Tolerance {
    pub const EXACT: Tolerance = Tolerance::relative(0.0);

    pub const fn relative(relative: f64) -> Tolerance {
        Tolerance { relative, absolute: 0.0 }
    }

    /// The relative error, if it is more than is allowed. Differences up to `floor` are rounding.
    pub(crate) fn error(self, values: [Number; 2], floor: f64) -> Option<f64> {
        let [one, other] = values.map(Number::to_f64);
        let is_same = values[0].compare(values[1]).is_some_and(|order| order.is_eq())
            || (one.is_nan() && other.is_nan());
        let distance = match values {
            [Number::Integer(one), Number::Integer(other)] => one.abs_diff(other) as f64,
            _ => (one - other).abs(),
        };
        let error = distance / one.abs().max(other.abs());
        let (step, smallest) = match values[0] {
            _ if is_same || distance <= self.absolute => return None,
            _ if !error.is_finite() => return Some(f64::INFINITY),
            Number::Integer(_) => return Some(error),
            Number::Half(_) => (1e-3, 6.2e-5),
            Number::Float(_) => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            Number::Double(_) => (f64::EPSILON, f64::MIN_POSITIVE),
        };
        // A device may flush subnormal numbers, and what is left after cancelling has few true digits.
        let is_close =
            error <= self.relative.max(2.0 * step) || distance <= (8.0 * step * floor).max(smallest);
        (self.relative == 0.0 || !is_close).then_some(error)
    }

    fn elements(self, spans: &[Span; 2], element: &Type) -> Tally {
        let bytes = Type::Scalar(Scalar::UChar);
        let element = if element.size() == 0 { &bytes } else { element };
        let (size, [one, other]) = (element.size() as usize, [spans[0].now, spans[1].now]);
        let mut tally = Tally { total: (one.len().min(other.len()) / size) as u64, ..Tally::default() };
        if one == other {
            return tally;
        }
        let parts = parts(element);
        let read = |part: usize, bytes: &[u8]| Number::read(parts[part].scalar, &bytes[parts[part].offset..]);
        let usual: Vec<_> = (0..parts.len())
            .map(|part| usual_size(other.chunks_exact(size).map(|bytes| read(part, bytes))))
            .collect();
        for index in (0..tally.total as usize).filter(|index| is_news(spans, [index * size; 2], size)) {
            let place = |part: usize| ([index * size + parts[part].offset; 2], parts[part].scalar.size());
            let differing =
                (0..parts.len()).filter(|part| is_news(spans, place(*part).0, place(*part).1 as usize));
            let differing = differing.filter_map(|part| {
                let values = [one, other].map(|bytes| read(part, &bytes[index * size..]));
                Some((self.error(values, usual[part])?, values, part))
            });
            tally.add(differing, |part| {
                (format!("[{index}]{}", parts[part].path), place(part).0, place(part).1)
            });
        }
        tally
    }

    fn pixels(self, spans: &[Span; 2], layouts: [&ImageLayout; 2]) -> Tally {
        let [width, height, depth] =
            [0, 1, 2].map(|axis| layouts[0].extent[axis].min(layouts[1].extent[axis]));
        let mut tally = Tally { total: width * height * depth, ..Tally::default() };
        let [Ok(format), Ok(other)] = layouts.map(|it| PixelFormat::new(it.channel_order, it.channel_type))
        else {
            return tally;
        };
        let size = layouts[0].pixel_size.min(layouts[1].pixel_size);
        for index in (0..tally.total).take_while(|index| *index > 0 || spans[0].now != spans[1].now) {
            let (x, y, z) = (index % width, index / width % height, index / width / height);
            let starts = layouts.map(|it| (x * it.pixel_size + y * it.pitch[0] + z * it.pitch[1]) as usize);
            if !is_news(spans, starts, size as usize) {
                continue;
            }
            let pixel = |side: usize| &spans[side].now[starts[side]..][..layouts[side].pixel_size as usize];
            let colours = [format.decode(pixel(0)), other.decode(pixel(1))];
            let differing = (0..4).filter_map(|channel| {
                let values = colours.map(|colour| channel_value(format, colour[channel]));
                let is_rounding =
                    matches!(format.kind(), ChannelKind::Normalized | ChannelKind::SignedNormalized)
                        && self.relative > 0.0
                        && (colours[0][channel] - colours[1][channel]).abs()
                            <= 2.5 / f64::from(format.channel_bits(0)).exp2();
                Some((self.error(values, 0.0).filter(|_| !is_rounding)?, values, channel))
            });
            let at = || if depth > 1 { format!("({x}, {y}, {z})") } else { format!("({x}, {y})") };
            tally.add(differing, |channel| {
                (format!("{}.{}", at(), ["x", "y", "z", "w"][channel]), starts, size)
            });
        }
        tally
    }
}

fn channel_value(format: PixelFormat, value: f64) -> Number {
    match format.kind() {
        ChannelKind::Signed | ChannelKind::Unsigned => Number::Integer(value as i128),
        ChannelKind::Float if format.channel_bits(0) == 16 => {
            Number::Double(value).convert(Scalar::Half).unwrap_or(Number::Double(value))
        }
        _ => Number::Float(value as f32),
    }
}

/// The median magnitude of a sample of the numbers, which a few huge markers do not move.
fn usual_size(numbers: impl ExactSizeIterator<Item = Number>) -> f64 {
    let stride = numbers.len() / 1000 + 1;
    let mut sizes: Vec<f64> =
        numbers.step_by(stride).map(|number| number.to_f64().abs()).filter(|size| size.is_finite()).collect();
    sizes.sort_by(f64::total_cmp);
    sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}
