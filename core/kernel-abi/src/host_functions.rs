//! The pure functions of the runtime that compiled built-ins call, for what OpenCL C cannot say well.

/// Gives the list of host functions to the macro `$user`. Each row has the runtime's module that defines the
/// functions, their result and their parameters in OpenCL C, and their names without `clgdb_host_`.
#[macro_export]
macro_rules! with_host_functions {
    ($user:ident) => {
        $user! {
            libm "float" "float": cosf exp2f expf log2f logf sinf;
            libm "float" "float, float": powf;
            libm "double" "double": acos acosh asin asinh atan atanh cos cosh erf erfc exp exp10 exp2 expm1 log log10
                log1p log2 logb sin sinh tan tanh tgamma;
            libm "double" "double, double": atan2 fmod hypot pow remainder;
            libm "double" "double, int": ldexp;
            math "double" "double": acospi asinpi atanpi cbrt cospi lgamma sinpi tanpi;
            math "double" "double, double": atan2pi powr;
            math "double" "double, int": rootn;
            math "int" "double": frexp_exponent gamma_sign ilogb;
            math "int" "double, double": low_quotient;
            pixel "Quad" "uint, uint, ulong, ulong": decode_pixel encode_pixel;
        }
    };
}

macro_rules! signatures {
    ($($module:ident $result:literal $parameters:literal: $($name:ident)*;)*) => {
        [$($((concat!("clgdb_host_", stringify!($name)), $result, $parameters)),*),*]
    };
}

/// The declaration in OpenCL C of the host function `symbol`, if there is such a function.
pub fn declaration(symbol: &str) -> Option<String> {
    const SIGNATURES: &[(&str, &str, &str)] = &with_host_functions!(signatures);
    let (_, result, parameters) = SIGNATURES.iter().find(|(name, ..)| *name == symbol)?;
    Some(format!("__attribute__((const)) {result} {symbol}({parameters});"))
}
