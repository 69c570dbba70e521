//! The program's standard streams: the debug console, or a terminal of the IDE's.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clgdb_sys::terminal::{Terminal, named_pipe};
use serde_json::json;
use tokio::io::unix::AsyncFd;
use tokio::task::JoinSet;

use crate::client::Client;

const CHUNK_BYTES: usize = 1 << 16;

pub struct Streams {
    /// What the program opens for standard input, output and error.
    pub files: [PathBuf; 3],
    /// The first is the terminal. There are none when the IDE has it.
    outputs: Vec<Arc<Output>>,
    _pumps: JoinSet<io::Result<()>>,
    _kept_open: File,
}

impl Streams {
    /// A terminal makes the C library flush each line. Standard error is a pipe, to tell it apart.
    pub fn in_console(folder: &Path, client: &Client) -> Result<Streams> {
        let Terminal { controller, path, program_end } =
            Terminal::open().context("cannot make a terminal for the program")?;
        let errors = folder.join("stderr");
        let (mut outputs, mut pumps) = (Vec::new(), JoinSet::new());
        for (category, file) in [("stdout", controller), ("stderr", named_pipe(&errors)?)] {
            // SAFETY: a `File` owns its descriptor, and nothing replaces it.
            let (file, client) =
                (unsafe { AsyncFd::register(file) }.map_err(io::Error::from)?, client.clone());
            let output = Arc::new(Output { file, category, client, unsent: Mutex::default() });
            pumps.spawn(output.clone().pump());
            outputs.push(output);
        }
        Ok(Streams { files: [path.clone(), path, errors], outputs, _pumps: pumps, _kept_open: program_end })
    }

    /// The IDE runs a shell that names its terminal, and then waits for the session's end.
    pub async fn in_terminal(folder: &Path, kind: &str, cwd: &Path, client: &Client) -> Result<Streams> {
        const SCRIPT: &str = r#"exec 3<"$0/session"; tty >"$0/tty"; read _ <&3"#;
        let session = named_pipe(&folder.join("session"))?;
        let arguments = json!(["/bin/sh", "-c", SCRIPT, folder]);
        client
            .request("runInTerminal", json!({"kind": kind, "title": "clgdb", "cwd": cwd, "args": arguments}));
        for _ in 0..750 {
            let said = std::fs::read_to_string(folder.join("tty")).unwrap_or_default();
            if let Some(terminal) = said.strip_suffix('\n').filter(|name| name.starts_with('/')) {
                let files = [terminal; 3].map(PathBuf::from);
                return Ok(Streams {
                    files,
                    outputs: Vec::new(),
                    _pumps: JoinSet::new(),
                    _kept_open: session,
                });
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        bail!("the IDE opened no terminal in 15 s; set `console` to internalConsole")
    }

    /// Sends what the program has written, so that it comes before the event of a stop.
    pub fn drain(&self) {
        for output in &self.outputs {
            // A child of the program's may write for ever.
            _ = (0..64).try_for_each(|_| output.send_chunk());
        }
    }

    /// `^D` ends the input.
    pub fn type_line(&self, line: &str) -> Result<()> {
        let terminal =
            self.outputs.first().context("the program is running; its input is in the terminal")?;
        let keys = if line == "^D" { "\x04".into() } else { format!("{line}\n") };
        terminal.file.get_ref().write_all(keys.as_bytes()).context("the program is not reading its input")
    }
}

struct Output {
    file: AsyncFd<File>,
    category: &'static str,
    client: Client,
    /// The start of a character whose end is yet to be read.
    unsent: Mutex<Vec<u8>>,
}

impl Output {
    async fn pump(self: Arc<Output>) -> io::Result<()> {
        loop {
            if let Ok(outcome) = self.file.readable().await?.try_io(|_| self.send_chunk()) {
                outcome?;
                // A program that writes faster than the IDE reads has to wait.
                self.client.flush().await;
            }
        }
    }

    fn send_chunk(&self) -> io::Result<()> {
        let mut chunk = [0; CHUNK_BYTES];
        let size = self.file.get_ref().read(&mut chunk)?;
        let mut unsent = self.unsent.lock().unwrap_or_else(PoisonError::into_inner);
        unsent.extend(&chunk[..size]);
        let whole = unsent.len() - unsent.utf8_chunks().last().map_or(0, |last| last.invalid().len());
        self.client.output(self.category, &String::from_utf8_lossy(unsent.drain(..whole).as_slice()));
        if size == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }
}
