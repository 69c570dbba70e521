//! Works out a built-in function for given values, with the engine's own code and with no program at hand.
//!
//! This runs in the debugger's process, so it also serves a condition, a watchpoint and a core file.

use std::sync::Arc;

use clgdb_compiler::pure_builtins::{self, VECTOR_PREFIX};
use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::Checks;
use clgdb_model::launch::{Address, Argument, NdRange};
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_model::program::{Access, Device, ProgramSource, SourceMap, Unit};
use clgdb_model::text::joined;
use clgdb_model::types::Type;
use clgdb_runtime::execution::Strategy;
use clgdb_runtime::{Aborted, Kernel, Launch, Program, Region, Run};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::output::SilentHost;
use crate::result_types::{LARGEST_RESULT, overloads, result_types};

const KERNEL: &str = "calculate";
const SHOW: &str = "clgdb_show";

/// The kernel's buffer has one for the result, one for its type's index, and one for each argument.
#[derive(Clone, Copy)]
#[repr(align(128))]
struct Slot([u8; LARGEST_RESULT]);

/// Keeps a kernel for each function and types that it has been asked for.
#[derive(Default)]
pub struct Calculator(Mutex<FxHashMap<String, Result<Arc<Kernel>, Unsupported>>>);

impl Calculator {
    pub fn names() -> Vec<String> {
        pure_builtins::names()
    }

    /// The arguments are numbers or vectors, each with its bytes, and so is the result.
    pub fn call(&self, name: &str, arguments: &[(Type, Vec<u8>)]) -> Result<(Type, Vec<u8>), String> {
        if !Calculator::names().iter().any(|known| known == name) {
            return Err(format!("{name} is no built-in function"));
        }
        let function = name.strip_prefix(VECTOR_PREFIX).map_or(name.into(), |ty| format!("({ty})"));
        let types = || arguments.iter().map(|(ty, _)| ty);
        let described = format!("{function}({})", joined(types(), ", "));
        if !types().all(|ty| matches!(ty, Type::Scalar(_) | Type::Vector { .. })) {
            return Err(format!("here {name} takes only numbers and vectors; `cl print` can give it others"));
        }
        let loads = types().zip(2..).map(|(ty, slot)| format!("*(global {ty} *)(slots + {slot})"));
        let compile = |_: &String| compile(&format!("{function}({})", joined(loads, ", ")));
        let kernel = self.0.lock().entry(described.clone()).or_insert_with_key(compile).clone();
        let kernel = kernel.map_err(|why| {
            format!("{described}: {}", why.rejection().map_or(&why.message, |error| &error.complaint))
        })?;
        let mut slots = vec![Slot([0; LARGEST_RESULT]); 2 + arguments.len()];
        for (slot, (_, bytes)) in slots[2..].iter_mut().zip(arguments) {
            slot.0.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
        }
        run(&kernel, &mut slots).map_err(|Aborted(why)| why)?;
        let ty = result_types().nth(slots[1].0[0].into()).ok_or("the result has no known type")?;
        Ok((ty.clone(), slots[0].0[..ty.size() as usize].into()))
    }
}

fn compile(call: &str) -> Result<Arc<Kernel>, Unsupported> {
    let shows = overloads(|index, ty| {
        let body = format!("*(global {ty} *)slots = value; *(global uchar *)(slots + 1) = {index};");
        Some(format!("{SHOW}(global long16 *slots, {ty} value) {{ {body} }}"))
    });
    let unit = Unit {
        text: format!("{shows}kernel void {KERNEL}(global long16 *slots) {{ {SHOW}(slots, {call}); }}\n"),
        map: SourceMap::whole_file("/clgdb/calculator.cl"),
        options: "-cl-std=CL2.0".into(),
        ..Unit::default()
    };
    let extensions = vec!["cl_khr_fp16".into(), "cl_khr_fp64".into()];
    let device =
        Device { version: 200, c_version: 200, address_bits: usize::BITS, extensions, ..Device::default() };
    Program::new(ProgramSource { units: vec![unit], device }).kernel(KERNEL, Checks::NONE)
}

/// On the calling thread: gdb hangs if another takes its signals.
fn run(kernel: &Kernel, slots: &mut [Slot]) -> Result<(), Aborted> {
    let region = Region {
        object: ObjectId { kind: ObjectKind::Buffer, number: 1 },
        address: slots.as_mut_ptr() as usize,
        size: size_of_val(slots) as u64,
        access: Access::ReadWrite,
        initialized: None,
        root_offset: 0,
        is_shared: false,
        pager: None,
    };
    let launch = Launch {
        number: 1,
        range: NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] },
        sub_group_size: 1,
        arguments: vec![Argument::Pointer(Address { region: 0, offset: 0 })],
        regions: vec![region],
        reaches_host_memory: false,
        trial: None,
    };
    // SAFETY: the only region is `slots`, which is borrowed until the run is over.
    unsafe { Run::new(kernel, &launch, Strategy::Threads(1)) }?.run_groups(0..1, &SilentHost)
}
