//! Finds the binary that runs a script, since a debugger can start only a binary.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, bail};
use clgdb_sys::os_str;

use crate::program;

/// An interpreter may be a script too. Linux follows as many.
const MOST_SCRIPTS: usize = 4;
const LONGEST_LINE: u64 = 256;
const PRINT_EXECUTABLE: &str = "import os, sys; sys.stdout.buffer.write(os.fsencode(sys.executable))";

/// The command that does what `file` with `arguments` does, and starts with a binary.
pub fn binary_command(mut file: PathBuf, mut arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    for _ in 0..=MOST_SCRIPTS {
        let Some(mut words) = first_line(&file) else {
            return Ok([file.into()].into_iter().chain(arguments).collect());
        };
        if let Some(python) = python_behind(&file) {
            file = python;
            continue;
        }
        // `env` would become the interpreter, and the debugger's next `run` would lose it.
        let is_env = Path::new(&words[0]).ends_with("env");
        if is_env && words.get(1).is_some_and(|word| !word.to_string_lossy().contains(['-', '='])) {
            words.remove(0);
        }
        let interpreter = program::find(&words.remove(0))?;
        arguments.splice(..0, words.into_iter().chain([file.into()]));
        file = interpreter;
    }
    bail!("cannot run {}: its #! lines lead to no binary", file.display())
}

/// The interpreter and its argument, if the file starts with `#!`.
fn first_line(file: &Path) -> Option<Vec<OsString>> {
    let mut start = Vec::new();
    std::fs::File::open(file).ok()?.take(LONGEST_LINE).read_to_end(&mut start).ok()?;
    let line = start.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?.trim_ascii();
    let words =
        line.splitn(2, u8::is_ascii_whitespace).map(<[u8]>::trim_ascii).filter(|word| !word.is_empty());
    Some(words.map(|word| os_str::path(word).into()).collect::<Vec<_>>()).filter(|words| !words.is_empty())
}

/// A script named like `python3.12` is a shim, such as pyenv's or asdf's. The Python that it starts knows its own path.
fn python_behind(shim: &Path) -> Option<PathBuf> {
    let version = shim.file_name()?.to_str()?.strip_prefix("python")?;
    version.chars().all(|it| it.is_ascii_digit() || it == '.').then_some(())?;
    let answer = Command::new(shim).args(["-c", PRINT_EXECUTABLE]).stdin(Stdio::null()).output().ok()?;
    Some(os_str::path(&answer.stdout))
        .filter(|python| answer.status.success() && python.is_file() && python != shim)
}
