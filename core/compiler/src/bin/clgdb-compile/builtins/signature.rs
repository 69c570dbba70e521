//! Reads a function's name and parameter types from its Itanium-mangled symbol.
//!
//! General demanglers give text, and do not know OpenCL's address spaces.

use super::types::{Image, Number, Scalar, Space, Type};

#[derive(Debug, PartialEq, Eq)]
pub struct Signature<'a> {
    pub name: &'a str,
    pub parameters: Vec<Type>,
}

impl Signature<'_> {
    pub fn parse(symbol: &str) -> Option<Signature<'_>> {
        let (name, rest) = clgdb_kernel_abi::symbols::split_mangled(symbol)?;
        let mut reader = Reader { rest, seen: Vec::new() };
        let mut parameters = Vec::new();
        while !reader.rest.is_empty() {
            parameters.push(reader.qualified()?.1);
        }
        parameters.retain(|parameter| *parameter != Type::Named("void"));
        Some(Signature { name, parameters })
    }
}

const SCALARS: [(&str, Scalar); 13] = [
    ("c", Scalar::Char),
    ("a", Scalar::Char),
    ("h", Scalar::Uchar),
    ("s", Scalar::Short),
    ("t", Scalar::Ushort),
    ("i", Scalar::Int),
    ("j", Scalar::Uint),
    ("l", Scalar::Long),
    ("m", Scalar::Ulong),
    ("Dh", Scalar::Half),
    ("DF16_", Scalar::Half),
    ("f", Scalar::Float),
    ("d", Scalar::Double),
];

/// The numbers are those of clang's fake address space map.
const SPACES: [(&str, &str, Space); 5] = [
    ("CLprivate", "AS0", Space::Private),
    ("CLglobal", "AS1", Space::Global),
    ("CLconstant", "AS2", Space::Constant),
    ("CLlocal", "AS3", Space::Local),
    ("CLgeneric", "AS4", Space::Generic),
];

type Qualified = (Space, Type);

struct Reader<'a> {
    rest: &'a str,
    /// The types that a later `S_`, `S0_` and so on stand for.
    seen: Vec<Qualified>,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until_underscore(&mut self) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_once('_')?;
        self.rest = rest;
        Some(taken)
    }

    fn name(&mut self) -> Option<&'a str> {
        let (length, rest) = self.rest.split_at(self.rest.find(|letter: char| !letter.is_ascii_digit())?);
        let (name, rest) = rest.split_at_checked(length.parse().ok()?)?;
        self.rest = rest;
        Some(name)
    }

    fn remember(&mut self, space: Space, found: Type) -> Option<Qualified> {
        self.seen.push((space, found));
        self.seen.last().cloned()
    }

    fn qualified(&mut self) -> Option<Qualified> {
        let before = self.rest.len();
        let space = SPACES.into_iter().find_map(|(name, numbered, space)| {
            [name, numbered].iter().any(|name| self.eat(&format!("U{}{name}", name.len()))).then_some(space)
        });
        for qualifier in ["r", "V", "K"] {
            self.eat(qualifier);
        }
        if self.rest.len() == before {
            return self.unqualified();
        }
        let (_, found) = self.unqualified()?;
        self.remember(space.unwrap_or(Space::Private), found)
    }

    fn unqualified(&mut self) -> Option<Qualified> {
        if let Some((_, scalar)) = SCALARS.into_iter().find(|(code, _)| self.eat(code)) {
            return Some((Space::Private, Type::Number(Number { scalar, lanes: 1 })));
        }
        if self.eat("v") {
            return Some((Space::Private, Type::Named("void")));
        }
        if self.eat("S") {
            let index = match self.until_underscore()? {
                "" => 0,
                digits => usize::from_str_radix(digits, 36).ok()?.checked_add(1)?,
            };
            return self.seen.get(index).cloned();
        }
        let found = if self.eat("P") {
            let (space, target) = self.qualified()?;
            Type::Pointer(space, Box::new(target))
        } else if self.eat("U7_Atomic") {
            self.unqualified()?.1
        } else if self.eat("Dv") {
            let lanes = self.until_underscore()?.parse().ok().filter(|n| [2, 3, 4, 8, 16].contains(n))?;
            Type::Number(self.unqualified()?.1.number()?.with_lanes(lanes))
        } else {
            named_type(self.name()?)?
        };
        self.remember(Space::Private, found)
    }
}

fn named_type(name: &str) -> Option<Type> {
    match name {
        "ocl_sampler" => Some(Type::Named("sampler_t")),
        "ocl_event" => Some(Type::Named("event_t")),
        "memory_order" => Some(Type::Named("memory_order")),
        "memory_scope" => Some(Type::Named("memory_scope")),
        _ => image_type(name).map(Type::Image),
    }
}

/// From a name such as `ocl_image2d_array_ro`.
fn image_type(name: &str) -> Option<Image> {
    let (shape, access) = name.strip_prefix("ocl_image")?.rsplit_once('_')?;
    let access = match access {
        "ro" => "read_only",
        "wo" => "write_only",
        "rw" => "read_write",
        _ => return None,
    };
    let image = Image {
        spelling: format!("{access} image{shape}_t"),
        dimensions: shape.get(..1)?.parse().ok()?,
        is_array: shape.contains("array"),
        is_depth: shape.contains("depth"),
    };
    (!shape.contains("msaa")).then_some(image)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parameters(symbol: &str) -> String {
        clgdb_model::text::joined(Signature::parse(symbol).unwrap().parameters, ", ")
    }

    #[test]
    fn substitutions_stand_for_earlier_types() {
        assert_eq!(parameters("_Z5fractDv4_fPU8CLglobalS_"), "float4, global float4 *");
        assert_eq!(parameters("_Z8shuffle2Dv2_cS_Dv4_h"), "char2, char2, uchar4");
        assert_eq!(parameters("_Z1fDv2_iDv2_jS0_S_"), "int2, uint2, uint2, int2");
    }

    #[test]
    fn pointers_keep_their_space_alone() {
        let symbol = "_Z1fPU9CLgenericVU7_AtomiciPU3AS3Ki12memory_orderS4_";
        assert_eq!(parameters(symbol), "generic int *, local int *, memory_order, memory_order");
    }

    #[test]
    fn other_symbols_have_no_signature() {
        for symbol in ["printf", "_Z", "_Z9f", "_Z1fS_", "_Z1fDv5_i", "_Z1f3foo", "_Z1é"] {
            assert_eq!(Signature::parse(symbol), None, "{symbol}");
        }
    }
}
