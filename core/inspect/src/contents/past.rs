//! The process's earlier commands, and `OBJECT@N`: an object as it was at one of them.

use std::ops::Range;

use clgdb_capture::recording::{Blob, Command, Recording};
use clgdb_model::control::{Action, History, Reply};
use clgdb_model::finding::own_frame;
use clgdb_model::launch::{Argument, ImageLayout};
use clgdb_model::object::ObjectId;
use clgdb_model::program::KernelSignature;
use clgdb_model::types::Type;
use clgdb_protocol::history::PastCommand;

use crate::facts::element_of;
use crate::process::Process;
use crate::{Error, Result};

const TIMEOUT_MS: u64 = 3000;

pub struct Journal {
    pub history: History,
    pub recording: Recording,
}

impl Journal {
    pub fn of(process: &Process) -> Result<Journal> {
        let Reply::History(history) = process.request(Action::History, TIMEOUT_MS)? else {
            fail!("the program did not give its history")
        };
        Ok(Journal { recording: Recording::of_parts(&history.parts).map_err(Error)?, history })
    }

    /// With its caller, and with its objects' parameters if the `signature` is known.
    pub fn describe(
        process: &Process,
        command: &Command,
        signature: Option<&KernelSignature>,
    ) -> Result<PastCommand> {
        let mut summary = command.summary();
        if let Some(stack) = command.stack {
            summary.caller = own_frame(&process.stack(stack)?).cloned();
        }
        let arguments = command.launch.iter().flat_map(|launch| &launch.manifest.arguments);
        for (argument, parameter) in arguments.zip(signature.iter().flat_map(|it| &it.parameters)) {
            if let Some(region) = argument.region() {
                summary.objects[region].parameter.get_or_insert_with(|| parameter.name.clone());
            }
        }
        Ok(summary)
    }
}

pub struct Past {
    pub journal: Journal,
    /// The first command that comes after that time.
    pub before: u64,
    pub root: ObjectId,
    /// Of the first byte in view.
    pub root_offset: u64,
    /// Absent unless the command is a launch.
    pub kept: Option<Kept>,
}

pub struct Kept {
    file: usize,
    blob: Blob,
    /// In the blob.
    start: u64,
    pub size: u64,
    pub element: Option<Type>,
    pub image: Option<ImageLayout>,
}

/// `OBJECT`, `N`, and whether a `+` follows.
pub fn split(text: &str) -> Option<(&str, u64, bool)> {
    let (object, time) = text.rsplit_once('@')?;
    Some((object, time.strip_suffix('+').unwrap_or(time).parse().ok()?, time.ends_with('+')))
}

impl Past {
    /// `object` is a parameter of the launch, or any name of an object.
    pub fn find(process: &Process, object: &str, number: u64, is_after: bool) -> Result<Past> {
        let journal = Journal::of(process)?;
        let command = journal
            .recording
            .command(number)
            .ok_or_else(|| error!("the history has no command {number}; 'cl launches' lists the launches"))?;
        let (before, id) = (number + u64::from(is_after), || {
            object.parse::<ObjectId>().or_else(|_| Ok::<_, Error>(process.resolve_object(object)?.id))
        });
        let Some(launch) = &command.launch else {
            let found = id()?;
            let part = process.by_id(found).ok().and_then(|it| Some((it.parent()?, it.record.offset)));
            let (root, root_offset) = part.unwrap_or((found, 0));
            return Ok(Past { journal, before, root, root_offset, kept: None });
        };
        let (manifest, parameters) = (
            &launch.manifest,
            journal
                .recording
                .signature(command, clgdb_compiler::kernels_of)
                .map(|it| it.parameters)
                .unwrap_or_default(),
        );
        let named = parameters.iter().position(|parameter| parameter.name == object);
        let region = match named {
            Some(index) => manifest.arguments[index]
                .region()
                .ok_or_else(|| error!("{object} is no buffer or image in {}", command.title()))?,
            None => {
                let id = id()?;
                manifest
                    .regions
                    .iter()
                    .position(|view| view.object == id)
                    .ok_or_else(|| error!("{} does not use {id}", command.title()))?
            }
        };
        let index = named
            .or_else(|| manifest.arguments.iter().position(|argument| argument.region() == Some(region)));
        let (view, argument) = (&manifest.regions[region], index.map(|index| &manifest.arguments[index]));
        let skipped =
            if let (Some(_), Some(Argument::Pointer(at))) = (named, argument) { at.offset } else { 0 };
        let image = if let Some(Argument::Image { layout, .. }) = argument { Some(*layout) } else { None };
        if image.is_some_and(|it| it.extent[1] > 1 && it.pitch[0] != it.pixel_size * it.extent[0]) {
            fail!(
                "the rows of {} have gaps in the buffer under it, so its past cannot be shown",
                view.object
            );
        }
        let (memory, start) = (&launch.memory[view.stretch], view.offset + skipped);
        let (file, blob) = match &command.results {
            _ if !is_after => (command.file, memory.before),
            Some(results) => (results.file, results.after[view.stretch]),
            None => fail!("{} has not ended", command.title()),
        };
        let element = index.and_then(|index| element_of(parameters.get(index)?)).cloned();
        let kept = Some(Kept { file, blob, start, size: view.size - skipped, element, image });
        Ok(Past { root: memory.root, root_offset: memory.root_offset + start, before, kept, journal })
    }

    pub fn read(&self, bytes: Range<u64>) -> Result<clgdb_capture::Bytes> {
        let Some(Kept { file, blob, start, .. }) = self.kept else {
            fail!("only a launch's objects are kept; 'cl launches' lists them")
        };
        self.journal.recording.load_part(file, blob, start + bytes.start..start + bytes.end).map_err(Error)
    }
}
