//! Gets a program compiled, from the cache or by the compiler process.
//!
//! Drivers load their own LLVM, and a compiler can crash, so none of it runs in the application.

use clgdb_kernel_abi::counts::{Conduct, Counters};
use clgdb_kernel_abi::device::Twin;
use clgdb_kernel_abi::manifest::{Manifest, Variant};
use clgdb_kernel_abi::symbols::EXPRESSION_PREFIX;
use clgdb_kernel_abi::{Cause, Unsupported};
use clgdb_model::program::{Device, ProgramInterface, ProgramSource, Unit, source_text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cache::{Cache, Key};
use crate::config::Config;
use crate::message::{self, Message};
use crate::missing_files;
use crate::preprocessed::Preprocessed;
use crate::process::{command, run};
use crate::request::{
    DebugAdditions, Dialect, Include, Job, Linkage, Parsed, Request, Target, Translation, split_units,
};
use crate::toolchain::Toolchain;

/// A program after clang's front end. Later changes to its include files do not reach it.
pub struct FrontEnd {
    toolchain: Toolchain,
    pub interface: std::sync::Arc<ProgramInterface>,
    pub sees_groups: bool,
    /// As in [`Parsed`].
    pub blind_spots: std::collections::BTreeMap<String, clgdb_model::finding::Checks>,
    pub linkage: Linkage,
    units: Vec<u8>,
    dialects: Vec<Dialect>,
    includes: Key,
    has_lock_step: bool,
}

pub struct Compiled {
    pub manifest: Manifest,
    /// An ELF object file.
    pub object: Vec<u8>,
}

pub fn kernels_of(source: &ProgramSource) -> Option<Vec<clgdb_model::program::KernelSignature>> {
    Some(FrontEnd::of(source).ok()?.interface.kernels.clone())
}

impl FrontEnd {
    pub fn of(source: &ProgramSource) -> Result<FrontEnd, Unsupported> {
        FrontEnd::for_target(source, Target::Host)
    }

    pub(crate) fn for_target(source: &ProgramSource, target: Target) -> Result<FrontEnd, Unsupported> {
        let toolchain = Toolchain::find()?;
        let is_current = |parsed: &Parsed| {
            parsed.includes.iter().all(|file| *file == Include::as_it_is(file.path.clone(), file.unit))
        };
        let Message { head, payload } =
            perform(&toolchain, Job::Parse(source.clone().into(), target), &[], is_current)?;
        if let Some(file) = head.includes.iter().find(|file| file.is_newer_than_its_unit(source)) {
            let file = file.path.display();
            return Err(Unsupported::new(format!(
                "{file} has changed since the driver compiled the program"
            )));
        }
        Ok(FrontEnd {
            toolchain,
            interface: head.interface.into(),
            sees_groups: head.sees_groups,
            blind_spots: head.blind_spots,
            linkage: head.linkage,
            has_lock_step: source.device.has_extension(Device::LOCK_STEP),
            units: payload,
            dialects: head.dialects,
            includes: Key::of(&head.includes),
        })
    }

    pub fn compile(&self, variant: Variant) -> Result<Compiled, Unsupported> {
        self.generate(variant, Vec::new())
    }

    /// Like [`compile`](Self::compile), with the macros of `preprocessed` in the debug information, and with a
    /// file behind every line. `source` is the program's.
    pub fn compile_for_debugger(
        &self,
        variant: Variant,
        source: &ProgramSource,
        preprocessed: &[Preprocessed],
    ) -> Result<Compiled, Unsupported> {
        let for_lldb = matches!(variant, Variant::Steppable { as_c: true, .. });
        let lacks_doubles = |unit: &Unit| {
            unit.options.contains("-cl-single-precision-constant")
                || !source.device.extensions.iter().any(|it| it == "cl_khr_fp64")
        };
        let additions = source.units.iter().enumerate().map(|(index, unit)| DebugAdditions {
            macros: preprocessed
                .get(index)
                .map_or_else(Vec::new, |it| it.debug_macros(for_lldb, lacks_doubles(unit))),
            missing_files: missing_files::write_copies(unit),
        });
        self.generate(variant, additions.collect())
    }

    fn generate(&self, variant: Variant, additions: Vec<DebugAdditions>) -> Result<Compiled, Unsupported> {
        let kernels = self.interface.kernels.iter().map(|kernel| kernel.name.clone()).collect();
        let mut conduct = match &variant {
            Variant::Unseen { kernel, .. } if !kernel.starts_with(EXPRESSION_PREFIX) => {
                Config::read(|it| it.conduct)
            }
            _ => Conduct::PLAIN,
        };
        // An expression runs in the place of one work-item.
        let is_expression = self.interface.kernels.iter().any(|it| it.name.starts_with(EXPRESSION_PREFIX));
        conduct.keeps_lock_step |= self.has_lock_step && !is_expression;
        let Message { head, payload } = perform(
            &self.toolchain,
            Job::Generate { variant, kernels, additions, conduct },
            &self.units,
            |_| true,
        )?;
        Ok(Compiled { manifest: head, object: payload })
    }

    /// The places that `--coverage` counts, in all of its functions.
    pub fn counters(&self) -> Result<Counters, Unsupported> {
        Ok(perform(&self.toolchain, Job::ListCounters, &self.units, |_| true)?.head)
    }

    /// Each unit of `source`, which is the program's, after the preprocessor.
    pub fn preprocess(&self, source: &ProgramSource) -> Result<Vec<Preprocessed>, Unsupported> {
        let job = Job::Preprocess(source.clone().into(), self.dialects.clone(), self.includes);
        let outputs = perform::<()>(&self.toolchain, job, &[], |_| true)?.payload;
        let units = split_units(&outputs).into_iter().zip(&self.dialects).zip(&source.units);
        let parsed = units.map(|((output, dialect), unit)| {
            let mut parsed = Preprocessed::parse(&source_text(output), dialect.standard);
            parsed.forget_popped_macros(unit);
            parsed
        });
        Ok(parsed.collect())
    }

    pub(crate) fn translate(&self, translation: Translation) -> Result<Twin, Unsupported> {
        Ok(perform(&self.toolchain, Job::Translate(translation.into()), &self.units, |_| true)?.head)
    }

    /// The clang that compiled it.
    pub fn clang(&self) -> &std::path::Path {
        &self.toolchain.clang
    }
}

fn perform<T: Serialize + for<'a> Deserialize<'a>>(
    toolchain: &Toolchain,
    job: Job,
    payload: &[u8],
    is_current: impl Fn(&T) -> bool,
) -> Result<Message<T>, Unsupported> {
    let (cache, key) = (Cache::configured(), Key::of((toolchain, &job, payload)));
    if let Some(kept) = cache.get(key).filter(|kept| is_current(&kept.head)) {
        return Ok(kept);
    }
    let request = Request { toolchain: toolchain.clone(), cache: cache.clone(), job };
    let reply = ask(&request, payload)?;
    cache.put(key, &reply);
    Ok(reply)
}

fn ask<T: DeserializeOwned>(request: &Request, payload: &[u8]) -> Result<Message<T>, Unsupported> {
    let input = message::encode(request, payload)
        .map_err(|error| Unsupported::new(format!("cannot describe the program to the compiler: {error}")))?;
    let output = run(&mut command(&request.toolchain.compiler), &input)?;
    let Some(Message { head, payload }) = message::decode::<Result<T, Unsupported>>(&output.out) else {
        let status = output.status.map(|status| format!(" ({status})")).unwrap_or_default();
        let words: Vec<_> = output.errors.split_whitespace().take(40).collect();
        let message = format!("the engine's compiler crashed{status} {}", words.join(" "));
        return Err(Unsupported::because(Cause::Crashed, message.trim_end()));
    };
    Ok(Message { head: head?, payload })
}
