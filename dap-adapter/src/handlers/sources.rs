//! Gives an error a line to stand on, where the program has none that can be trusted.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::debugger::ThreadFrame;
use crate::debugger::operations::{Frame, ListFrames};
use crate::outdated::file_name;
use crate::python;
use crate::session::{Exception, Session, StandIn};

/// So many frames are searched for one with source.
const SEARCHED_FRAMES: u64 = 32;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    #[serde(default)]
    source_reference: u64,
}

impl Session {
    pub(super) async fn stand_in_for(&self, top: ThreadFrame, exception: &Exception) -> Option<StandIn> {
        let debuggee = self.debuggee.as_ref()?;
        let page = ListFrames { top: top.level, start: 0, count: SEARCHED_FRAMES, in_kernel: false };
        let frames = debuggee.debugger.call(Some(top), page).await.ok()?;
        let has_source = |frame: &Frame| frame.line > 0 && frame.file.as_ref().is_some_and(|it| it.is_file());
        let mut script = exception.stack.clone();
        script.retain(|frame| frame.file.as_ref().is_some_and(|file| python::is_script(file)));
        if !script.is_empty() && !has_source(frames.first()?) {
            return Some(StandIn::Script(script));
        }
        let (place, advice) = match frames.iter().find(|frame| has_source(frame)) {
            Some(Frame { file: Some(file), line, .. })
                if debuggee.outdated.contains(file) && !frames[0].is_kernels =>
            {
                (
                    format!("line {line} of {} as it was when the program was built", file_name(file)),
                    "The file has changed since. Build the program again to see the line.",
                )
            }
            Some(_) => return None,
            None => {
                let Frame { function, module, address, .. } = frames.first()?;
                let binary = module.as_ref().or(debuggee.configuration.program.as_ref());
                let function = function.clone().unwrap_or_else(|| format!("{address:#x}"));
                (
                    format!(
                        "{function}{}",
                        binary.map_or(String::new(), |it| format!(", in {}", file_name(it)))
                    ),
                    "This code has no source. Build it with -g, or give `sourceMap` if its files have moved.",
                )
            }
        };
        Some(StandIn::Page { title: exception.id.clone(), text: format!("{advice}\n\nStopped at {place}.") })
    }

    pub(super) fn source(&self, arguments: Source) -> Result<Value> {
        match self.stop().map(|stop| &stop.stand_in) {
            Ok(Some(StandIn::Page { text, .. })) if arguments.source_reference != 0 => {
                Ok(json!({"content": text, "mimeType": "text/plain"}))
            }
            _ => bail!("this source file is not on this machine; `sourceMap` can say where it has moved"),
        }
    }
}
