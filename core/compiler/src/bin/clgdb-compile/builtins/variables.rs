//! The `$` variables of a template, and their values for one type or signature.

use std::collections::BTreeMap;

use super::types::{Number, Scalar, Type};

#[derive(Default)]
pub struct Variables(BTreeMap<&'static str, String>);

impl Variables {
    pub fn set(&mut self, name: &'static str, value: impl ToString) {
        self.0.insert(name, value.to_string());
    }

    /// Sets what follows from the type `$T`.
    pub fn bind(&mut self, number: Number) {
        let Number { scalar, lanes } = number;
        self.set("T", number);
        self.set("S", scalar);
        self.set("LANES", lanes);
        self.set("BITS", scalar.bits());
        // As it lies in memory, where three lanes take the room of four.
        self.set("P", number.with_lanes(lanes.next_power_of_two()));
        for (name, unsigned) in [("I", false), ("U", true)] {
            if let Some(scalar) = Scalar::integer(scalar.bits(), unsigned) {
                self.set(name, Number { scalar, lanes });
            }
        }
        if scalar.is_real() { self.bind_real(scalar) } else { self.bind_integer(scalar) }
    }

    fn bind_real(&mut self, scalar: Scalar) {
        // The type to compute in, and the suffix of C's functions for it.
        let (computed, suffix) = if scalar == Scalar::Double { (scalar, "") } else { (Scalar::Float, "f") };
        self.set("F", computed);
        self.set("f", suffix);
        self.set("MIN", "(-__builtin_inff())");
        self.set("MAX", "__builtin_inff()");
    }

    fn bind_integer(&mut self, scalar: Scalar) {
        self.set("MIN", literal(*scalar.range().start()));
        self.set("MAX", literal(*scalar.range().end()));
        self.set("F", scalar);
        // Twice as wide.
        match Scalar::integer(scalar.bits() * 2, scalar.is_unsigned()) {
            Some(wide) => self.set("W", wide),
            None => self.set("W", if scalar.is_unsigned() { "__uint128_t" } else { "__int128_t" }),
        }
    }

    /// Sets `$N`, the most lanes of any parameter; `$M`, those of the last; `$space`, that of the first
    /// pointer; and `$dimensions`, `$axes` (the lanes that hold them) and `$isArray` of an image.
    pub fn describe(&mut self, parameters: &[Type]) {
        let lanes = parameters.iter().filter_map(Type::number).map(|number| number.lanes);
        self.set("N", lanes.clone().max().unwrap_or(1));
        self.set("M", lanes.clone().next_back().unwrap_or(1));
        for parameter in parameters.iter().rev() {
            match parameter {
                Type::Pointer(space, _) => self.set("space", space),
                Type::Image(image) => {
                    self.set("dimensions", image.dimensions);
                    self.set("axes", image.dimensions.next_power_of_two());
                    self.set("isArray", image.is_array);
                }
                _ => {}
            }
        }
    }

    /// `text` with the variables' values. A variable's name is made of letters alone.
    pub fn expand(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_string();
        for piece in pieces {
            let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
            let name = &piece[..piece.len() - rest.len()];
            // An unknown variable stays, for clang to complain of.
            expanded += self.0.get(name).unwrap_or(&format!("${name}"));
            expanded += rest;
        }
        expanded
    }
}

/// An integer as a `long`, or as a `ulong` if it needs that.
pub fn literal(value: i128) -> String {
    match value {
        ..0 => format!("({}L - 1)", value + 1),
        _ if i64::try_from(value).is_ok() => format!("{value}L"),
        _ => format!("{value}UL"),
    }
}
