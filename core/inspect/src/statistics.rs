//! Sums up a stream of numbers: one pass finds their range and mean, and a second their histogram.

use bytemuck::Pod;
use clgdb_model::types::Scalar;
use clgdb_protocol::contents::{Bin, Summary};

use crate::values::Number;

const BINS: usize = 10;
/// Independent sums and counts, so that no addition waits for the one before.
const LANES: usize = 4;

pub trait Statistics {
    fn add(&mut self, numbers: &[u8]);
    /// Tells whether it needs all the numbers again.
    fn end_pass(&mut self) -> bool;
    fn summary(self: Box<Self>) -> Summary;
}

pub fn statistics_of(scalar: Scalar) -> Box<dyn Statistics> {
    match scalar {
        Scalar::Int => Box::new(Passes::<i32>::new(scalar)),
        Scalar::UInt => Box::new(Passes::<u32>::new(scalar)),
        Scalar::Long => Box::new(Passes::<i64>::new(scalar)),
        Scalar::ULong => Box::new(Passes::<u64>::new(scalar)),
        Scalar::Float => Box::new(Passes::<f32>::new(scalar)),
        Scalar::Double => Box::new(Passes::<f64>::new(scalar)),
        _ => Box::new(Census { scalar, counts: vec![0; 1 << 16], odd_bytes: Vec::new() }),
    }
}

trait Numeric: Pod + PartialOrd {
    const LOWEST: Self;
    const HIGHEST: Self;
    fn wide(self) -> f64;
}

macro_rules! values {
    ($($type:ty)*) => {$(
        impl Numeric for $type {
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;
            #[inline]
            fn wide(self) -> f64 {
                self as f64
            }
        }
    )*};
}
values!(i32 u32 i64 u64 f32 f64);

struct Passes<T> {
    scalar: Scalar,
    is_integer: bool,
    summary: Summary,
    min: [T; LANES],
    max: [T; LANES],
    /// Of the values, and in the second pass of their squared distances from the mean.
    sums: [f64; LANES],
    /// The start and the width of the bins, once the first pass is over.
    bins: Option<(f64, f64)>,
    counts: [[u64; BINS]; LANES],
}

impl<T: Numeric> Passes<T> {
    fn new(scalar: Scalar) -> Self {
        let summary = Summary::default();
        let (min, max) = ([T::HIGHEST; LANES], [T::LOWEST; LANES]);
        Passes {
            scalar,
            is_integer: !scalar.is_float(),
            summary,
            min,
            max,
            sums: [0.0; LANES],
            bins: None,
            counts: [[0; BINS]; LANES],
        }
    }

    /// Adds `value`, `times` over, in the pass at hand.
    #[inline(always)]
    fn take(&mut self, lane: usize, value: T, times: u64) {
        let wide = value.wide();
        if let Some((start, width)) = self.bins {
            if wide.is_finite() {
                let distance = wide - self.summary.mean.unwrap_or(0.0);
                self.sums[lane] += distance * distance * times as f64;
                self.counts[lane][(((wide - start) / width) as u32 as usize).min(BINS - 1)] += times;
            }
        } else if wide.is_finite() {
            self.min[lane] = if value < self.min[lane] { value } else { self.min[lane] };
            self.max[lane] = if value > self.max[lane] { value } else { self.max[lane] };
            self.sums[lane] += wide * times as f64;
            self.summary.zeros += if wide == 0.0 { times } else { 0 };
        } else {
            *if wide.is_nan() { &mut self.summary.nan } else { &mut self.summary.inf } += times;
        }
    }

    fn finite_count(&self) -> u64 {
        self.summary.count - self.summary.nan - self.summary.inf
    }
}

impl<T: Numeric> Statistics for Passes<T> {
    fn add(&mut self, numbers: &[u8]) {
        let groups = numbers.chunks_exact(LANES * size_of::<T>());
        for value in groups.remainder().chunks_exact(size_of::<T>()) {
            self.take(0, bytemuck::pod_read_unaligned(value), 1);
        }
        for group in groups {
            let values: [T; LANES] = bytemuck::pod_read_unaligned(group);
            (0..LANES).for_each(|lane| self.take(lane, values[lane], 1));
        }
        self.summary.count += if self.bins.is_none() { (numbers.len() / size_of::<T>()) as u64 } else { 0 };
    }

