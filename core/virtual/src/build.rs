//! Compiles and links a program's units, and keeps them as a binary.

use std::collections::BTreeMap;
use std::sync::Arc;

use clgdb_capture::sources::read_includes;
use clgdb_compiler::options::{self, Options};
use clgdb_model::program::{Macro, ProgramSource, SourceMap, Unit};
use clgdb_model::quirks::Quirk;
use clgdb_model::text::joined;
use opencl_sys as cl;
use serde::{Deserialize, Serialize};

use crate::platform::{platform, tell};

/// A binary of another version is refused, and the application then builds its source again, as after a driver's update.
const MAGIC: &[u8] = b"clgdb binary 1\n";

const FOR_LINKS: &str = "-create-library -enable-link-options";
const FOR_BOTH: &str = "-cl-denorms-are-zero -cl-no-signed-zeros -cl-no-signed-zeroes -cl-unsafe-math-optimizations \
    -cl-finite-math-only -cl-fast-relaxed-math -cl-no-subgroup-ifp";
const FOR_COMPILES: &str = "-cl-single-precision-constant -cl-fp32-correctly-rounded-divide-sqrt -cl-opt-disable \
    -cl-strict-aliasing -cl-uniform-work-group-size -cl-mad-enable -cl-kernel-arg-info -w -g";

/// What a build has made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Binary {
    /// A `cl_program_binary_type`.
    pub binary_type: u32,
    pub units: Vec<Unit>,
    device: String,
}

/// The log of a build that has failed.
pub type Failure = String;

impl Binary {
    pub fn new(binary_type: u32, units: Vec<Unit>) -> Binary {
        Binary { binary_type, units, device: platform().device.name.clone() }
    }

    pub fn bytes(&self) -> Vec<u8> {
        [MAGIC, &serde_json::to_vec(self).expect("a binary is plain data")].concat()
    }

    pub fn parse(bytes: &[u8]) -> Option<Binary> {
        serde_json::from_slice(bytes.strip_prefix(MAGIC)?)
            .ok()
            .filter(|it: &Binary| it.device == platform().device.name)
    }

    /// Reads the units, and for an executable makes sure that they are a whole program.
    pub fn load(&self) -> Result<Arc<clgdb_runtime::Program>, Failure> {
        let source = ProgramSource { units: self.units.clone(), device: platform().device.clone() };
        let program = clgdb_runtime::Program::new(source);
        let complaints = || {
            let said =
                self.units.iter().filter_map(|unit| clgdb_compiler::diagnose(unit, &platform().device).ok());
            said.collect::<String>().replace("<stdin>:", "<source>:")
        };
        let linkage = match program.front_end() {
            Ok(front_end) => &front_end.linkage,
            Err(failure) if failure.rejection().is_some() => {
                return Err(Some(complaints())
                    .filter(|log| log.contains("error: "))
                    .unwrap_or(failure.message));
            }
            Err(failure) => {
                tell(&format!("the virtual device cannot build a program: {failure}"));
                return Err(format!("error: {failure}\n"));
            }
        };
        let is_strict = |unit: &Unit| {
            ["-Werror", "-w"].map(|flag| unit.options.split(' ').any(|it| it == flag)) == [true, false]
        };
        if let Some(log) =
            self.units.iter().any(is_strict).then(complaints).filter(|log| log.contains(" warning: "))
        {
            return Err(log.replace(" warning: ", " error: "));
        }
        let is_whole = self.binary_type == cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
        let undefined =
            linkage.undefined.iter().filter(|_| is_whole).map(|name| format!("{name} is not defined"));
        // An inline function may repeat, and the IR does not say which are.
        let has_inline =
            !linkage.repeated.is_empty() && String::from_utf8_lossy(&self.bytes()).contains("inline");
        let repeated =
            linkage.repeated.iter().filter(|name| !has_inline || linkage.kernels.contains_key(*name));
        let repeated = repeated.map(|name| format!("{name} is defined twice"));
        let log = joined(undefined.chain(repeated).map(|fault| format!("error: {fault}\n")), "");
        if log.is_empty() { Ok(program.into()) } else { Err(log) }
    }
}

/// One compilation, with its include files as they are now.
pub fn unit(text: String, options: &str, headers: BTreeMap<String, String>) -> Unit {
    let platform = platform();
    // NVIDIA's compiler takes some of 2.0 in what it calls 1.2, and so does the engine unless it is given a version.
    let is_plain = options.contains("-cl-std=") || Quirk::TakesPtx.affects(&platform.device);
    let options = if is_plain { options.into() } else { format!("{options} -cl-std=CL1.2") };
    let macros =
        platform.profile.macros.iter().map(|(name, value)| (name.clone(), Macro::Integer(value.to_string())));
    let unit = Unit {
        text,
        map: SourceMap::whole_file("<source>"),
        options,
        headers,
        working_directory: std::env::current_dir().unwrap_or_default(),
        macros: macros.collect(),
        ..Unit::default()
    };
    Unit { included: read_includes(&unit, &options::include_folders(&unit)), ..unit }
}

/// Whether the device takes these options, for a compilation or else for a link.
pub fn check_options(text: &str, is_link: bool) -> Result<(), Failure> {
    let device = &platform().device;
    let options = Options::parse(text).map_err(|failure| format!("error: {failure}\n"))?;
    let is_known = |word: &str| {
        let lists = [FOR_BOTH, if is_link { FOR_LINKS } else { FOR_COMPILES }];
        let is_vendors = |(prefix, extension): (&str, &str)| {
            word.starts_with(prefix) && device.extensions.iter().any(|name| name.starts_with(extension))
        };
        // Drivers pass clang's options for optimisation on.
        lists.iter().flat_map(|list| list.split_whitespace()).any(|known| known == word)
            || (!is_link && (word.starts_with("-O") || word.starts_with("-f")))
            || (!is_link
                && word.starts_with("-cl-std=")
                && options.standard.is_some_and(|it| it <= device.c_version))
            || [("-cl-nv-", "cl_nv_"), ("-cl-intel-", "cl_intel_")].into_iter().any(is_vendors)
    };
    match options.for_driver.iter().find(|word| !is_known(word)) {
        Some(word) => Err(format!("error: {} does not take the option {word}\n", device.name)),
        None => Ok(()),
    }
}
