//! The Python lines behind a call, in a process that runs CPython.
//!
//! The interpreter's crash handler can write a thread's traceback without its lock and without
//! allocating. That is as safe here, where the thread itself is waiting for the call.

use std::ffi::c_int;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::sync::OnceLock;

use clgdb_model::finding::Frame;
use clgdb_sys::linking::global_symbol;
use clgdb_sys::{files, modules};

use super::{Stack, symbols};

/// Code that only passes the user's call on.
const BINDINGS: [&str; 5] = ["/pyopencl/", "/pytools/", "/nanobind/", "/pybind11/", "/_ctypes/"];

/// The frames of the call that this thread is in, with Python's in place of the interpreter's own.
pub fn frames(stack: Stack) -> Option<Vec<Frame>> {
    Traceback::take(stack)?.frames()
}

/// Where a call came from, for a finding that may come after it has returned.
#[derive(PartialEq, Eq, Hash)]
pub struct Traceback {
    /// The frames inside the interpreter's.
    native: Vec<u64>,
    text: String,
}

/// Whether the process has an interpreter.
pub(crate) fn is_present() -> bool {
    global_symbol(c"PyGILState_GetThisThreadState").is_some()
}

/// The interpreter's record of a thread, or 0.
#[derive(Clone, Copy)]
pub struct Thread(usize);

impl Thread {
    pub fn current() -> Thread {
        static GETTER: OnceLock<Option<usize>> = OnceLock::new();
        let getter = *GETTER.get_or_init(|| global_symbol(c"PyGILState_GetThisThreadState"));
        // SAFETY: this is the function's type in every version, and it does not need the interpreter's lock.
        Thread(getter.map_or(0, |it| unsafe { std::mem::transmute::<usize, extern "C" fn() -> usize>(it) }()))
    }
}

impl Traceback {
    pub fn take(stack: Stack) -> Option<Traceback> {
        Traceback::of(Thread::current(), stack)
    }

    /// The thread must still be in the call at `stack`.
    pub fn of(thread: Thread, stack: Stack) -> Option<Traceback> {
        (thread.0 != 0).then_some(())?;
        let dump = global_symbol(c"PyUnstable_DumpTraceback").or(global_symbol(c"_Py_DumpTraceback"))?;
        let (interpreter, addresses) = (modules::containing(dump)?.addresses, stack.addresses());
        let entered = addresses.iter().position(|address| interpreter.contains(&(*address as usize)))?;
        Some(Traceback { native: addresses[..entered].into(), text: traceback(dump, thread)? })
    }

    pub fn frames(&self) -> Option<Vec<Frame>> {
        let native = symbols::frames(&self.native).into_iter().filter(is_users);
        let frames: Vec<_> = native.chain(self.script().1).collect();
        (!frames.is_empty()).then_some(frames)
    }

    /// How many native frames lie inside the interpreter's, and Python's own frames.
    pub fn script(&self) -> (usize, Vec<Frame>) {
        (self.native.len(), self.text.lines().filter_map(parse).filter(is_users).collect())
    }
}

fn is_users(frame: &Frame) -> bool {
    let file = frame.file.as_ref().map(|file| file.to_string_lossy());
    file.is_some_and(|file| !file.starts_with('<') && !BINDINGS.iter().any(|part| file.contains(part)))
}

fn traceback(dump: usize, Thread(thread): Thread) -> Option<String> {
    // SAFETY: this is the function's type in every version that has it, and it does not need the lock.
    let dump = unsafe { std::mem::transmute::<usize, extern "C" fn(c_int, usize)>(dump) };
    // In memory, since the temporary folder's disk may be full.
    let mut file = files::memory_file().ok()?;
    dump(files::descriptor(&file), thread);
    let mut text = String::new();
    file.rewind().and_then(|()| file.read_to_string(&mut text)).ok()?;
    Some(text)
}

/// `  File "NAME", line N in FUNCTION`.
fn parse(line: &str) -> Option<Frame> {
    let (file, rest) = line.strip_prefix("  File \"")?.rsplit_once("\", line ")?;
    let (number, function) = rest.split_once(" in ")?;
    let (file, function) = (PathBuf::from(unescaped(file)), Some(unescaped(function)));
    Some(Frame { function, file: Some(file), line: Some(number.parse().ok()?), module: None })
}

/// The traceback has `\xe9`, `\u4e2d` or `\U0001f600` for what is not ASCII.
fn unescaped(text: &str) -> String {
    let letter = |piece: &str| {
        let digits = [('x', 2), ('u', 4), ('U', 8)].into_iter().find(|(mark, _)| piece.starts_with(*mark))?.1;
        let letter = char::from_u32(u32::from_str_radix(piece.get(1..=digits)?, 16).ok()?)?;
        Some(format!("{letter}{}", &piece[digits + 1..]))
    };
    let mut pieces = text.split('\\');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| done + &letter(piece).unwrap_or_else(|| format!("\\{piece}")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mutated_line_is_left_out_or_gives_its_number() {
        for text in
            clgdb_fuzz::text_mutations(r#"  File "/caf\xe9/\u4e2d\U0001f600.py", line 12 in <module>"#, 3000)
        {
            let line = super::parse(&text).and_then(|frame| frame.line);
            assert!(line.is_none_or(|line| text.contains(&line.to_string())));
        }
    }
}
