//! How two results of one launch differ, element by element.

use clgdb_capture::View;
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::launch::{Argument, ImageLayout};
use clgdb_model::number::Number;
use clgdb_model::parts::parts;
use clgdb_model::pixel::{ChannelKind, PixelFormat};
use clgdb_model::program::{KernelSignature, ParameterKind};
use clgdb_model::text::counted;
use clgdb_model::types::{Scalar, Type};
use clgdb_runtime::Fault;

/// One launch's memory after it, by stretch, and the words that say whose it is: `on the device`.
pub struct Results<'a> {
    pub whose: &'a str,
    pub memory: Vec<&'a [u8]>,
}

pub struct Comparison<'a> {
    pub signature: &'a KernelSignature,
    pub arguments: &'a [Argument],
    pub views: &'a [View],
    /// Relative. 0 asks for equal numbers.
    pub tolerance: f64,
    pub local_size_was_open: bool,
    pub results: [Results<'a>; 2],
}

/// One number in both results.
struct Pair {
    /// What follows the parameter's name, such as `[17].x`.
    place: String,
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
        place: impl Fn(usize) -> String,
    ) {
        let mut differs = false;
        for (error, values, part) in pairs {
            differs = true;
            let pair = || Some(Pair { place: place(part), values, error });
            if self.first.is_none() {
                self.first = pair();
            }
            if self.worst.as_ref().is_none_or(|worst| rank(error, values) > rank(worst.error, worst.values)) {
                self.worst = pair();
            }
        }
        self.differing += u64::from(differs);
    }
}

