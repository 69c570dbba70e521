//! Runs clang's front end, on a unit of the user's or on the source of built-in functions.

use std::process::Command;

use clgdb_compiler::cache::{Cache, Key};
use clgdb_compiler::diagnostics::rejection;
use clgdb_compiler::inputs::Inputs;
use clgdb_compiler::macros;
use clgdb_compiler::message::Message;
use clgdb_compiler::options::{self, Options, WHOLE_HEADER, names_vendor_function};
use clgdb_compiler::request::{Dialect, Include, Target};
use clgdb_compiler::toolchain::{self, Toolchain};
use clgdb_kernel_abi::{Cause, Unsupported};
use clgdb_model::os_text;
use clgdb_model::program::{Device, Unit, source_bytes};
use clgdb_sys::{child, codegen};

use crate::builtins;

/// Gives IR with address spaces, in which endless loops are defined.
const COMMON: &str = "-x cl -S -emit-llvm -o - -Xclang -ffake-address-space-map -fno-finite-loops \
    -fno-stack-protector -fno-crash-diagnostics -fno-color-diagnostics -Wno-everything";

/// Gives the source as it is written. The zeros mark each declaration that leaves its variable unwritten.
const FOR_UNITS: &str = "-Xclang -disable-llvm-passes -gdwarf-4 -fno-discard-value-names -cl-kernel-arg-info \
    -fgnu89-inline -nostdlibinc -ferror-limit=1 -H -ftrivial-auto-var-init=zero";

const FOR_ENGINE: &str = "-O0 -fno-eliminate-unused-debug-types";

/// At `-O0`, clang would mark every function `noinline`, and without `-funroll-loops` every loop `nounroll`. With
/// the macros of SPIR, its header declares extensions that the device may lack.
const FOR_TWINS: &str = "-O1 -funroll-loops -Xclang -disable-lifetime-markers -fno-strict-aliasing \
    -U__SPIR__ -U__SPIR -U__SPIR32__ -U__SPIR32 -U__SPIR64__ -U__SPIR64";

/// A faulty kernel breaks this promise, and must then go on to its fault.
const NO_UNREACHABLE: &str = "-D__builtin_unreachable()=((void)0)";

const ALLOW_ZEROS: &str = "-enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang";

pub struct Clang {
    pub toolchain: Toolchain,
    pub cache: Cache,
}

impl Clang {
    fn command(&self, target: Target, address_bits: u32) -> Command {
        let mut command = toolchain::command(&self.toolchain.clang);
        // A time-out ends the compiler process's group, so clang must stay in it.
        child::in_own_group(&mut command);
        command.args(COMMON.split_whitespace()).arg("-target").args::<&[&str], _>(
            match (target, address_bits) {
                (Target::Host, _) => &[codegen::TRIPLE, "-fPIC"],
                (Target::Spir, 32) => &["spir"],
                (Target::Spir, _) => &["spir64"],
                (Target::Ptx, 32) => &["nvptx-nvidia-nvcl"],
                (Target::Ptx, _) => &["nvptx64-nvidia-nvcl"],
            },
        );
        command
    }

    fn host_command(&self) -> Command {
        self.command(Target::Host, usize::BITS)
    }

    /// The IR, and what clang wrote beside it.
    fn run(&self, command: &mut Command, source: &str) -> Result<(String, String), Unsupported> {
        let output = toolchain::run(command.arg("-"), &source_bytes(source))?;
        if output.status.is_some_and(|status| status.success()) {
            return Ok((String::from_utf8_lossy(&output.out).into_owned(), output.errors));
        }
        let version = self.toolchain.version;
        let error = output.errors.lines().find_map(|line| Some((line, rejection(line)?)));
        Err(match (output.status, error) {
            (Some(status), Some((line, error))) if status.code() == Some(1) => Unsupported::because(
                Cause::Rejected(error.into()),
                format!("clang {version} cannot compile it: {line}"),
            ),
            (Some(status), _) => {
                Unsupported::because(Cause::Crashed, format!("clang {version} crashed ({status})"))
            }
            (None, _) => Unsupported::because(Cause::Crashed, format!("clang {version} crashed")),
        })
    }

