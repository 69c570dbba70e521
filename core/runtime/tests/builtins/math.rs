//! The math functions keep the specification's limits, against the C library's `long double` functions.

use std::process::Command;

use crate::numbers::{INT, REALS, Scalar, evaluate};

/// A kernel's expression, its limit in ULP, and the exact value in C.
const FUNCTIONS: &[(&str, f64, &str)] = &[
    ("acos(x)", 4.0, "acosl(x)"),
    ("acosh(x)", 4.0, "acoshl(x)"),
    ("acospi(x)", 5.0, "acosl(x) / M_PIl"),
    ("asin(x)", 4.0, "asinl(x)"),
    ("asinh(x)", 4.0, "asinhl(x)"),
    ("asinpi(x)", 5.0, "asinl(x) / M_PIl"),
    ("atan(x)", 5.0, "atanl(x)"),
    ("atan2(x, y)", 6.0, "atan2l(x, y)"),
    ("atan2pi(x, y)", 6.0, "atan2l(x, y) / M_PIl"),
    ("atanh(x)", 5.0, "atanhl(x)"),
    ("atanpi(x)", 5.0, "atanl(x) / M_PIl"),
    ("cbrt(x)", 2.0, "cbrtl(x)"),
    ("ceil(x)", 0.0, "ceill(x)"),
    ("copysign(x, y)", 0.0, "copysignl(x, y)"),
    ("cos(x)", 4.0, "cosl(x)"),
    ("cosh(x)", 4.0, "coshl(x)"),
    ("cospi(x)", 4.0, "exact_cospi(x)"),
    ("degrees(x)", 2.0, "x * 180 / M_PIl"),
    ("erf(x)", 16.0, "erfl(x)"),
    ("erfc(x)", 16.0, "erfcl(x)"),
    ("exp(x)", 3.0, "expl(x)"),
    ("exp10(x)", 3.0, "exp10l(x)"),
    ("exp2(x)", 3.0, "exp2l(x)"),
    ("expm1(x)", 3.0, "expm1l(x)"),
    ("fabs(x)", 0.0, "fabsl(x)"),
    ("fdim(x, y)", 0.5, "fdiml(x, y)"),
    ("floor(x)", 0.0, "floorl(x)"),
    ("fma(x, y, z)", 0.5, "fmal(x, y, z)"),
    ("fmod(x, y)", 0.0, "fmodl(x, y)"),
    ("frexp(x, &i)", 0.0, "frexpl(x, &(int){0})"),
    ("hypot(x, y)", 4.0, "hypotl(x, y)"),
    ("ldexp(x, n)", 0.5, "ldexpl(x, n)"),
    ("lgamma(x)", 16.0, "lgammal(x)"),
    ("log(x)", 3.0, "logl(x)"),
    ("log10(x)", 3.0, "log10l(x)"),
    ("log1p(x)", 2.0, "log1pl(x)"),
    ("log2(x)", 3.0, "log2l(x)"),
    ("logb(x)", 0.0, "logbl(x)"),
    ("modf(x, &t)", 0.0, "modfl(x, &z)"),
    ("(modf(x, &t), t)", 0.0, "truncl(x)"),
    ("pow(x, y)", 16.0, "powl(x, y)"),
    ("pown(x, n)", 16.0, "powl(x, n)"),
    ("radians(x)", 2.0, "x * M_PIl / 180"),
    ("remainder(x, y)", 0.0, "remainderl(x, y)"),
    ("remquo(x, y, &i)", 0.0, "remainderl(x, y)"),
    ("rint(x)", 0.0, "rintl(x)"),
    ("rootn(x, n)", 16.0, "exact_rootn(x, n)"),
    ("round(x)", 0.0, "roundl(x)"),
    ("rsqrt(x)", 2.0, "1 / sqrtl(x)"),
    ("sin(x)", 4.0, "sinl(x)"),
    ("sincos(x, &t)", 4.0, "sinl(x)"),
    ("(sincos(x, &t), t)", 4.0, "cosl(x)"),
    ("sinh(x)", 4.0, "sinhl(x)"),
    ("sinpi(x)", 4.0, "exact_sinpi(x)"),
    ("sqrt(x)", 0.5, "sqrtl(x)"),
    ("tan(x)", 5.0, "tanl(x)"),
    ("tanh(x)", 5.0, "tanhl(x)"),
    ("tanpi(x)", 6.0, "exact_sinpi(x) / exact_cospi(x)"),
    ("tgamma(x)", 16.0, "tgammal(x)"),
    ("trunc(x)", 0.0, "truncl(x)"),
];

