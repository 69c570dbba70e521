//! The compiler process: reads one request from standard input, and writes one reply.

mod builtins;
mod clang;
mod ir_text;
mod llvm;
mod probes;
mod rewrite;
mod statics;

use std::io::{IsTerminal, Read, Write};
use std::process::ExitCode;

use clgdb_compiler::message::{self, Message};
use clgdb_compiler::request::{Job, Parsed, Request, UNIT_SEPARATOR};
use clgdb_kernel_abi::Unsupported;
use clgdb_model::program::{ProgramInterface, ProgramSource};
use serde::Serialize;

use clang::Clang;

fn main() -> ExitCode {
    // SAFETY: no other thread runs yet. An application that ignores this signal passes that on, and
    // clang's exit status would be lost.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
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
        Job::Parse(source) => reply(parse(&clang, &source)),
        Job::Generate { variant, kernels } => {
            reply(llvm::load(&clang.toolchain.llvm, clang.toolchain.version).and_then(|()| {
                let text = String::from_utf8_lossy(&payload);
                rewrite::generate(&clang, &text.split(UNIT_SEPARATOR).collect::<Vec<_>>(), &kernels, &variant)
            }))
        }
    }
}

fn parse(clang: &Clang, source: &ProgramSource) -> Result<Message<Parsed>, Unsupported> {
    let (mut interface, mut includes, mut units) = (ProgramInterface::default(), Vec::new(), Vec::new());
    for (index, unit) in source.units.iter().enumerate() {
        let text = clang.compile_unit(unit, index, &source.device, &mut includes)?;
        units.push(ir_text::prepare(&text, &unit.map, &mut interface));
    }
    let sees_groups = units.iter().any(|unit| ir_text::sees_groups(unit));
    Ok(Message {
        head: Parsed { interface, includes, sees_groups },
        payload: units.join(UNIT_SEPARATOR).into_bytes(),
    })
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
