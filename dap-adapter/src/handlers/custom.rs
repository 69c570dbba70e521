//! The requests that clgdb adds to DAP, on which views such as the buffer viewer are built.

use anyhow::{Context, Result, ensure};
use clgdb_model::stepping::ItemFilter;
use clgdb_protocol::editor::{
    ChangesArguments, CommandArguments, ElementsArguments, OverviewArguments, ViewArguments,
    WorkItemArguments,
};
use clgdb_protocol::request::{
    DrawOverview, FocusWorkItem, IndexRange, ListChanges, ReadElements, Rows, Selection,
};
use clgdb_protocol::value;
use serde_json::{Value, json};

use crate::debugger::operations::{ClData, CommandData};
use crate::session::Session;

fn selection(ViewArguments { object, type_name, start, count, .. }: ViewArguments) -> Selection {
    let from = start.unwrap_or(0);
    let range =
        start.or(count).map(|_| IndexRange { from, to: count.map(|count| from.saturating_add(count)) });
    Selection { object, type_name: type_name.filter(|name| !name.is_empty()), range, shape: None }
}

fn rows(ElementsArguments { view, columns }: &ElementsArguments) -> Result<Option<Rows>> {
    ensure!(columns.is_none() || view.row_length.is_some(), "`columns` needs `rowLength`");
    let columns = columns.map(|[from, to]| (from..to).into()).unwrap_or_default();
    Ok(view.row_length.map(|length| Rows { length, columns }))
}

/// The data as the body of a response, with values that JavaScript reads exactly.
fn for_javascript(mut data: CommandData) -> Value {
    let protect = value::Value::protect_from_javascript;
    match &mut data {
        CommandData::Elements(elements) => elements.values.iter_mut().for_each(protect),
        CommandData::Printed(printed) => {
            printed.items.iter_mut().flat_map(|item| &mut item.value).for_each(protect)
        }
        CommandData::Changes(found) => {
            found.changes.iter_mut().flat_map(|it| [&mut it.before, &mut it.after]).for_each(protect)
        }
        CommandData::Other(_) => {}
    }
    json!(data)
}

impl Session {
    pub(super) async fn command(
        &self,
        CommandArguments { command, frame_id }: CommandArguments,
    ) -> Result<Value> {
        let line = command.strip_prefix("cl ").unwrap_or(&command);
        self.debugger()?.call(self.frame_of(frame_id)?, ClData { line }).await.map(for_javascript)
    }

    pub(super) async fn elements(&self, arguments: ElementsArguments) -> Result<Value> {
        let (frame, rows) = (self.frame_of(arguments.view.frame_id)?, rows(&arguments)?);
        let request = ReadElements { selection: selection(arguments.view), rows };
        Ok(for_javascript(CommandData::Elements(self.debugger()?.inspect(frame, request).await?)))
    }

    pub(super) async fn changes(
        &self,
        ChangesArguments { elements, block, most }: ChangesArguments,
    ) -> Result<Value> {
        let (frame, rows) = (self.frame_of(elements.view.frame_id)?, rows(&elements)?);
        ensure!(block.is_none() || rows.is_some(), "`block` needs `rowLength`");
        let request =
            ListChanges { selection: selection(elements.view), rows, block, most: most.unwrap_or(u64::MAX) };
        Ok(for_javascript(CommandData::Changes(self.debugger()?.inspect(frame, request).await?)))
    }

    pub(super) async fn overview(&self, arguments: OverviewArguments) -> Result<Value> {
        let OverviewArguments { view, lane, width, height } = arguments;
        let (frame, row_length) = (self.frame_of(view.frame_id)?, view.row_length);
        let request = DrawOverview { selection: selection(view), grid: [width, height], row_length, lane };
        Ok(json!(self.debugger()?.inspect(frame, request).await?))
    }

    pub(super) async fn work_item(
        &mut self,
        WorkItemArguments { id, frame_id }: WorkItemArguments,
    ) -> Result<Value> {
        let frame = self.frame_of(frame_id)?.context("the program has not started")?;
        let Some(id) = id.filter(|id| !id.is_empty()) else {
            return Ok(json!(self.debugger()?.inspect(Some(frame), FocusWorkItem(None)).await?));
        };
        ensure!(id.len() <= 3, "{id:?} is not an id of 1 to 3 numbers");
        let id = std::array::from_fn(|axis| id.get(axis).copied().unwrap_or(0));
        let focus = self.travel(frame, FocusWorkItem(Some(ItemFilter::Item(id)))).await?;
        self.tell_of_resuming(frame);
        Ok(json!(focus))
    }
}
