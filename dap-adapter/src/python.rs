//! Finds the interpreter that runs a Python script.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clgdb_files::paths::find_command;

pub fn is_script(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "py")
}

/// That of the active virtual environment, or else the one on PATH.
pub fn usual() -> Option<PathBuf> {
    let active = std::env::var_os("VIRTUAL_ENV").map(|folder| Path::new(&folder).join("bin/python"));
    active.filter(|python| python.is_absolute() && python.is_file()).or_else(|| find_command("python3"))
}

/// A debugger cannot load a script such as pyenv's shim, so this asks one for the interpreter that it starts.
/// Any other program is given back.
pub fn behind(program: PathBuf, cwd: &Path) -> PathBuf {
    let ask = || {
        let version = program.file_name()?.to_str()?.strip_prefix("python")?;
        let mut start = [0; 2];
        std::fs::File::open(&program).ok()?.read_exact(&mut start).ok()?;
        (&start == b"#!" && version.chars().all(|it| it.is_ascii_digit() || it == '.')).then_some(())?;
        let mut command = Command::new(&program);
        command.args(["-I", "-c", "import os, sys; os.write(1, os.fsencode(sys.executable))"]);
        let said = command.current_dir(cwd).stdin(Stdio::null()).output().ok()?.stdout;
        Some(clgdb_sys::os_str::path(&said)).filter(|interpreter| interpreter.is_file())
    };
    ask().unwrap_or(program)
}
