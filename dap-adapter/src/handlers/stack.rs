//! Threads, their frames, and the scopes of a frame.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use clgdb_protocol::request::ListWorkItems;
use clgdb_protocol::work_items::WorkItem;
use serde::Deserialize;
use serde_json::{Value, json};

use super::opencl::work_item_name;
use crate::debugger::ThreadFrame;
use crate::debugger::operations::{Frame, ListFrames, ListThreads, Thread};
use crate::session::tree::Node;
use crate::session::{Phase, Session};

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
        let threads = self.debugger()?.call(None, ListThreads {}).await?;
        let items = self.work_items().await;
        let named: HashSet<_> = items.iter().map(|item| item.thread).collect();
        let of_host = threads.iter().filter(|thread| !named.contains(&thread.id)).map(|Thread { id, name }| {
            json!({"id": id, "name": format!("{} ({id})", name.as_deref().unwrap_or("thread"))})
        });
        let of_kernel = items.iter().map(|item| json!({"id": item.thread, "name": work_item_name(item)}));
        self.debuggee()?.threads = of_kernel.chain(of_host).collect();
        Ok(())
    }

    /// The group in focus. Outside a kernel it is empty.
    pub(super) async fn work_items(&mut self) -> &[WorkItem] {
        let (Some(debuggee), Phase::Stopped(stop)) = (&self.debuggee, &mut self.phase) else { return &[] };
        if stop.work_items.is_none() {
            let group = debuggee.debugger.inspect(None, ListWorkItems).await;
            stop.work_items = Some(group.map(|group| group.items).unwrap_or_default());
        }
        stop.work_items.as_deref().unwrap_or_default()
    }

    pub(super) async fn is_work_item(&mut self, thread: u64) -> bool {
        self.work_items().await.iter().any(|item| item.thread == thread)
    }

    pub(super) async fn stack_trace(&mut self, arguments: StackTrace) -> Result<Value> {
        let top = self.stop()?.top_of(arguments.thread_id);
        let skipped = u64::from(arguments.start_frame.unwrap_or(0));
        let count = arguments.levels.filter(|levels| *levels > 0).unwrap_or(MOST_FRAMES).min(MOST_FRAMES);
        let in_kernel = self.is_work_item(top.thread).await;
        // One more than is asked for tells whether the stack goes on.
        let page = ListFrames { top: top.level, start: skipped, count: count + 1, in_kernel };
        let frames = self.debugger()?.call(Some(top), page).await?;
        let total = (frames.len() as u64 <= count).then_some(skipped + frames.len() as u64);
        let shown = frames.into_iter().take(count as usize);
        let frames: Value = shown.map(|frame| self.describe_frame(top.thread, frame)).collect();
        Ok(json!({"stackFrames": frames, "totalFrames": total}))
    }

    fn describe_frame(&mut self, thread: u64, frame: Frame) -> Value {
        let Frame { level, function, file, line, address, module } = frame;
        let name = function.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("{address:#x}"));
        let mut described = json!({
            "id": self.tree.frames.add(ThreadFrame { thread, level }), "name": name, "line": 0, "column": 0,
            "instructionPointerReference": format!("{address:#x}"),
        });
        let file_name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if let Some(file) = file.filter(|_| line > 0).map(|file| self.as_the_ide_spells(file)) {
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
