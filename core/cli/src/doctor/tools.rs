//! Examines clang, the translator of SPIR-V and the debuggers.

use std::process::Command;

use clgdb_files::installation::Part;
use clgdb_files::paths::find_command;

use super::deadline::output;
use super::{Diagnosis, Probe};
use crate::debugger::{find_lldb, lldb_command};

/// The plugin's native module needs this Python or a later one.
const OLDEST_PYTHON: (u32, u32) = (3, 10);
const PRINT_PYTHON: &str = "import sys; print('python', *sys.version_info[:2])";

pub fn clang() -> Diagnosis {
    first_line(&mut Probe::Compile.command()).map(|fact| Diagnosis::ok("clang", fact)).unwrap_or_else(
        |failure| {
            Diagnosis::problem("clang", format!("kernels can be neither stepped nor checked: {failure}"))
                .mend("install clang 15 or later (Debian 12: clang-22), or name one in CLGDB_CLANG")
        },
    )
}

pub fn translator() -> Diagnosis {
    match first_line(&mut Probe::Translator.command()) {
        Ok(fact) => Diagnosis::ok("spir-v", fact),
        Err(failure) => {
            Diagnosis::warning("spir-v", format!("SPIR-V and SYCL kernels go unchecked: {failure}"))
                .mend("install Khronos's llvm-spirv, or name one in CLGDB_LLVM_SPIRV")
        }
    }
}

pub fn gdb() -> Diagnosis {
    let mend = "install a gdb with Python (Debian: gdb, not gdb-minimal)";
    let Some(gdb) = find_command("gdb") else {
        return Diagnosis::problem("gdb", "not found").mend(mend);
    };
    let batch = || {
        let mut command = Command::new(&gdb);
        command.args(["-nx", "-batch"]);
        command
    };
    let examine = || {
        let version = first_line(Command::new(&gdb).arg("--version"))?;
        let python = python(batch().args(["-ex", &format!("python {PRINT_PYTHON}")]))?;
        Ok::<_, String>(format!("{}: {version}, with {python}", gdb.display()))
    };
    let try_plugin = |plugin| output(batch().arg("-x").arg(plugin).args(["-ex", "help cl info"])).map(drop);
    match examine() {
        Err(failure) => Diagnosis::problem("gdb", format!("{}: {failure}", gdb.display())).mend(mend),
        Ok(fact) => match Part::Plugin.find().map_or(Ok(()), try_plugin) {
            Ok(()) => Diagnosis::ok("gdb", fact),
            Err(failure) => Diagnosis::problem("gdb", format!("{fact}, does not load the plugin: {failure}"))
                .mend("`gdb -x \"$(clgdb path gdb)\"` shows why"),
        },
    }
}

pub fn lldb() -> Diagnosis {
    let Some(lldb) = find_lldb() else {
        return Diagnosis::ok("lldb", "not found; only `clgdb lldb` needs it");
    };
    let examine = || {
        let version = first_line(lldb_command(&lldb).arg("--version"))?;
        let python = python(lldb_command(&lldb).args(["-x", "-b", "-o", &format!("script {PRINT_PYTHON}")]))?;
        Ok::<_, String>(format!("{}: {version}, with {python}", lldb.display()))
    };
    examine().map(|fact| Diagnosis::ok("lldb", fact)).unwrap_or_else(|failure| {
        Diagnosis::warning("lldb", format!("{}: {failure}", lldb.display()))
            .mend("install LLDB's Python support (Debian: python3-lldb)")
    })
}

fn first_line(command: &mut Command) -> Result<String, String> {
    Ok(output(command)?.lines().next().unwrap_or_default().into())
}

/// The Python in a debugger that `command` makes run [`PRINT_PYTHON`].
fn python(command: &mut Command) -> Result<String, String> {
    let printed = output(command).map_err(|failure| format!("it has no working Python: {failure}"))?;
    let version = printed.lines().find_map(|line| {
        let (major, minor) = line.strip_prefix("python ")?.split_once(' ')?;
        Some((major.parse().ok()?, minor.trim().parse().ok()?))
    });
    let name = |(major, minor): (u32, u32)| format!("Python {major}.{minor}");
    match version.ok_or("it has no working Python")? {
        old if old < OLDEST_PYTHON => {
            Err(format!("it has {}, and clgdb needs {}", name(old), name(OLDEST_PYTHON)))
        }
        version => Ok(name(version)),
    }
}
