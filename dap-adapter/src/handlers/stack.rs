//! Threads, their frames, and the scopes of a frame.

use std::path::PathBuf;

use anyhow::Result;
use clgdb_protocol::request::ListItemThreads;
use clgdb_protocol::work_items::ItemThread;
use serde::Deserialize;
use serde_json::{Value, json};

use super::opencl::work_item_name;
use crate::configuration::WorkItemThreads;
use crate::debugger::ThreadFrame;
use crate::debugger::operations::{Frame, ListFrames, ListThreads, Thread};
use crate::outdated::file_name;
use crate::session::tree::Node;
use crate::session::{Phase, Session, StandIn, Stop};

/// The most frames in one response. A runaway recursion has many more.
const MOST_FRAMES: u64 = 2000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StackTrace {
    thread_id: u64,
    start_frame: Option<u32>,
    levels: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scopes {
    frame_id: usize,
}

impl Session {
    pub(super) async fn threads(&mut self) -> Result<Value> {
        if matches!(self.phase, Phase::Stopped(_)) {
            self.list_threads().await?;
        }
        Ok(json!({"threads": self.debuggee.as_ref().map_or(&[][..], |debuggee| &debuggee.threads)}))
    }

    /// Work-items come first, in the order of their ids.
    pub(super) async fn list_threads(&mut self) -> Result<()> {
        let known: Vec<_> = self.work_items().await.iter().map(|item| item.0).collect();
        let of_host = self.debugger()?.call(None, ListThreads { known: &known }).await?;
        let shows_all = self.debuggee()?.configuration.work_item_threads == WorkItemThreads::Group;
        let mut threads = Vec::new();
        if let Phase::Stopped(Stop { frame, work_items: Some(group), .. }) = &self.phase {
            let shown = group.items.iter().filter(|item| shows_all || item.0 == frame.thread);
            threads.extend(
                shown.map(|item| json!({"id": item.0, "name": work_item_name(item, group.dimensions)})),
            );
        }
        threads.extend(of_host.iter().map(|Thread { id, name }| {
            json!({"id": id, "name": format!("{} ({id})", name.as_deref().unwrap_or("thread"))})
        }));
        self.debuggee()?.threads = threads;
        Ok(())
    }

    /// The group in focus. Outside a kernel it is empty.
    pub(super) async fn work_items(&mut self) -> &[ItemThread] {
        let (Some(debuggee), Phase::Stopped(stop)) = (&self.debuggee, &mut self.phase) else { return &[] };
        if stop.work_items.is_none() {
            stop.work_items =
                Some(debuggee.debugger.inspect(None, ListItemThreads).await.unwrap_or_default());
        }
        stop.work_items.as_ref().map_or(&[], |group| &group.items)
    }

    pub(super) async fn is_work_item(&mut self, thread: u64) -> bool {
        self.work_items().await.iter().any(|item| item.0 == thread)
    }

    pub(super) async fn stack_trace(&mut self, arguments: StackTrace) -> Result<Value> {
        let stop = self.stop()?;
        let top = stop.top_of(arguments.thread_id);
        let stand_in = stop.stand_in.clone().filter(|_| top.thread == stop.frame.thread);
        let script = if let Some(StandIn::Script(frames)) = &stand_in { &frames[..] } else { &[] };
        let skipped = u64::from(arguments.start_frame.unwrap_or(0));
        let count = arguments.levels.filter(|levels| *levels > 0).unwrap_or(MOST_FRAMES).min(MOST_FRAMES);
        let in_kernel = self.is_work_item(top.thread).await;
        // One more than is asked for tells whether the stack goes on.
        let start = skipped.saturating_sub(script.len() as u64);
        let page = ListFrames { top: top.level, start, count: count + 1, in_kernel };
        let scripted = script.iter().skip(skipped as usize).map(|frame| Frame {
            level: top.level,
            function: frame.function.clone(),
            file: frame.file.clone(),
            line: frame.line.unwrap_or(0).into(),
            ..Frame::default()
        });
        let frames: Vec<_> = scripted.chain(self.debugger()?.call(Some(top), page).await?).collect();
        let total = (frames.len() as u64 <= count).then_some(skipped + frames.len() as u64);
        let shown = frames.into_iter().take(count as usize);
        let mut frames: Vec<_> = shown.map(|frame| self.describe_frame(top.thread, frame)).collect();
        if let (Some(StandIn::Page { title, text }), 0, Some(first)) =
            (&stand_in, skipped, frames.first_mut())
        {
            // An IDE keeps a text by its reference, and a frame's id is never used again.
            first["source"] = json!({"name": title, "sourceReference": first["id"]});
            first["line"] = (text.lines().count() as u64 - self.capabilities.line_shift()).into();
            (first["column"], first["presentationHint"]) =
                (self.capabilities.first_column().into(), Value::Null);
        }
        Ok(json!({"stackFrames": frames, "totalFrames": total}))
    }

    fn describe_frame(&mut self, thread: u64, frame: Frame) -> Value {
        let Frame { level, function, file, line, address, module, is_kernels } = frame;
        let name = function.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("{address:#x}"));
        let mut described = json!({
            "id": self.tree.frames.add(ThreadFrame { thread, level }), "name": name, "line": 0, "column": 0,
            "instructionPointerReference": (address != 0).then(|| format!("{address:#x}")),
        });
        if let Some(file) = file.filter(|_| line > 0).map(|file| self.as_the_ide_spells(file)) {
            if !is_kernels && self.debuggee.as_ref().is_some_and(|debuggee| debuggee.outdated.contains(&file))
            {
                described["name"] = format!("{name} (old build)").into();
            }
            let hint = (!file.is_file()).then_some("deemphasize");
            described["source"] = json!({"name": file_name(&file), "path": file, "presentationHint": hint});
            described["line"] = (line - self.capabilities.line_shift()).into();
            described["column"] = self.capabilities.first_column().into();
        } else {
            described["presentationHint"] = "subtle".into();
            module
                .iter()
                .for_each(|module| described["name"] = format!("{name} [{}]", file_name(module)).into());
        }
        described
    }

    /// An editor whose folder is reached through a link would open the file a second time.
    fn as_the_ide_spells(&self, file: PathBuf) -> PathBuf {
        let through_link = || {
            let cwd = &self.debuggee.as_ref()?.configuration.cwd;
            let real = cwd.canonicalize().ok().filter(|_| !cwd.iter().any(|part| part == ".."))?;
            Some(cwd.join(file.strip_prefix(real).ok()?))
        };
        through_link().unwrap_or(file)
    }

    /// The outermost frame of this function in a work-item, or else `frame` itself.
    pub(super) async fn frame_of_function(&self, frame: ThreadFrame, function: &str) -> Result<ThreadFrame> {
        let all = ListFrames { top: 0, start: 0, count: MOST_FRAMES, in_kernel: true };
        let frames = self.debugger()?.call(Some(frame), all).await?;
        let is_wanted = |it: &&Frame| it.function.as_deref().is_some_and(|name| name.ends_with(function));
        Ok(frames.iter().rfind(is_wanted).map_or(frame, |found| ThreadFrame { level: found.level, ..frame }))
    }

    /// The frame that a request names, or else that of the stop.
    pub(super) fn frame_of(&self, id: Option<usize>) -> Result<Option<ThreadFrame>> {
        self.debugger()?;
        let of_stop = self.stop().ok().map(|stop| stop.frame);
        id.filter(|id| *id != 0).map_or(Ok(of_stop), |id| self.tree.frames.get(id).map(Some))
    }

    pub(super) async fn scopes(&mut self, arguments: Scopes) -> Result<Value> {
        // After quick steps an IDE asks about stops that are over, and would show an error in place of the variables.
        if self.tree.frames.has_expired(arguments.frame_id) || matches!(self.phase, Phase::Running(_)) {
            return Ok(json!({"scopes": []}));
        }
        self.stop()?;
        let frame = self.tree.frames.get(arguments.frame_id)?;
        let mut scopes = vec![("Locals", Node::Scope("locals"))];
        if self.is_work_item(frame.thread).await {
            scopes.extend([("Work-item", Node::WorkItem), ("Local memory", Node::LocalMemory)]);
        }
        scopes.push(("OpenCL objects", Node::Lists));
        scopes.extend([("Globals", Node::Scope("globals")), ("Registers", Node::Scope("registers"))]);
        let describe = |(name, node): (&str, Node)| {
            let hint = match node {
                Node::Scope(hint @ ("locals" | "registers")) => Some(hint),
                _ => None,
            };
            let expensive = matches!(node, Node::Scope("globals"));
            let reference = self.tree.add(Some(frame), node);
            json!({"name": name, "variablesReference": reference, "expensive": expensive, "presentationHint": hint})
        };
        Ok(json!({"scopes": scopes.into_iter().map(describe).collect::<Value>()}))
    }
}
