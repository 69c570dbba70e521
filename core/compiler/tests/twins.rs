//! The twins of the kernels in `twins/`, as text that a person can read. `UPDATE_GENERATED=1` renews them.

use std::path::Path;

use clgdb_compiler::{Config, rewrite_for_device};
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::Twin;
use clgdb_model::finding::{Checks, Group, Kind};
use clgdb_model::program::{Device, ProgramSource, SourceMap, Unit};

/// Each version of clang words its IR a little differently.
const CLANG: &str = "clang-15";
/// The line between the code that all twins share and the kernel's own.
const OWN_CODE: &str = "// The kernel, and what it uses.\n";

fn twin(text: &str, options: &str) -> Result<Twin, Unsupported> {
    Config { clang: Some(CLANG.into()), ..Config::default() }.install();
    let unit = Unit {
        text: text.into(),
        map: SourceMap::whole_file("/src/work.cl"),
        options: options.into(),
        working_directory: "/".into(),
        ..Unit::default()
    };
    let device = Device {
        platform: "NVIDIA CUDA".into(),
        version: 300,
        c_version: 200,
        image_support: true,
        max_work_item_sizes: [1024, 1024, 64],
        ..Device::default()
    };
    rewrite_for_device(&ProgramSource { units: vec![unit], device }, "work", Checks::of_group(Group::Kernel))
}

fn twin_of_body(body: &str) -> Twin {
    twin(&format!("kernel void work(global int *p, int n) {{ int i = get_global_id(0); {body} }}"), "")
        .unwrap()
}

#[test]
fn snapshots_are_current() {
    for name in ["assembly", "early_return", "gather", "pixels"] {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/twins/{name}.cl"));
        let twin = twin(&std::fs::read_to_string(&source).unwrap(), "").unwrap();
        let (snapshot, own) = (source.with_extension("twin.cl"), twin.source.split_once(OWN_CODE).unwrap().1);
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            std::fs::write(&snapshot, own).unwrap();
        }
        assert_eq!(std::fs::read_to_string(&snapshot).unwrap(), own, "{name}");
    }
}

#[test]
fn what_cannot_be_written_is_refused_by_name() {
    for (text, words) in [
        ("global int total; kernel void work() { total++; }", "program-scope variable total"),
        ("kernel void work(global int *p) { __sync_fetch_and_add(p, 1); }", "own atomics (/src/work.cl:1)"),
        ("void elsewhere(void); kernel void work() { elsewhere(); }", "it calls elsewhere"),
        ("kernel void work(read_only pipe int p) {}", "a pipe"),
    ] {
        let refusal = twin(text, "-cl-std=CL2.0").unwrap_err().message;
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn assembly_is_a_gap_only_if_it_may_access_memory() {
    assert_eq!(twin_of_body(r#"asm("brev.b32 %0, %1;" : "=r"(p[i]) : "r"(n));"#).gaps, []);
    let twin = twin_of_body(r#"asm volatile("red.global.add.u32 [%0], 1;" :: "l"(p + i));"#);
    assert_eq!(twin.gaps.len(), 1);
    assert!(twin.uses[0].is_none());
}

#[test]
fn a_twin_lists_only_the_checks_that_it_does_in_full() {
    let does = |kind, body| twin_of_body(body).checks.has(kind);
    assert!(does(Kind::DivideByZero, "p[i] = n > 0 ? i / n : i % 3;"));
    assert!(!does(Kind::DivideByZero, "p[i] = n >= 0 ? i / n : 0;"));
    assert!(does(Kind::BarrierDivergence, "if (i < n) barrier(CLK_LOCAL_MEM_FENCE);"));
    assert!(!does(Kind::BarrierDivergence, "local int own[4]; async_work_group_copy(own, p, 4, 0);"));
    assert!(!does(Kind::DataRace, "p[0] = i;"));
}

#[test]
fn what_is_sure_to_be_good_is_not_checked() {
    let body = "int own[8]; for (int k = 0; k < n; k++) { own[k & 7] = i; barrier(CLK_LOCAL_MEM_FENCE); }";
    assert_eq!(twin_of_body(body).slots, []);
}
