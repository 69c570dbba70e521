//! The launch that is being stepped, and its group in focus, read from the process.

use clgdb_model::shared::{ItemRecord, SteppingRecord};
use clgdb_model::stepping::{Id, ItemPosition, ItemState, SourceLine, SteppedLaunch, id_text};
use clgdb_protocol::work_items::{Identity, WorkItem};

use crate::process::Process;
use crate::{Context, Result};

pub struct Group<'a> {
    pub process: Process<'a>,
    pub record: SteppingRecord,
    pub launch: SteppedLaunch,
    /// In the order of their local ids. There are none while the groups run unseen.
    pub items: Vec<ItemRecord>,
    /// The index of the work-item whose thread is selected.
    pub selected: Option<usize>,
    pub selected_thread: u64,
}

impl<'a> Group<'a> {
    /// `None` if no launch is being stepped.
    pub fn find(context: &Context<'a>) -> Result<Option<Group<'a>>> {
        let Some(process) = Process::find(context.debugger)?.filter(|process| process.root.stepping != 0)
        else {
            return Ok(None);
        };
        let record: SteppingRecord = process.record(process.root.stepping)?;
        let Some(launch) = process.blob(record.launch)? else { return Ok(None) };
        let items: Vec<ItemRecord> = process.records(record.items, record.item_count)?;
        let selected_thread = serde_json::from_value(context.debugger.ask("selected_thread", &[])?)?;
        let selected = items.iter().position(|item| item.thread == selected_thread);
        Ok(Some(Group { process, record, launch, items, selected, selected_thread }))
    }

    /// `None` unless a group is in focus, so that its work-items have threads.
    pub fn on_threads(context: &Context<'a>) -> Result<Option<Group<'a>>> {
        Ok(Group::find(context)?.filter(|group| !group.items.is_empty()))
    }

    /// The group in focus, or why there is none.
    pub fn shown(context: &Context<'a>) -> Result<Group<'a>> {
        context.process()?;
        let shown = Group::on_threads(context)?;
        shown.ok_or_else(|| error!("the program is not stopped in a kernel; see 'cl help break'"))
    }

    /// The selected work-item, or else the one that runs.
    pub fn focus(&self) -> &ItemRecord {
        &self.items[self.selected.unwrap_or(self.record.running as usize).min(self.items.len() - 1)]
    }

    /// Where the work-item in focus stands.
    pub fn position(&self) -> Result<ItemPosition> {
        let address = self.selected.map(|_| self.process.debugger.ask("program_counter", &[])).transpose()?;
        Ok(ItemPosition { item: self.focus().id, address: address.and_then(|address| address.as_u64()) })
    }

    /// Where the running work-item stands, even if another is selected.
    pub fn running(&self) -> Result<ItemPosition> {
        match self.items.get(self.record.running as usize) {
            Some(item) if item.thread != self.selected_thread => {
                Ok(ItemPosition { item: item.id, address: None })
            }
            _ => self.position(),
        }
    }

    pub fn lines(&self) -> Result<Vec<SourceLine>> {
        Ok(self.process.blob(self.record.lines)?.unwrap_or_default())
    }

    pub fn describe(&self, item: &ItemRecord, lines: &[SourceLine]) -> Result<WorkItem> {
        let line =
            lines.get(item.site as usize).ok_or_else(|| error!("the work-item is on no known line"))?;
        Ok(WorkItem {
            identity: Identity::new(&self.launch, item.id),
            state: ItemState::from_repr(item.state).unwrap_or(ItemState::Running),
            thread: item.thread,
            function: line.function.clone(),
            location: line.location.clone(),
        })
    }

    pub fn describe_focus(&self) -> Result<WorkItem> {
        self.describe(self.focus(), &self.lines()?)
    }
}

/// `4`, or `4 to 9`.
pub fn span_text(first: Id, last: Id, dimensions: u32) -> String {
    match first == last {
        true => id_text(first, dimensions),
        false => format!("{} to {}", id_text(first, dimensions), id_text(last, dimensions)),
    }
}