    /// Clang's own headers are then found only by a name in quotes, which is how it includes OpenCL's.
    fn hide_c_headers(&self, command: &mut Command) -> Result<(), Unsupported> {
        let (folder, _) = self.run(self.host_command().arg("-print-file-name=include"), "")?;
        command.args(["-nobuiltininc", "-iquote", folder.trim_end()]);
        Ok(())
    }

    pub fn compile_builtins(&self, source: &str) -> Result<String, Unsupported> {
        let key = Key::of((&self.toolchain, source));
        if let Some(kept) = self.cache.get::<()>(key) {
            return Ok(String::from_utf8_lossy(&kept.payload).into_owned());
        }
        let text = self.run(self.host_command().args(builtins::CLANG_OPTIONS), source)?.0;
        self.cache.put(key, &Message { head: (), payload: text.clone().into_bytes() });
        Ok(text)
    }

    /// Adds the files that the result depends on to `includes`. `index` is the unit's in its program.
    pub fn compile_unit(
        &self,
        unit: &Unit,
        index: usize,
        device: &Device,
        target: Target,
        includes: &mut Vec<Include>,
    ) -> Result<(String, Dialect), Unsupported> {
        let options = Options::parse(&unit.options)?;
        let inputs = Inputs::lay_out(unit, device, &options, &self.cache)?;
        let mut first_failure = None;
        let text =
            if target == Target::Host { options::text_for_host(unit, device) } else { unit.text.clone() };
        let (standards, readings) = (options.standards(device, &unit.macros), options.readings(&unit.macros));
        let dialects = || readings.iter().flat_map(|passed| standards.iter().map(move |at| (passed, *at)));
        let attempts = [false, true].map(|header| dialects().map(move |dialect| (header, dialect)));
        for (has_whole_header, (passed, standard)) in attempts.into_iter().flatten() {
            if has_whole_header
                && !first_failure.as_ref().and_then(Unsupported::rejection).is_some_and(names_vendor_function)
            {
                break;
            }
            let dialect = Dialect { arguments: passed.clone(), standard, has_whole_header };
            match self.run(&mut self.unit_command(unit, device, target, &inputs, &dialect)?, &text) {
                Ok((text, listing)) => {
                    includes.extend(inputs.includes(&listing, index)?);
                    return Ok((text, dialect));
                }
                Err(failure) => _ = first_failure.get_or_insert(failure),
            }
        }
        Err(with_users_place(first_failure.expect("there is always a standard to try"), unit))
    }

    /// The unit after the preprocessor, with its `#define` and `#undef` directives in place.
    pub fn preprocess(&self, unit: &Unit, device: &Device, dialect: &Dialect) -> Result<String, Unsupported> {
        let inputs = Inputs::lay_out(unit, device, &Options::parse(&unit.options)?, &self.cache)?;
        let mut command = self.unit_command(unit, device, Target::Host, &inputs, dialect)?;
        Ok(self.run(command.args(["-E", "-dD"]), &unit.text)?.0)
    }

    fn unit_command(
        &self,
        unit: &Unit,
        device: &Device,
        target: Target,
        inputs: &Inputs,
        dialect: &Dialect,
    ) -> Result<Command, Unsupported> {
        let mut command = self.command(target, device.address_bits);
        command.args(if target == Target::Host { FOR_ENGINE } else { FOR_TWINS }.split_whitespace());
        command.args(if dialect.has_whole_header { &WHOLE_HEADER[..] } else { &[] });
        command.args(FOR_UNITS.split_whitespace()).arg(NO_UNREACHABLE);
        inputs.add_to(command.args(options::for_device(device, dialect.standard)));
        if macros::lacks_c_headers(&unit.macros) {
            self.hide_c_headers(&mut command)?;
        }
        command.args(dialect.arguments.iter().map(|word| os_text::decode(word)));
        command.args((self.toolchain.version < 16).then_some(ALLOW_ZEROS));
        Ok(command)
    }
}

/// Replaces `<stdin>:3:7` in clang's message by the place in the user's file.
fn with_users_place(failure: Unsupported, unit: &Unit) -> Unsupported {
    let moved = || {
        let (before, rest) = failure.message.split_once("<stdin>:")?;
        let (line, rest) = rest.split_once(':')?;
        let (column, after) = rest.split_once(':')?;
        Some(format!("{before}{}:{after}", unit.map.locate(line.parse().ok()?, column.parse().ok())?))
    };
    Unsupported { message: moved().unwrap_or(failure.message), ..failure }
}
