//! Runs Khronos's translator, `llvm-spirv`, which makes LLVM's IR of SPIR-V.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use clgdb_kernel_abi::Unsupported;
use clgdb_model::spirv::Spirv;
use clgdb_model::text::{joined, reason};

use crate::process::{command, run};
use crate::toolchain::{self, Toolchain};

pub const NAME: &str = "llvm-spirv";

/// The translators to try, the likeliest first. An old one lacks extensions, and LLVM cannot read what a newer one writes.
pub fn candidates(toolchain: &Toolchain) -> Result<Vec<PathBuf>, Unsupported> {
    let folders = toolchain::program_folders();
    if let Some(chosen) = &toolchain.translator {
        let missing = || Unsupported::new(format!("the chosen {NAME}, {}, was not found", chosen.display()));
        return toolchain::find_chosen(chosen, &folders).map(|found| vec![found]).ok_or_else(missing);
    }
    let find = |name: &str| toolchain::find_program(name.as_ref(), &folders);
    let bundled = toolchain::find_program(NAME.as_ref(), &[toolchain::bundle(&toolchain.compiler)]);
    let versioned =
        toolchain::versions_of(NAME, &folders).into_iter().rev().filter(|it| *it <= toolchain.version);
    // DPC++ keeps its own off the path.
    let of_dpcpp = find("icpx").and_then(|icpx| {
        let folders = ["compiler", "../bin-llvm"].map(|folder| icpx.with_file_name(folder));
        toolchain::find_program(NAME.as_ref(), &folders)
    });
    let found: Vec<_> = (versioned.filter_map(|version| find(&format!("{NAME}-{version}"))))
        .chain([find(NAME), of_dpcpp, bundled].into_iter().flatten())
        .collect();
    match found.is_empty() {
        true => Err(Unsupported::new(format!(
            "SPIR-V needs {NAME} {} or older, and none is on PATH (Debian 12: {NAME}-15)",
            toolchain.version
        ))),
        false => Ok(found),
    }
}

/// What `read` makes of the first translator's output that it accepts.
fn ask<T>(
    toolchain: &Toolchain,
    module: &[u8],
    arguments: &[String],
    read: impl Fn(&[u8]) -> Result<T, String>,
) -> Result<T, Unsupported> {
    // It takes no standard input.
    let file = tempfile::NamedTempFile::new()
        .and_then(|mut file| file.write_all(module).map(|()| file))
        .map_err(|error| Unsupported::new(format!("cannot keep its SPIR-V in a file: {}", reason(&error))))?;
    let mut failures = Vec::new();
    for translator in candidates(toolchain)? {
        let output = run(command(&translator).args(arguments).arg(file.path()), &[])?;
        let outcome = match output.status {
            Some(status) if !status.success() => Err(complaint(&output.errors, status.code().is_none())),
            _ => read(&output.out),
        };
        match outcome {
            Ok(result) => return Ok(result),
            Err(failure) => failures.push(format!("{}: {failure}", file_name(&translator))),
        }
    }
    Err(Unsupported::new(format!("its SPIR-V cannot be read ({})", joined(failures, "; "))))
}

fn file_name(path: &Path) -> std::ffi::os_str::Display<'_> {
    path.file_name().unwrap_or_default().display()
}

fn complaint(errors: &str, has_crashed: bool) -> String {
    let said = errors.lines().next().filter(|line| !line.starts_with("PLEASE submit"));
    // Places in the translator's own source would pass for the user's in a build log.
    let said = said.and_then(|line| line.split(" [Src: ").next()?.rsplit(": Assertion ").next());
    match said.map(str::trim) {
        Some(line) if !has_crashed => format!("{line:.200}"),
        Some(line) => format!("crashed on it, so it is damaged or too new: {line:.200}"),
        None => "crashed on it, so it is damaged or too new".into(),
    }
}

/// What `read` makes of the module as bitcode, in which built-in functions are those of OpenCL C 2.0.
pub fn to_bitcode<T>(
    toolchain: &Toolchain,
    spirv: &Spirv,
    read: impl Fn(&[u8]) -> Result<T, String>,
) -> Result<T, Unsupported> {
    let constant = |(id, bytes): (&u32, &Vec<u8>)| {
        let bits = bytes.iter().rev().fold(0u64, |high, byte| high << 8 | u64::from(*byte));
        match bytes.len() {
            // Version 15 refuses integers of 64 bits. Only the size and the bits matter.
            8 => format!("{id}:f64:{}", exact_double(bits)),
            size => format!("{id}:i{}:{bits}", 8 * size),
        }
    };
    let mut arguments = ["-r", "--spirv-target-env=CL2.0", "-o", "-"].map(String::from).to_vec();
    if !spirv.constants.is_empty() {
        arguments.push(format!("--spec-const={}", joined(spirv.constants.iter().map(constant), " ")));
    }
    ask(toolchain, &spirv.bytes, &arguments, read)
}

/// As LLVM reads it, with a NaN's payload.
fn exact_double(bits: u64) -> String {
    const QUIET: u64 = 1 << 51;
    let (sign, fraction) = (if bits >> 63 == 1 { "-" } else { "" }, bits & (2 * QUIET - 1));
    match (bits >> 52 & 0x7ff) as i32 {
        0 => format!("{sign}0x0.{fraction:013x}p-1022"),
        0x7ff if fraction == 0 => format!("{sign}inf"),
        0x7ff if fraction & QUIET != 0 => format!("{sign}nan({:#x})", fraction - QUIET),
        0x7ff => format!("{sign}snan({fraction:#x})"),
        exponent => format!("{sign}0x1.{fraction:013x}p{}", exponent - 1023),
    }
}

/// The size of each specialisation constant, by its id.
pub fn constant_sizes(module: &[u8]) -> Result<BTreeMap<u32, usize>, Unsupported> {
    let constant = |line: &str| {
        let (id, rest) = line.strip_prefix("Spec const id = ")?.split_once(", size in bytes = ")?;
        Some((id.parse().ok()?, rest.split(',').next()?.parse().ok()?))
    };
    ask(&Toolchain::find()?, module, &["--spec-const-info".into()], |listing| {
        let listing = String::from_utf8_lossy(listing);
        match listing.starts_with("Number of") {
            true => Ok(listing.lines().filter_map(constant).collect()),
            false => Err(complaint(&listing, false)),
        }
    })
}