    fn end_pass(&mut self) -> bool {
        let average = std::mem::take(&mut self.sums).iter().sum::<f64>() / self.finite_count() as f64;
        if self.bins.is_some() {
            self.summary.deviation = Some(average.sqrt());
        }
        if self.bins.is_some() || self.finite_count() == 0 {
            return false;
        }
        let min = self.min.into_iter().fold(T::HIGHEST, |least, it| if it < least { it } else { least });
        let max = self.max.into_iter().fold(T::LOWEST, |most, it| if it > most { it } else { most });
        let number = |value: T| Some(Number::read(self.scalar, bytemuck::bytes_of(&value)));
        (self.summary.min, self.summary.max, self.summary.mean) = (number(min), number(max), Some(average));
        let (start, end, bins) = (min.wide(), max.wide(), BINS as f64);
        let width =
            if self.is_integer { ((end - start + 1.0) / bins).ceil() } else { end / bins - start / bins };
        self.bins = Some((start, width));
        true
    }

    fn summary(mut self: Box<Self>) -> Summary {
        if let (Some((start, width)), Some(max)) = (self.bins, self.summary.max.map(Number::to_f64)) {
            let gap = if self.is_integer { 1.0 } else { 0.0 };
            let bins = (0..BINS).map(|bin| Bin {
                from: start + width * bin as f64,
                to: (start + width * (bin + 1) as f64 - gap).min(max),
                count: self.counts.iter().map(|counts| counts[bin]).sum(),
            });
            self.summary.histogram = bins.collect();
            while self.summary.histogram.pop_if(|bin| bin.count == 0).is_some() {}
        }
        self.summary
    }
}

/// A type of 16 bits or fewer has so few values that one pass can count each of them.
struct Census {
    scalar: Scalar,
    /// By pair of bytes, which halves the work for a type of one byte.
    counts: Vec<u64>,
    odd_bytes: Vec<u8>,
}

impl Statistics for Census {
    fn add(&mut self, numbers: &[u8]) {
        let (pairs, odd) = numbers.as_chunks();
        pairs.iter().for_each(|pair| self.counts[usize::from(u16::from_le_bytes(*pair))] += 1);
        self.odd_bytes.extend(odd);
    }

    fn end_pass(&mut self) -> bool {
        false
    }

    fn summary(self: Box<Self>) -> Summary {
        let value = |bytes: &[u8]| Number::read(self.scalar, bytes).to_f64();
        let mut seen: Vec<_> = self.odd_bytes.iter().map(|byte| (value(&[*byte]), 1)).collect();
        for (pair, &times) in (0..=u16::MAX).zip(&self.counts).filter(|(_, times)| **times > 0) {
            seen.extend(
                pair.to_le_bytes().chunks(self.scalar.size() as usize).map(|bytes| (value(bytes), times)),
            );
        }
        let mut passes = Box::new(Passes::<f64>::new(Scalar::Double));
        passes.is_integer = !self.scalar.is_float();
        passes.summary.count = seen.iter().map(|(_, times)| times).sum();
        loop {
            seen.iter().for_each(|(value, times)| passes.take(0, *value, *times));
            if !passes.end_pass() {
                break;
            }
        }
        let summary = passes.summary();
        let own = |number: Option<Number>| number?.convert(self.scalar);
        Summary { min: own(summary.min), max: own(summary.max), ..summary }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summarise<T: Pod>(scalar: Scalar, values: &[T]) -> Summary {
        let mut statistics = statistics_of(scalar);
        statistics.add(bytemuck::cast_slice(values));
        while statistics.end_pass() {
            statistics.add(bytemuck::cast_slice(values));
        }
        statistics.summary()
    }

    #[test]
    fn nans_and_infinities_stay_out_of_the_figures() {
        let summary = summarise(Scalar::Float, &[0.0, f32::NAN, 10.0, f32::NEG_INFINITY, 5.0, 5.0]);
        assert_eq!((summary.count, summary.nan, summary.inf, summary.zeros), (6, 1, 1, 1));
        assert_eq!((summary.max, summary.mean), (Some(Number::Float(10.0)), Some(5.0)));
        assert_eq!(
            summary.histogram.iter().map(|bin| bin.count).collect::<Vec<_>>(),
            [1, 0, 0, 0, 0, 2, 0, 0, 0, 1]
        );
    }

    #[test]
    fn small_and_large_integers_agree() {
        let values: Vec<i8> = (-20..=20).chain([3, 3]).collect();
        let wide: Vec<i32> = values.iter().map(|value| i32::from(*value)).collect();
        let [small, large] = [summarise(Scalar::Char, &values), summarise(Scalar::Int, &wide)];
        assert_eq!((small.min, small.mean, small.count), (Some(Number::Integer(-20)), large.mean, 43));
        assert_eq!(format!("{:?}", small.histogram), format!("{:?}", large.histogram));
    }

    #[test]
    fn the_ends_of_a_long_are_exact_and_equal_values_have_one_bin() {
        assert_eq!(
            summarise(Scalar::ULong, &[u64::MAX - 1, 1]).max,
            Some(Number::Integer((u64::MAX - 1).into()))
        );
        assert_eq!(summarise(Scalar::Double, &[2.5; 7]).histogram.len(), 1);
    }
}
