//! The functions of this process that the built-ins call. All are pure, and take and return values alone.

mod half;
mod libm;
mod math;
mod pixel;

pub(super) use pixel::color_word;

/// The start of their names in OpenCL C, which keeps them apart from a kernel's own functions.
const PREFIX: &str = "clgdb_host_";

/// A function that takes a pointer and does nothing, which the optimiser cannot know.
pub const TOUCH: &str = "clgdb_host_touch";

extern "C" fn touch(_: *mut u8) {}

struct HostFunction {
    symbol: &'static str,
    result: &'static str,
    parameters: &'static str,
    address: *const (),
}

// SAFETY: the address is that of a function.
unsafe impl Sync for HostFunction {}

/// Lists functions by module and by their type in OpenCL C.
macro_rules! table {
    ($($module:ident $result:literal $parameters:literal: $($name:ident)*;)*) => {
        [$($(HostFunction {
            symbol: concat!("clgdb_host_", stringify!($name)),
            result: $result,
            parameters: $parameters,
            address: $module::$name as *const (),
        }),*),*]
    };
}

static FUNCTIONS: &[HostFunction] = &table! {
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
};

/// The symbols that compiled built-ins may leave undefined, with their addresses. Those that convert
/// `half` are among them: the code generator calls these where the processor has no instruction.
pub fn host_functions() -> Vec<(&'static str, *const ())> {
    FUNCTIONS
        .iter()
        .map(|function| (function.symbol, function.address))
        .chain(half::conversions())
        .chain([(TOUCH, touch as *const ())])
        .collect()
}

/// The declaration of a host function in OpenCL C.
pub(super) fn declaration(symbol: &str) -> Option<String> {
    symbol.strip_prefix(PREFIX)?;
    let HostFunction { result, parameters, .. } =
        FUNCTIONS.iter().find(|function| function.symbol == symbol)?;
    Some(format!("__attribute__((const)) {result} {symbol}({parameters});"))
}
