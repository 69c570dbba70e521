//! The conversions of `half` that LLVM's code generator calls where the processor has no instruction.

use half::f16;

/// LLVM 14 takes a `half` result from an integer register, and later ones from a vector register.
/// This struct is returned in the first of each.
#[repr(C)]
struct InBothRegisters(u64, f64);

impl From<f16> for InBothRegisters {
    fn from(value: f16) -> InBothRegisters {
        let bits = value.to_bits().into();
        InBothRegisters(bits, f64::from_bits(bits))
    }
}

extern "C" fn from_integer_register(bits: u16) -> f32 {
    f16::from_bits(bits).to_f32()
}

extern "C" fn from_vector_register(register: f32) -> f32 {
    from_integer_register(register.to_bits() as u16)
}

extern "C" fn from_float(value: f32) -> InBothRegisters {
    f16::from_f32(value).into()
}

/// `f16::from_f64` rounds twice. A float that is rounded to odd keeps what decides the second rounding.
extern "C" fn from_double(value: f64) -> InBothRegisters {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_normal() {
        return from_float(nearest);
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    from_float(f32::from_bits(toward_zero | 1))
}

pub fn conversions() -> [(&'static str, *const ()); 5] {
    [
        ("__gnu_h2f_ieee", from_integer_register as *const ()),
        ("__extendhfsf2", from_vector_register as *const ()),
        ("__gnu_f2h_ieee", from_float as *const ()),
        ("__truncsfhf2", from_float as *const ()),
        ("__truncdfhf2", from_double as *const ()),
    ]
}
