//! The engine's child processes, in an application that ignores them and with a clang that crashes.
//! There is one test, since it changes the whole process.

mod support;

use std::os::unix::fs::PermissionsExt;

use clgdb_compiler::{Config, Toolchain};
use clgdb_model::finding::Checks;
use support::{Buffer, call, config, program};

const SOURCE: &str = "kernel void k(global int *out) { *out = 7; }";

fn runs() {
    let (program, out) = (program(SOURCE, ""), Buffer::new(4));
    call(&program, "k", &[1], &[1]).buffer(&out).run_clean(Checks::NONE);
    assert_eq!(out.read::<i32>(), [7]);
}

#[test]
fn compiling_survives_a_hostile_setting() {
    runs();
    let (folder, toolchain) = (tempfile::tempdir().unwrap(), Toolchain::find().unwrap());
    let script = folder.path().join("bin/clang");
    let text = format!(
        "#!/bin/sh\n[ \"$1\" = --version ] && exec '{}' --version\nkill -SEGV $$\n",
        toolchain.clang.display()
    );
    for part in ["bin", "lib"] {
        std::fs::create_dir(folder.path().join(part)).unwrap();
    }
    std::os::unix::fs::symlink(
        &toolchain.llvm,
        folder.path().join(format!("lib/libLLVM-{}.so", toolchain.version)),
    )
    .unwrap();
    std::fs::write(&script, text).unwrap();
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o700)).unwrap();

    // SAFETY: no other test runs in this process.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    Config { cache_folder: Some(script.join("cannot be a folder")), ..config().compiler }.install();
    runs();

    Config { clang: Some(script), ..config().compiler }.install();
    let refusal = program(SOURCE, "").interface().unwrap_err().message;
    assert!(refusal.contains("crashed") && refusal.contains("SIGSEGV"), "{refusal}");

    Config { clang: Some("no-such-clang".into()), ..config().compiler }.install();
    assert_eq!(
        program(SOURCE, "").interface().unwrap_err().message,
        "the chosen clang, no-such-clang, was not found"
    );
}
