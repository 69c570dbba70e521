//! Every built-in function that clang's own header declares has a definition, and the definitions compile.
//!
//! `cargo test -p clgdb-compiler -- --ignored` compiles them all, and not a sample.
//! `TEST_CLANG` names the clang to use.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::process::Command;
use std::sync::LazyLock;

use clgdb_kernel_abi::host_functions;
use clgdb_kernel_abi::symbols::{TOUCH, source_name};

use super::{CLANG_OPTIONS, definitions};

/// Parts of the names of the functions that the runtime defines.
const OF_THE_RUNTIME: &str = "barrier get_global_ get_local_ get_group_id get_num_ get_work_dim get_enqueued_
    get_sub_group_id get_sub_group_local_id get_sub_group_size get_max_sub_group_size printf";

/// Parts of the symbols that are not supported, as docs/built-ins.md says.
const UNSUPPORTED: &str =
    "clk_event clkevent ocl_queue ndrange_ get_default_queue reserve_id create_user_event
    msaa mip_levels amd_ arm_ _avc_ ime_ref_window clock_read
    ballot non_uniform clustered sub_group_elect broadcast_first _maskv sub_group_rotate";

fn clang(source: &str, options: &[&str]) -> String {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(source.as_bytes()).unwrap();
    input.rewind().unwrap();
    let output = Command::new(std::env::var("TEST_CLANG").unwrap_or("clang-15".into()))
        .args(["-x", "cl", "-target", clgdb_sys::codegen::TRIPLE, "-Xclang", "-ffake-address-space-map"])
        .args(options)
        .args(["-fno-caret-diagnostics", "-o", "-", "-"])
        .stdin(input)
        .output()
        .expect("clang runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The symbol and the result type of each function of the header, in one version of the language.
fn declared(version: &str) -> Vec<(String, String)> {
    // As SPIR, the header turns on every extension that it knows.
    let options = [version, "-D__SPIR__", "-cl-no-stdinc", "-fsyntax-only", "-Xclang", "-ast-dump=json"];
    let tree = clang("#include <opencl-c.h>", &options);
    let value = |line: &str, key| Some(line.trim().strip_prefix(key)?.split('"').nth(1)?.to_string());
    let mut lines = tree.lines();
    let mut functions = Vec::new();
    while let Some(symbol) =
        lines.find_map(|line| value(line, "\"mangledName\":").filter(|s| s.starts_with("_Z")))
    {
        let prototype = lines.find_map(|line| value(line, "\"qualType\":")).unwrap();
        let result = prototype.split(" (").next().unwrap().replace("unsigned ", "u");
        let aliases = [
            ("size_t", "ulong"),
            ("uintptr_t", "ulong"),
            ("intptr_t", "long"),
            ("cl_mem_fence_flags", "uint"),
        ];
        functions
            .push((symbol, aliases.into_iter().fold(result, |result, (from, to)| result.replace(from, to))));
    }
    functions
}

fn is_supported(symbol: &str) -> bool {
    let name = source_name(symbol);
    let is_image = symbol.contains("ocl_image");
    // A mipmap's level is a number after the coordinate.
    let has_level = is_image && definitions(&[symbol]).unknown.len() == 1 && is_mipmapped(symbol);
    !(OF_THE_RUNTIME.split_whitespace().any(|part| name.contains(part))
        || UNSUPPORTED.split_whitespace().any(|part| symbol.contains(part))
        || (is_image && name.contains("block_"))
        || has_level)
}

/// Whether an image function has more numbers than a coordinate, and a colour if it writes.
fn is_mipmapped(symbol: &str) -> bool {
    let numbers =
        symbol.rsplit_once("_r").or(symbol.rsplit_once("_wo")).unwrap().1.replace("ocl_sampler", "");
    numbers.matches(['i', 'j', 'f', 'h', 'S']).count() > 1 + usize::from(symbol.contains("write_"))
}

static SUPPORTED: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let all = ["-cl-std=CL1.2", "-cl-std=CL2.0"].into_iter().flat_map(declared);
    all.filter(|(symbol, _)| is_supported(symbol)).collect()
});

#[test]
fn every_overload_is_defined_with_the_result_of_the_header() {
    assert!(SUPPORTED.len() > 12_000, "only {} functions were found", SUPPORTED.len());
    let is_wrong = |(symbol, result): &(&String, &String)| {
        !definitions(&[symbol]).source.contains(&format!("\n{result} {symbol}("))
    };
    let wrong: Vec<_> = SUPPORTED.iter().filter(is_wrong).collect();
    assert!(wrong.is_empty(), "{} are wrong: {:?}", wrong.len(), &wrong[..wrong.len().min(60)]);
}

/// Compiles the functions, and checks what they call and that plain arithmetic has no branch.
fn check_compiles(symbols: &[&str]) {
    let found = definitions(symbols);
    assert_eq!(found.unknown, [""; 0]);
    let code = clang(&found.source, &[CLANG_OPTIONS, &["-S", "-emit-llvm"]].concat());
    let name =
        |line: &str| line.split(['@', '(']).find(|part| part.starts_with(['_', 'c', 'l'])).map(String::from);
    for line in code.lines().filter(|line| line.starts_with("declare") && !line.contains("@llvm.")) {
        let called = name(&line[line.find('@').unwrap()..]).unwrap_or_default();
        let is_runtime =
            called.starts_with("__clgdb_") || (called.starts_with("_Z") && !is_supported(&called));
        assert!(is_runtime || called == TOUCH || host_functions::declaration(&called).is_some(), "{line}");
    }
    let functions: Vec<_> = code.split("\ndefine ").skip(1).collect();
    assert_eq!(functions.len(), symbols.len());
    for function in functions {
        let header = function.lines().next().unwrap();
        let may_branch = ["image", "group", "atom", "__to_"].iter().any(|part| header.contains(part));
        assert!(may_branch || !(function.contains("br i1") || function.contains("switch ")), "{function}");
    }
}

#[test]
fn a_sample_of_every_function_compiles() {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for symbol in SUPPORTED.keys() {
        // Without their widths, so that the thousand conversions do not crowd out the rest.
        by_name.entry(source_name(symbol).replace(char::is_numeric, "")).or_default().push(symbol.as_str());
    }
    let seeded = |name: &str| xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as usize;
    let mut sample: Vec<_> = by_name.iter().map(|(name, all)| all[seeded(name) % all.len()]).collect();
    sample.extend(["__to_global", "__to_local", "__to_private", "__translate_sampler_initializer"]);
    check_compiles(&sample);
}

#[test]
#[ignore = "takes half a minute"]
fn every_overload_compiles() {
    let all: Vec<_> = SUPPORTED.keys().map(String::as_str).collect();
    all.chunks(1000).for_each(check_compiles);
}

#[test]
fn other_symbols_are_unknown() {
    let symbols = ["helper", "pick_int", "__clgdb_sync", "_Z4sqrti", "_Z6vload5mPU8CLglobalKf", "_Z4sqrtff"];
    assert_eq!(definitions(&symbols).unknown, symbols);
}
