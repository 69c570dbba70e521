//! Applies expressions to many numbers of one type, as scalars and as vectors. A number is held as its bits.

use half::f16;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::harness::Test;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar {
    pub name: &'static str,
    pub bits: u32,
}

const fn scalar(name: &'static str, bits: u32) -> Scalar {
    Scalar { name, bits }
}

pub const INT: Scalar = scalar("int", 32);
pub const REALS: [Scalar; 3] = [scalar("half", 16), scalar("float", 32), scalar("double", 64)];
pub const INTEGERS: [Scalar; 8] = [
    scalar("char", 8),
    scalar("uchar", 8),
    scalar("short", 16),
    scalar("ushort", 16),
    INT,
    scalar("uint", 32),
    scalar("long", 64),
    scalar("ulong", 64),
];

impl Scalar {
    pub fn is_real(self) -> bool {
        REALS.contains(&self)
    }

    pub fn min(self) -> i128 {
        if self.name.starts_with('u') { 0 } else { -1 << (self.bits - 1) }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }

    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits)
    }

    pub fn integer(self, bits: u64) -> i128 {
        (i128::from(bits) - self.min()).rem_euclid(1 << self.bits) + self.min()
    }

    pub fn real(self, bits: u64) -> f64 {
        match self.bits {
            16 => f16::from_bits(bits as u16).into(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    fn near(self, value: f64) -> u64 {
        match self.bits {
            16 => f16::from_f64(value).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    fn edges(self) -> Vec<u64> {
        if !self.is_real() {
            return [0, 1, 2, -1, -2, self.min(), self.min() + 1, self.max(), self.max() - 1]
                .map(|value| self.wrap(value))
                .into();
        }
        let values = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, f64::INFINITY].map(|value| self.near(value));
        let positive = values.into_iter().chain([1, self.near(f64::INFINITY) - 1]);
        positive.flat_map(|bits| [bits, bits | 1 << (self.bits - 1)]).chain([self.near(f64::NAN)]).collect()
    }

    /// Any bits, a modest number, or a neighbour of a power of two.
    fn random(self, seed: u64) -> u64 {
        let bits = xxh3_64_with_seed(b"bits", seed);
        let (sign, shift, nudge) =
            (1 - 2 * (bits & 1) as i128, (bits >> 8) % 66, (bits >> 16) as i128 % 5 - 2);
        match (seed % 3, self.is_real()) {
            (0, _) => self.wrap(bits.into()),
            (1, true) => self.near(bits as i64 as f64 / 2_f64.powi(56 + shift as i32 % 9)),
            (_, true) => self.wrap(i128::from(self.near((sign << shift) as f64)) + nudge),
            (1, false) => self.wrap(i128::from(bits as i64) >> shift),
            (_, false) => self.wrap((sign << shift) + nudge),
        }
    }

    /// Every pair of edge cases, and then seeded numbers.
    pub fn samples(self, count: usize) -> Vec<[u64; 3]> {
        let edges = self.edges();
        let edge = |index: usize| edges[index % edges.len()];
        let pairs =
            (0..edges.len().pow(2)).map(|i| [edge(i), edge(i / edges.len()), edge(i + i / edges.len())]);
        let random =
            (0_u64..).map(|i| [0, 1, 2].map(|place| self.random(4 * i + place * 1_000_000_007 + i / 7)));
        pairs.chain(random).take(count).collect()
    }
}

/// What `expressions`, each with the scalar of its result, give for each of `inputs`.
///
/// An expression has the vectors `x`, `y` and `z` of `lanes` lanes, `n` as ints from the low byte of `y`, the
/// variables `t` and `i` for results, and the macro `WIDE`, which appends the number of lanes to a name.
pub fn evaluate(
    of: Scalar,
    lanes: usize,
    inputs: &[[u64; 3]],
    expressions: &[(Scalar, String)],
) -> Vec<Vec<u64>> {
    assert!(inputs.len().is_multiple_of(lanes));
    let (count, name) = (inputs.len(), of.name);
    let pasted = if lanes == 1 { String::new() } else { format!("##{lanes}") };
    let mut source = format!(
        "#define WIDE(name) name{pasted}
        #define EACH for (int lane = 0; lane < {lanes}; lane++)
        #define AT (get_global_id(0) * {lanes} + lane)
        #define LOAD(v, place) EACH (({name} *)&v)[lane] = *(global {name} *)&in[3 * AT + place]
        kernel void test(global ulong *in, global ulong *out) {{
            WIDE({name}) x, y, z, t; WIDE(int) n, i;
            LOAD(x, 0); LOAD(y, 1); LOAD(z, 2);
            EACH ((int *)&n)[lane] = (char)in[3 * AT + 1];\n"
    );
    for (index, (Scalar { name, .. }, expression)) in expressions.iter().enumerate() {
        source += &format!(
            "{{ WIDE({name}) r = {expression}; EACH *(global {name} *)&out[{index} * {count} + AT] = (({name} *)&r)[lane]; }}\n"
        );
    }
    let test = Test::new(&(source + "}")).unchecked().items(count / lanes, 1);
    let outcome = test.buffer(inputs).buffer(&vec![0_u64; count * expressions.len()]).run();
    outcome.contents(1).chunks(count).map(Vec::from).collect()
}