impl Comparison<'_> {
    /// One fault for the launch, if any argument's memory differs.
    pub fn fault(&self) -> Option<Fault> {
        let mut seen = Vec::new();
        let mut differences = Vec::new();
        for (parameter, argument) in self.signature.parameters.iter().zip(self.arguments) {
            let (region, tally) = match (argument, &parameter.kind) {
                (Argument::Pointer(at), ParameterKind::Pointer { element, .. })
                    if !seen.contains(&at.region) =>
                {
                    (at.region, self.elements(self.bytes(at.region, at.offset), element))
                }
                (Argument::Image { region, layout }, _) if !seen.contains(region) => {
                    (*region, self.pixels(self.bytes(*region, 0), layout))
                }
                _ => continue,
            };
            seen.push(region);
            differences.extend(self.describe(&parameter.name, &self.views[region], tally));
        }
        let (summary, _, _) = differences.first()?;
        let mut finding = Finding::new(Kind::DeviceMismatch, summary.clone());
        finding.location = self.signature.location.clone();
        finding.detail = Some(differences.iter().map(|(_, detail, _)| detail.as_str()).collect());
        finding.help = Some(self.help());
        Some(Fault { finding, objects: differences.into_iter().map(|(_, _, object)| object).collect() })
    }

    fn help(&self) -> String {
        let size = if self.local_size_was_open { ", the local size that the driver chose," } else { "," };
        format!(
            "a race, the order of atomics{size} a native_ function or a fault of the driver's can cause this; \
             `--compare=TOLERANCE` allows floats more than {:e}",
            self.tolerance
        )
    }

    fn describe(
        &self,
        name: &str,
        view: &View,
        tally: Tally,
    ) -> Option<(String, String, clgdb_model::object::ObjectId)> {
        let show = |pair: &Pair| {
            let ([first, second], [one, other]) = (pair.values, &self.results);
            format!("{name}{} is {first} {} and {second} {}", pair.place, one.whose, other.whose)
        };
        let (first, worst) = (show(&tally.first?), show(&tally.worst?));
        let count = format!("{} of {}", tally.differing, counted(tally.total, "element"));
        let detail =
            format!("{name} ({}): {count} differ\n  first: {first}\n  worst: {worst}\n", view.object);
        Some((format!("{first}; {count} differ"), detail, view.object))
    }

    fn bytes(&self, region: usize, offset: u64) -> [&[u8]; 2] {
        let view = &self.views[region];
        [0, 1].map(|side| {
            &self.results[side].memory[view.stretch]
                [(view.offset + offset) as usize..(view.offset + view.size) as usize]
        })
    }

    /// The relative error, if it is more than is allowed. Differences up to `floor` are rounding.
    fn error(&self, values: [Number; 2], floor: f64) -> Option<f64> {
        let [one, other] = values.map(Number::to_f64);
        let is_same = values[0].compare(values[1]).is_some_and(|order| order.is_eq())
            || (one.is_nan() && other.is_nan());
        let error = (one - other).abs() / one.abs().max(other.abs());
        let (step, smallest) = match values[0] {
            _ if is_same => return None,
            _ if !error.is_finite() => return Some(f64::INFINITY),
            Number::Integer(_) => return Some(error),
            Number::Half(_) => (1e-3, 6.2e-5),
            Number::Float(_) => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            Number::Double(_) => (f64::EPSILON, f64::MIN_POSITIVE),
        };
        // A device may flush subnormal numbers, and what is left after cancelling has few true digits.
        let is_close = error <= self.tolerance.max(2.0 * step)
            || (one - other).abs() <= (8.0 * step * floor).max(smallest);
        (self.tolerance == 0.0 || !is_close).then_some(error)
    }

    fn elements(&self, [one, other]: [&[u8]; 2], element: &Type) -> Tally {
        let bytes = Type::Scalar(Scalar::UChar);
        let element = if element.size() == 0 { &bytes } else { element };
        let size = element.size() as usize;
        let mut tally = Tally { total: (one.len() / size) as u64, ..Tally::default() };
        if one == other {
            return tally;
        }
        let parts = parts(element);
        let read = |part: usize, bytes: &[u8]| Number::read(parts[part].scalar, &bytes[parts[part].offset..]);
        let usual: Vec<_> = (0..parts.len())
            .map(|part| usual_size(other.chunks_exact(size).map(|bytes| read(part, bytes))))
            .collect();
        for (index, pair) in one
            .chunks_exact(size)
            .zip(other.chunks_exact(size))
            .enumerate()
            .filter(|(_, pair)| pair.0 != pair.1)
        {
            let differing = (0..parts.len()).filter_map(|part| {
                let values = [read(part, pair.0), read(part, pair.1)];
                Some((self.error(values, usual[part])?, values, part))
            });
            tally.add(differing, |part| format!("[{index}]{}", parts[part].path));
        }
        tally
    }

    fn pixels(&self, bytes: [&[u8]; 2], layout: &ImageLayout) -> Tally {
        let [width, height, depth] = layout.extent;
        let mut tally = Tally { total: width * height * depth, ..Tally::default() };
        let format = PixelFormat::new(layout.channel_order, layout.channel_type);
        let Some(format) = format.into_iter().next().filter(|_| bytes[0] != bytes[1]) else { return tally };
        for index in 0..tally.total {
            let (x, y, z) = (index % width, index / width % height, index / width / height);
            let start = (x * layout.pixel_size + y * layout.pitch[0] + z * layout.pitch[1]) as usize;
            let colours = bytes.map(|bytes| format.decode(&bytes[start..start + layout.pixel_size as usize]));
            let differing = (0..4).filter_map(|channel| {
                let values = colours.map(|colour| channel_value(format, colour[channel]));
                let is_rounding =
                    matches!(format.kind(), ChannelKind::Normalized | ChannelKind::SignedNormalized)
                        && self.tolerance > 0.0
                        && (colours[0][channel] - colours[1][channel]).abs()
                            <= 2.5 / f64::from(format.channel_bits(0)).exp2();
                Some((self.error(values, 0.0).filter(|_| !is_rounding)?, values, channel))
            });
            let at = if depth > 1 { format!("({x}, {y}, {z})") } else { format!("({x}, {y})") };
            tally.add(differing, |channel| format!("{at}.{}", ["x", "y", "z", "w"][channel]));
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
