//! The compiler process: reads one request from standard input, and writes one reply.

mod accesses;
mod builtins;
mod clang;
mod debug_info;
mod device;
mod flow;
mod link;
mod linkage;
mod llvm;
mod marks;
mod prepare;
mod probes;
mod rewrite;
mod spirv;
mod statics;

use std::io::{IsTerminal, Read, Write};
use std::process::ExitCode;

use clgdb_compiler::message::{self, Message};
use clgdb_compiler::request::{Dialect, Job, Parsed, Request, Target, join_units, split_units};
use clgdb_kernel_abi::Unsupported;
use clgdb_model::program::{ProgramSource, Unit};
use serde::Serialize;

use clang::Clang;

fn main() -> ExitCode {
    clgdb_sys::child::keep_exit_statuses();
    let mut input = Vec::new();
    let was_read = !std::io::stdin().is_terminal() && std::io::stdin().read_to_end(&mut input).is_ok();
    let Some(Message { head: Request { toolchain, cache, job }, payload }) =
        message::decode(&input).filter(|_| was_read)
    else {
        eprintln!("clgdb-compile is a part of clgdb's engine, and takes requests from that alone");
        return ExitCode::from(2);
    };
    let clang = Clang { toolchain, cache };
    match job {
        Job::Parse(source, target) => reply(parse(&clang, &source, target)),
        Job::Translate(translation) => reply(
            llvm::load(&clang.toolchain)
                .and_then(|()| device::translate(&split_units(&payload), &translation)),
        ),
        Job::Preprocess(source, dialects, _) => reply(preprocess(&clang, &source, &dialects)),
        Job::ListCounters => reply(llvm::load(&clang.toolchain).and_then(|()| {
            let module = link::units(split_units(&payload).into_iter().map(llvm::Module::parse))?;
            Ok(Message { head: rewrite::counters::insert(module, false), payload: Vec::new() })
        })),
        Job::Generate { variant, kernels, additions, conduct } => {
            reply(llvm::load(&clang.toolchain).and_then(|()| {
                rewrite::generate(&clang, &split_units(&payload), &kernels, &variant, &additions, conduct)
            }))
        }
    }
}

fn parse(clang: &Clang, source: &ProgramSource, target: Target) -> Result<Message<Parsed>, Unsupported> {
    let mut includes = Vec::new();
    // Loading LLVM takes about as long as clang takes for a small unit, so the two overlap.
    let (texts, loaded) = std::thread::scope(|scope| {
        let loading = scope.spawn(|| llvm::load(&clang.toolchain));
        let compile = |(index, unit): (_, &Unit)| match unit.spirv {
            // The dialect is that of the user's expressions.
            Some(_) => {
                Ok((String::new(), Dialect { arguments: Vec::new(), standard: 200, has_whole_header: false }))
            }
            None => clang.compile_unit(unit, index, &source.device, target, &mut includes),
        };
        let texts: Result<Vec<_>, _> = source.units.iter().enumerate().map(compile).collect();
        (texts, loading.join().expect("loading does not panic"))
    });
    let ((texts, dialects), ()): ((Vec<_>, _), _) = (texts?.into_iter().unzip(), loaded?);
    let (interface, blind_spots, linkage) = Default::default();
    let mut head = Parsed { interface, includes, dialects, sees_groups: false, blind_spots, linkage };
    let mut modules = Vec::new();
    let (mut units, may_alias) = (Vec::new(), source.mentions("may_alias"));
    for (text, unit) in texts.into_iter().zip(&source.units) {
        let text = &unit.spirv.as_ref().map_or(Ok(text), |spirv| spirv::import(clang, spirv))?;
        let module = prepare::unit(text, unit, &mut head.interface)?;
        if target == Target::Host {
            prepare::promises::mark_signed(module, text)?;
            prepare::promises::remove(module, text);
            prepare::promises::replace_poison(module, unit.spirv.is_some());
        }
        let may_pun =
            |function: &llvm::Value| may_alias || (unit.spirv.is_some() && spirv::may_pun(*function));
        module.definitions().into_iter().filter(may_pun).for_each(rewrite::flaws::allow_punning);
        head.sees_groups |= prepare::sees_groups(module);
        if unit.spirv.is_some() {
            head.blind_spots.extend(spirv::blind_spots(module, text));
        }
        units.push(module.bitcode());
        modules.push(module);
    }
    head.linkage = linkage::of(&modules, &head.interface);
    Ok(Message { head, payload: join_units(&units) })
}

fn preprocess(
    clang: &Clang,
    source: &ProgramSource,
    dialects: &[Dialect],
) -> Result<Message<()>, Unsupported> {
    let units = source.units.iter().zip(dialects);
    let outputs =
        units.map(|(unit, dialect)| Ok(clang.preprocess(unit, &source.device, dialect)?.into_bytes()));
    Ok(Message { head: (), payload: join_units(&outputs.collect::<Result<Vec<_>, Unsupported>>()?) })
}

fn reply<T: Serialize>(outcome: Result<Message<T>, Unsupported>) -> ExitCode {
    let payload = outcome.as_ref().map_or(&[][..], |message| &message.payload);
    let bytes = message::encode(&outcome.as_ref().map(|message| &message.head), payload).unwrap_or_default();
    let mut out = std::io::stdout();
    if out.write_all(&bytes).and_then(|()| out.flush()).is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
