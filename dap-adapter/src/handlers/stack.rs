//! Threads, their frames, and the scopes of a frame.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::opencl::work_item_name;
use super::variables::Node;
use crate::debugger::Place;
use crate::session::{Session, State};

/// A runaway recursion has many more.
const MOST_FRAMES: u64 = 2000;

#[derive(Deserialize)]
struct Thread {
    id: u64,
    name: Option<String>,
}

#[derive(Deserialize)]
struct Frame {
    level: u64,
    function: Option<String>,
    file: Option<PathBuf>,
    line: u64,
    address: u64,
    module: Option<PathBuf>,
}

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
        if matches!(self.state, State::Stopped(_)) {
            self.list_threads().await?;
        }
        Ok(json!({"threads": self.target.as_ref().map_or(&[][..], |target| &target.threads)}))
    }

    /// Work-items come first, in the order of their ids.
    pub(super) async fn list_threads(&mut self) -> Result<()> {
        let threads: Vec<Thread> = self.debugger()?.call("threads", None, json!({})).await?;
        let items = self.work_items().await;
        let named: HashMap<_, _> = items.iter().map(|item| (item["thread"].as_u64(), item)).collect();
        let of_host = threads.iter().filter(|thread| !named.contains_key(&Some(thread.id))).map(|Thread { id, name }| {
            json!({"id": id, "name": format!("{} ({id})", name.as_deref().unwrap_or("thread"))})
        });
        let of_kernel = items.iter().map(|item| json!({"id": item["thread"], "name": work_item_name(item)}));
        self.target()?.threads = of_kernel.chain(of_host).collect();
        Ok(())
    }

    /// The rows of `cl items`. Outside a kernel there are none.
    pub(super) async fn work_items(&mut self) -> &[Value] {
        let (Some(target), State::Stopped(stop)) = (&self.target, &mut self.state) else { return &[] };
        if stop.group.is_none() {
            stop.group = Some(target.debugger.cl(None, "items").await.unwrap_or_default());
        }
        stop.group.as_ref().and_then(|group| group["items"].as_array()).map_or(&[], Vec::as_slice)
    }

    pub(super) async fn is_work_item(&mut self, thread: u64) -> bool {
        self.work_items().await.iter().any(|item| item["thread"] == thread)
    }

    pub(super) async fn stack_trace(&mut self, arguments: StackTrace) -> Result<Value> {
        let top = self.stop()?.top_of(arguments.thread_id);
        let skipped = u64::from(arguments.start_frame.unwrap_or(0));
        let count = arguments.levels.filter(|levels| *levels > 0).unwrap_or(MOST_FRAMES).min(MOST_FRAMES);
        let in_kernel = self.is_work_item(top.thread).await;
        // One more than is asked for tells whether the stack goes on.
        let page = json!({"top": top.level, "start": skipped, "count": count + 1, "in_kernel": in_kernel});
        let frames: Vec<Frame> = self.debugger()?.call("frames", Some(top), page).await?;
        let total = (frames.len() as u64 <= count).then_some(skipped + frames.len() as u64);
        let shown = frames.into_iter().take(count as usize);
        let frames: Value = shown.map(|frame| self.describe_frame(top.thread, frame)).collect();
        Ok(json!({"stackFrames": frames, "totalFrames": total}))
    }

    fn describe_frame(&mut self, thread: u64, frame: Frame) -> Value {
        let Frame { level, function, file, line, address, module } = frame;
        let name = function.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("{address:#x}"));
        let mut described = json!({
            "id": self.tree.frames.add(Place { thread, level }), "name": name, "line": 0, "column": 0,
            "instructionPointerReference": format!("{address:#x}"),
        });
        let file_name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if let Some(file) = file.filter(|_| line > 0).map(|file| self.as_the_ide_spells(file)) {
            let hint = (!file.is_file()).then_some("deemphasize");
            described["source"] = json!({"name": file_name(&file), "path": file, "presentationHint": hint});
            described["line"] = (line - self.abilities.line_shift()).into();
            described["column"] = self.abilities.first_column().into();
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
            let cwd = &self.target.as_ref()?.configuration.cwd;
            let real = cwd.canonicalize().ok().filter(|_| !cwd.iter().any(|part| part == ".."))?;
            Some(cwd.join(file.strip_prefix(real).ok()?))
        };
        through_link().unwrap_or(file)
    }

    /// The outermost frame of this function in a work-item, or else `place` itself.
    pub(super) async fn frame_of_function(&self, place: Place, function: &str) -> Result<Place> {
        let all = json!({"top": 0, "start": 0, "count": MOST_FRAMES, "in_kernel": true});
        let frames: Vec<Frame> = self.debugger()?.call("frames", Some(place), all).await?;
        let is_wanted = |frame: &&Frame| frame.function.as_deref().is_some_and(|it| it.ends_with(function));
        Ok(frames.iter().rfind(is_wanted).map_or(place, |frame| Place { level: frame.level, ..place }))
    }

    /// The frame that a request names, or else that of the stop.
    pub(super) fn place_of(&self, frame: Option<usize>) -> Result<Option<Place>> {
        self.debugger()?;
        let of_stop = self.stop().ok().map(|stop| stop.place);
        frame.filter(|id| *id != 0).map_or(Ok(of_stop), |id| self.tree.frames.get(id).map(Some))
    }

    pub(super) async fn scopes(&mut self, arguments: Scopes) -> Result<Value> {
        self.stop()?;
        let place = self.tree.frames.get(arguments.frame_id)?;
        let mut scopes = vec![("Locals", Node::Scope("locals"))];
        if self.is_work_item(place.thread).await {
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
            let reference = self.tree.add(Some(place), node);
            json!({"name": name, "variablesReference": reference, "expensive": expensive, "presentationHint": hint})
        };
        Ok(json!({"scopes": scopes.into_iter().map(describe).collect::<Value>()}))
    }
}
