//! Programs that come as SPIR-V, and the names that users see for their C++ symbols.

use std::collections::BTreeMap;

use cpp_demangle::{DemangleOptions, Symbol};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh32::xxh32;

/// The first word of a module.
pub const MAGIC: u32 = 0x0723_0203;

/// SYCL's own kernels have names of thousands of letters.
const LONGEST_NAME: usize = 100;

/// What `clCreateProgramWithIL` was given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Spirv {
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
    /// The values of specialisation constants, by their ids.
    pub constants: BTreeMap<u32, Vec<u8>>,
}

impl Spirv {
    /// Whether a name or a path in the module may contain `text`.
    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(&self.bytes, text.as_bytes()).is_some()
    }
}

fn demangled(symbol: &str, options: DemangleOptions) -> Option<String> {
    // The demangler does not expect `this` to have an address space.
    let plain = ["_ZNU3AS4", "_ZNU9CLgeneric"]
        .iter()
        .fold(symbol.to_owned(), |it, start| it.replacen(start, "_ZN", 1));
    let symbol = Symbol::new(symbol.starts_with("_Z").then_some(plain)?).ok()?;
    let name = symbol.demangle_with_options(&options.no_return_type()).ok()?;
    // A SYCL kernel is named after a type.
    Some(name.trim_start_matches("typeinfo name for ").replace("sycl::_V1::", "sycl::"))
}

/// Different symbols get different names. Captures store these, so they must never change.
pub fn kernel_name(symbol: &str) -> String {
    match demangled(symbol, DemangleOptions::new()) {
        Some(name) if name.len() > LONGEST_NAME => {
            format!("{name:.LONGEST_NAME$}...{:08x}", xxh32(symbol.as_bytes(), 0))
        }
        Some(name) => name,
        None => symbol.into(),
    }
}

/// `ns::twice` for `_ZN2ns5twiceEf`.
pub fn function_name(symbol: &str) -> String {
    demangled(symbol, DemangleOptions::new().no_params()).unwrap_or_else(|| symbol.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_get_the_names_in_the_source() {
        assert_eq!(kernel_name("scale"), "scale");
        assert_eq!(kernel_name("_Zero"), "_Zero");
        assert_eq!(kernel_name("_ZTSZ4mainE5scale"), "main::scale");
        assert_eq!(kernel_name("_Z3addPfi"), "add(float*, int)");
        assert_eq!(kernel_name("_ZTSZ4mainEUlN4sycl3_V12idILi1EEEE0_"), "main::{lambda(sycl::id<1>)#2}");
        assert_eq!(function_name("_ZN2ns5twiceEf"), "ns::twice");
    }

    #[test]
    fn long_names_are_cut_and_stay_apart() {
        let [one, other] = ["a", "b"].map(|end| kernel_name(&format!("_ZTS201{}{end}", "k".repeat(200))));
        assert_eq!((one.len(), &one[..103]), (111, &other[..103]));
        assert_ne!(one, other);
    }
}
