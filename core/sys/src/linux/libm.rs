//! The C library's math functions, for those whose results are what OpenCL requires.

macro_rules! declare {
    ($($parameters:tt -> $result:ty: $($name:ident)*;)*) => {
        #[link(name = "m")]
        unsafe extern "C" {
            $($(pub safe fn $name $parameters -> $result;)*)*
        }
    };
}

declare! {
    (x: f32) -> f32: cosf exp2f expf log2f logf sinf;
    (x: f32, y: f32) -> f32: powf;
    (x: f64) -> f64: acos acosh asin asinh atan atanh cos cosh erf erfc exp exp10 exp2 expm1 log log10 log1p
        log2 logb sin sinh tan tanh tgamma;
    (x: f64, y: f64) -> f64: atan2 fmod hypot pow remainder;
    (x: f64, exponent: i32) -> f64: ldexp;
    (x: f64, result: &mut i32) -> f64: frexp lgamma_r;
}
