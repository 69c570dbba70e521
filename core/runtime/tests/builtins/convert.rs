//! Conversions between all types, in every rounding mode, against exact arithmetic.

use std::cmp::Ordering;

use crate::numbers::{INTEGERS, REALS, Scalar, evaluate};

const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

fn saturated(from: Scalar, bits: u64, to: Scalar, rounding: &str) -> u64 {
    let whole = match (from.is_real().then(|| from.real(bits)), rounding) {
        (None, _) => from.integer(bits),
        (Some(x), "_rte") => x.round_ties_even() as i128,
        (Some(x), "_rtp") => x.ceil() as i128,
        (Some(x), "_rtn") => x.floor() as i128,
        (Some(x), _) => x as i128,
    };
    to.wrap(whole.clamp(to.min(), to.max()))
}

/// Searches the magnitudes of `to`, whose bits are in rising order, for the two around the exact value.
fn rounded(from: Scalar, bits: u64, to: Scalar, rounding: &str) -> f64 {
    let rough = if from.is_real() { from.real(bits) } else { from.integer(bits) as f64 };
    if !rough.is_finite() {
        return rough;
    }
    // How the exact magnitude compares with the mean of two others. An integer's neighbours are whole or tiny.
    let compare = |low: f64, high: f64| match from.is_real() {
        true => (rough.abs() - low).total_cmp(&(high - rough.abs())),
        false if rough == 0.0 => 0.0_f64.total_cmp(&(low + high)),
        false => (2 * from.integer(bits).abs())
            .cmp(&(low as i128).saturating_add(high as i128))
            .then(if low.fract() + high.fract() > 0.0 { Ordering::Less } else { Ordering::Equal }),
    };
    let fits =
        |candidate| to.real(candidate).is_finite() && compare(to.real(candidate), to.real(candidate)).is_ge();
    let below = (0..to.bits - 1)
        .rev()
        .fold(0, |found, bit| if fits(found | 1 << bit) { found | 1 << bit } else { found });
    let (low, high) = (to.real(below), to.real(below + 1));
    let goes_up = match rounding {
        _ if compare(low, low).is_eq() => false,
        "_rtz" => false,
        "_rtp" => rough > 0.0,
        "_rtn" => rough < 0.0,
        _ => {
            let unbounded = if high.is_finite() { high } else { 2.0 * low - to.real(below - 1) };
            compare(low, unbounded).then((below % 2).cmp(&0)).is_gt()
        }
    };
    (if goes_up { high } else { low }).copysign(rough)
}

#[test]
fn every_pair_of_types_converts_exactly() {
    let all = || INTEGERS.into_iter().chain(REALS);
    for (from, lanes) in all().zip([4, 1, 1, 2, 1, 1, 1, 1, 1, 3, 1]) {
        let inputs = from.samples(1200);
        let conversions: Vec<_> = all().flat_map(|to| ROUNDINGS.map(|rounding| (to, rounding))).collect();
        let width = if lanes == 1 { String::new() } else { lanes.to_string() };
        let call = |&(to, rounding): &(Scalar, &str)| {
            (to, format!("convert_{}{width}{}{rounding}(x)", to.name, if to.is_real() { "" } else { "_sat" }))
        };
        let calls: Vec<_> = conversions.iter().map(call).collect();
        for (&(to, rounding), results) in conversions.iter().zip(evaluate(from, lanes, &inputs, &calls)) {
            for (&[x, ..], result) in inputs.iter().zip(results) {
                let is_right = if to.is_real() {
                    let (result, expected) = (to.real(result), rounded(from, x, to, rounding));
                    result.to_bits() == expected.to_bits() || (result.is_nan() && expected.is_nan())
                } else {
                    result == saturated(from, x, to, rounding)
                };
                assert!(is_right, "{} {x:#x} to {}{rounding} gave {result:#x}", from.name, to.name);
            }
        }
    }
}
