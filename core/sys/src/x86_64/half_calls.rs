//! The conversions of `half` that LLVM's code generator calls where the processor has no instruction.

use half::f16;

/// A `half` travels in the low bits of a vector register, where a `float` would.
type InRegister = f32;

extern "C" fn to_float(register: InRegister) -> f32 {
    f16::from_bits(register.to_bits() as u16).to_f32()
}

extern "C" fn from_float(value: f32) -> InRegister {
    f32::from_bits(f16::from_f32(value).to_bits().into())
}

/// `f16::from_f64` rounds twice. A float that is rounded to odd keeps what decides the second rounding.
extern "C" fn from_double(value: f64) -> InRegister {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_normal() {
        return from_float(nearest);
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    from_float(f32::from_bits(toward_zero | 1))
}

pub fn conversions() -> [(&'static str, *const ()); 3] {
    [
        ("__extendhfsf2", to_float as *const ()),
        ("__truncsfhf2", from_float as *const ()),
        ("__truncdfhf2", from_double as *const ()),
    ]
}
