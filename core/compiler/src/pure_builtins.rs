//! The names of the built-in functions that a debugger's own expressions may call.

/// With this before a vector type's name, a call stands for a literal of that type.
pub const VECTOR_PREFIX: &str = "__vector_";

const SCALARS: &str = "char uchar short ushort int uint long ulong half float double";
const WIDTHS: [&str; 6] = ["", "2", "3", "4", "8", "16"];
const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

/// Each also exists after `native_` and `half_`.
const FAST: &str = "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan";
const PLAIN: &str = "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos \
    cosh cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb ldexp lgamma log log2 \
    log10 log1p logb mad maxmag minmag nan nextafter pow pown powr remainder rint rootn round rsqrt sin sinh sinpi \
    sqrt tan tanh tanpi tgamma trunc \
    abs abs_diff add_sat hadd rhadd clamp clz ctz mad_hi mad_sat max min mul_hi rotate sub_sat upsample popcount \
    mad24 mul24 degrees mix radians step smoothstep sign \
    cross dot distance length normalize fast_distance fast_length fast_normalize \
    isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isfinite isinf isnan isnormal \
    isordered isunordered signbit any all bitselect select shuffle shuffle2";
/// These take a pointer. They are listed so that the user hears what to do, and no C function of that name is called.
const WITH_POINTERS: &str =
    "fract frexp lgamma_r modf remquo sincos vload2 vload3 vload4 vload8 vload16 vload_half";

pub fn is_vector_type(name: &str) -> bool {
    let scalar = name.trim_end_matches(|digit: char| digit.is_ascii_digit());
    WIDTHS[1..].contains(&&name[scalar.len()..]) && SCALARS.split(' ').any(|known| known == scalar)
}

pub fn names() -> Vec<String> {
    let mut names: Vec<String> = PLAIN.split(' ').chain(WITH_POINTERS.split(' ')).map(String::from).collect();
    names.extend(FAST.split(' ').flat_map(|name| [format!("native_{name}"), format!("half_{name}")]));
    for ty in SCALARS.split(' ').flat_map(|scalar| WIDTHS.map(|width| format!("{scalar}{width}"))) {
        names.push(format!("as_{ty}"));
        names.extend(is_vector_type(&ty).then(|| format!("{VECTOR_PREFIX}{ty}")));
        names.extend(
            ["", "_sat"].iter().flat_map(|sat| ROUNDINGS.map(|mode| format!("convert_{ty}{sat}{mode}"))),
        );
    }
    names
}