/// `half` is computed as `float`, so it keeps a tighter limit than the specification's.
const HALF_LIMIT: f64 = 1.0;

type Error =
    unsafe extern "C" fn(function: usize, bits: u32, arguments: &[f64; 3], n: i32, result: f64) -> f64;

fn compile_reference(folder: &std::path::Path) -> libloading::Library {
    let cases =
        FUNCTIONS.iter().enumerate().map(|(index, (.., exact))| format!("case {index}: return {exact};"));
    let (source, library) = (folder.join("reference.c"), folder.join("reference.so"));
    std::fs::write(&source, include_str!("reference.c").replace("/* CASES */", &cases.collect::<String>()))
        .unwrap();
    let built =
        Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).arg("-lm").status();
    assert!(built.unwrap().success());
    // SAFETY: the library has no initialisers.
    unsafe { libloading::Library::new(library) }.unwrap()
}

/// Prints each function's largest error.
fn sweep(t: Scalar, lanes: usize, count: usize, error: Error) {
    let inputs = t.samples(count);
    let expressions: Vec<_> = FUNCTIONS.iter().map(|(call, ..)| (t, call.to_string())).collect();
    for (index, results) in evaluate(t, lanes, &inputs, &expressions).into_iter().enumerate() {
        let (call, limit, _) = FUNCTIONS[index];
        let limit = if t.bits == 16 { limit.min(HALF_LIMIT) } else { limit };
        let mut largest = 0_f64;
        for (input, result) in inputs.iter().zip(results) {
            let (arguments, n, result) = (input.map(|bits| t.real(bits)), input[1] as i8, t.real(result));
            // SAFETY: reference.c defines the function with this type.
            let ulps = unsafe { error(index, t.bits, &arguments, n.into(), result) };
            assert!(
                ulps <= limit,
                "{} {call} of {arguments:?}, n = {n}, gave {result:e}: {ulps} ULP",
                t.name
            );
            largest = largest.max(ulps);
        }
        println!("{} {call}: {largest:.2} ULP", t.name);
    }
}

fn sweep_all(count: usize) {
    let folder = tempfile::tempdir().unwrap();
    let library = compile_reference(folder.path());
    // SAFETY: as above.
    let error = unsafe { *library.get::<Error>("error_in_ulps").unwrap() };
    for (t, lanes) in REALS.into_iter().zip([2, 3, 1]) {
        sweep(t, lanes, count, error);
    }
}

#[test]
fn errors_are_within_the_limits() {
    sweep_all(3000);
}

#[test]
#[ignore = "takes a minute"]
fn errors_are_within_the_limits_for_many_more_numbers() {
    sweep_all(300_000);
}

#[test]
fn remquo_gives_seven_bits_of_the_quotient() {
    let double = REALS[2];
    let pairs = (-400..400).map(|step| [f64::from(step) * 0.75, -0.5, 0.0]);
    let inputs: Vec<_> = pairs.clone().map(|input| input.map(f64::to_bits)).collect();
    let results = evaluate(double, 4, &inputs, &[(INT, "(remquo(x, y, &i), i)".into())]).remove(0);
    let expected = pairs.map(|[x, y, _]| INT.wrap((x / y).round_ties_even() as i128 % 128));
    assert_eq!(results, expected.collect::<Vec<_>>());
}
