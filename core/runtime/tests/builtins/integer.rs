//! The integer functions, against exact arithmetic.

use crate::numbers::{INTEGERS, Scalar, evaluate};

type Reference = fn(Scalar, i128, i128, i128) -> i128;

fn high_product(t: Scalar, x: i128, y: i128) -> i128 {
    // The product of two `ulong`s is past `i128`.
    if t.min() == 0 { ((x as u128 * y as u128) >> t.bits) as i128 } else { (x * y) >> t.bits }
}

fn rotate(t: Scalar, x: i128, y: i128, _: i128) -> i128 {
    let shifted = u128::from(t.wrap(x)) << y.rem_euclid(t.bits.into());
    (shifted | shifted >> t.bits) as i128
}

const FUNCTIONS: &[(&str, Reference)] = &[
    ("AS(abs(x))", |_, x, _, _| x.abs()),
    ("AS(abs_diff(x, y))", |_, x, y, _| (x - y).abs()),
    ("add_sat(x, y)", |t, x, y, _| (x + y).clamp(t.min(), t.max())),
    ("sub_sat(x, y)", |t, x, y, _| (x - y).clamp(t.min(), t.max())),
    ("hadd(x, y)", |_, x, y, _| (x + y) >> 1),
    ("rhadd(x, y)", |_, x, y, _| (x + y + 1) >> 1),
    ("min(x, y)", |_, x, y, _| x.min(y)),
    ("max(x, y)", |_, x, y, _| x.max(y)),
    ("clamp(x, min(y, z), max(y, z))", |_, x, y, z| x.clamp(y.min(z), y.max(z))),
    ("clz(x)", |t, x, _, _| (t.wrap(x).leading_zeros() + t.bits - 64).into()),
    ("popcount(x)", |t, x, _, _| t.wrap(x).count_ones().into()),
    ("mul_hi(x, y)", |t, x, y, _| high_product(t, x, y)),
    ("mad_hi(x, y, z)", |t, x, y, z| high_product(t, x, y) + z),
    ("mad_sat(x, y, z)", |t, x, y, z| x.saturating_mul(y).saturating_add(z).clamp(t.min(), t.max())),
    ("rotate(x, y)", rotate),
    ("bitselect(x, y, z)", |_, x, y, z| x & !z | y & z),
];

#[test]
fn every_integer_type_gives_exact_results() {
    for (t, lanes) in INTEGERS.into_iter().zip([1, 2, 3, 4, 8, 1, 1, 3]) {
        let inputs = t.samples(2400);
        let reinterpret = format!("WIDE(as_{})", t.name);
        let expressions: Vec<_> =
            FUNCTIONS.iter().map(|(call, _)| (t, call.replace("AS", &reinterpret))).collect();
        for ((call, reference), results) in FUNCTIONS.iter().zip(evaluate(t, lanes, &inputs, &expressions)) {
            for (input, result) in inputs.iter().zip(results) {
                let [x, y, z] = input.map(|bits| t.integer(bits));
                assert_eq!(result, t.wrap(reference(t, x, y, z)), "{call} of {} {x}, {y}, {z}", t.name);
            }
        }
    }
}
