//! Makes the code of SYCL's and C++'s headers a part of the user's line that calls it, as a built-in function is.
//! So a finding names the user's line, and a step passes over the headers.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::fences::{GLOBAL_FENCE, LOCAL_FENCE};
use clgdb_kernel_abi::symbols::is_barrier;
use clgdb_model::finding::is_library_header;

use crate::llvm::{Attributes, Linkage, Machine, Module, Op, Value};
use crate::rewrite::reach;

fn is_library(function: Value) -> bool {
    let mut places = function.instructions().into_iter().filter_map(Value::location);
    // The translator's own helpers turn one numbering into another.
    function.name().starts_with("__translate_")
        || (!function.is_kernel()
            && function.location().is_some_and(|place| is_library_header(&place.file))
            && places.all(|place| is_library_header(&place.file)))
}

/// The libraries' temporaries go to registers on the way, and the user's variables stay in memory.
pub fn inline(module: Module, machine: Machine) -> Result<(), Unsupported> {
    let (libraries, own): (Vec<_>, Vec<_>) = module.definitions().into_iter().partition(|it| is_library(*it));
    let calls_in = |functions: &[Value]| -> Vec<_> {
        let code = functions.iter().flat_map(|function| function.instructions());
        code.filter(|it| it.op() == Op::Call).map(Attributes::of_function).collect()
    };
    calls_in(&module.definitions()).into_iter().for_each(|call| call.keep_only("nounwind"));
    for function in libraries {
        function.instructions().into_iter().for_each(Value::remove_place);
        function.remove_global_metadata("dbg");
        function.set_linkage(Linkage::Internal);
        Attributes::of_function(function).keep_only("nounwind");
        function.add_attribute("alwaysinline");
    }
    for function in &own {
        Attributes::of_function(*function).keep_only("nounwind");
        ["noinline", "optnone"].into_iter().for_each(|name| function.add_attribute(name));
        // LLVM would drop a `linkonce_odr` function that only another unit calls.
        if !function.is_internal() {
            function.set_linkage(Linkage::External);
        }
    }
    calls_in(&own).into_iter().for_each(|call| call.add("noinline"));
    module.run("function(sroa),always-inline,function(sroa,sccp,sroa,dce)", machine)?;
    calls_in(&module.definitions()).into_iter().for_each(|call| call.remove("noinline"));
    module.run("always-inline,globaldce", machine)
}

/// DPC++'s reductions hand global memory over at a barrier that fences only local memory. No user can mend that.
pub fn widen_own_barriers(kernel: Value) {
    let is_narrow =
        |call: &Value| is_barrier(&call.callee_name()) && call.operand(0) == Value::i32(LOCAL_FENCE);
    if kernel.name().starts_with("sycl::detail::") {
        let barriers = reach::instructions(kernel).filter(is_narrow);
        barriers.for_each(|call| call.set_operand(0, Value::i32(LOCAL_FENCE | GLOBAL_FENCE)));
    }
}
