//! The math functions that the C library lacks, or defines otherwise than OpenCL does.

use std::f64::consts::PI;

use clgdb_sys::libm;

pub extern "C" fn acospi(x: f64) -> f64 {
    x.acos() / PI
}

pub extern "C" fn asinpi(x: f64) -> f64 {
    x.asin() / PI
}

pub extern "C" fn atanpi(x: f64) -> f64 {
    x.atan() / PI
}

pub extern "C" fn atan2pi(y: f64, x: f64) -> f64 {
    y.atan2(x) / PI
}

/// The sine and the cosine of π `x`. The reduction is exact, and so are the zeros, which are positive.
fn sin_cos_pi(x: f64) -> (f64, f64) {
    let within_turn = x.abs() % 2.0;
    let quarters = (within_turn * 2.0).round();
    let (sine, cosine) = ((within_turn - quarters / 2.0) * PI).sin_cos();
    let (sine, cosine) = match quarters as u32 {
        1 => (cosine, 0.0 - sine),
        2 => (0.0 - sine, -cosine),
        3 => (-cosine, sine),
        _ => (sine, cosine),
    };
    (if x.is_sign_negative() { -sine } else { sine }, cosine)
}

pub extern "C" fn sinpi(x: f64) -> f64 {
    sin_cos_pi(x).0
}

pub extern "C" fn cospi(x: f64) -> f64 {
    sin_cos_pi(x).1
}

pub extern "C" fn tanpi(x: f64) -> f64 {
    let (sine, cosine) = sin_cos_pi(x);
    sine / cosine
}

/// The C library's may be 4 ULP off, where OpenCL allows 2. One step of Newton's method mends that.
pub extern "C" fn cbrt(x: f64) -> f64 {
    let root = x.cbrt();
    if root.is_normal() { root + (x / (root * root) - root) / 3.0 } else { root }
}

pub extern "C" fn powr(x: f64, y: f64) -> f64 {
    let is_indeterminate = ((x == 0.0 || x.is_infinite()) && y == 0.0) || (x == 1.0 && y.is_infinite());
    if x < 0.0 || x.is_nan() || y.is_nan() || is_indeterminate { f64::NAN } else { x.abs().powf(y) }
}

pub extern "C" fn rootn(x: f64, n: i32) -> f64 {
    let is_odd = n % 2 != 0;
    if n == 0 || (x < 0.0 && !is_odd) {
        return f64::NAN;
    }
    let exponent = 1.0 / f64::from(n);
    let mut root = x.abs().powf(exponent);
    if root.is_normal() {
        // What the rounding of 1/n lost is multiplied by the logarithm of x.
        let lost = (-exponent).mul_add(n.into(), 1.0) / f64::from(n);
        root += root * (lost * x.abs().ln());
    }
    if is_odd { root.copysign(x) } else { root }
}

/// Plain `lgamma` would write the application's `signgam`.
pub extern "C" fn lgamma(x: f64) -> f64 {
    libm::lgamma_r(x, &mut 0)
}

pub extern "C" fn gamma_sign(x: f64) -> i32 {
    let mut sign = 0;
    let is_pole = x <= 0.0 && x == x.floor();
    if !is_pole {
        libm::lgamma_r(x, &mut sign);
    }
    sign
}

pub extern "C" fn frexp_exponent(x: f64) -> i32 {
    let mut exponent = 0;
    libm::frexp(x, &mut exponent);
    exponent
}

/// With the `FP_ILOGB0` and `FP_ILOGBNAN` of clang's header.
pub extern "C" fn ilogb(x: f64) -> i32 {
    if x.is_nan() { i32::MAX } else { libm::logb(x) as i32 }
}

/// The quotient of `remquo`. OpenCL wants its low seven bits, and the C library gives three.
pub extern "C" fn low_quotient(x: f64, y: f64) -> i32 {
    let divisor = y.abs();
    let dividend = x.abs() % (128.0 * divisor);
    let quotient = (dividend / divisor - libm::remainder(dividend, divisor) / divisor).round() as i32 & 127;
    if x.is_sign_negative() == y.is_sign_negative() { quotient } else { -quotient }
}
