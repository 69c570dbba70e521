//! clgdb's own requests, on which views such as a buffer viewer are built. Each is one `cl` command.

use anyhow::{Context, Result};
use clgdb_model::text::joined;
use serde::Deserialize;
use serde_json::Value;

use crate::session::Session;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Command {
    command: String,
    frame_id: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Elements {
    object: String,
    #[serde(rename = "type")]
    type_name: Option<String>,
    start: Option<u64>,
    count: Option<u64>,
    row_length: Option<u64>,
    columns: Option<[u64; 2]>,
    frame_id: Option<usize>,
}

impl Elements {
    /// As `cl read` takes them.
    fn words(&self) -> String {
        let mut words = self.object.clone();
        words.extend(self.type_name.iter().filter(|name| !name.is_empty()).map(|name| format!(" as {name}")));
        if self.start.is_some() || self.count.is_some() {
            let start = self.start.unwrap_or(0);
            words +=
                &format!(" {start}..{}", joined(self.count.map(|count| start.saturating_add(count)), ""));
        }
        words
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    #[serde(flatten)]
    elements: Elements,
    lane: Option<u64>,
    width: u64,
    height: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkItem {
    id: Option<Vec<u64>>,
    frame_id: Option<usize>,
}

/// Turns the numbers that would not survive JavaScript into text, as a NaN is already.
fn keep_exact(value: &mut Value) {
    const MOST_EXACT: u128 = (1 << 53) - 1;
    match value {
        Value::Array(parts) => parts.iter_mut().for_each(keep_exact),
        Value::Object(fields) => fields.values_mut().for_each(keep_exact),
        Value::Number(number) => match number.as_i128() {
            Some(whole) if whole.unsigned_abs() > MOST_EXACT => *value = whole.to_string().into(),
            None if number.as_f64().is_some_and(|it| it == 0.0 && it.is_sign_negative()) => {
                *value = "-0".into();
            }
            _ => {}
        },
        _ => {}
    }
}

/// For the elements of `cl read`, and the work-items' values of `cl print`.
fn with_exact_values(mut data: Value) -> Value {
    ["values", "items"].into_iter().for_each(|field| data.get_mut(field).into_iter().for_each(keep_exact));
    data
}

impl Session {
    pub(super) async fn command(&mut self, Command { command, frame_id }: Command) -> Result<Value> {
        let line = command.strip_prefix("cl ").unwrap_or(&command);
        self.debugger()?.cl(self.place_of(frame_id)?, line).await.map(with_exact_values)
    }

    pub(super) async fn elements(&mut self, elements: Elements) -> Result<Value> {
        let mut command = format!("read {}", elements.words());
        command.extend(elements.row_length.map(|length| format!(" row {length}")));
        command.extend(elements.columns.map(|[from, to]| format!(" columns {from}..{to}")));
        self.command(Command { command, frame_id: elements.frame_id }).await
    }

    pub(super) async fn overview(&mut self, arguments: Overview) -> Result<Value> {
        let Overview { elements, lane, width, height } = arguments;
        let mut line = format!("overview {} in {width}x{height}", elements.words());
        line.extend(elements.row_length.map(|length| format!(" row {length}")));
        line.extend(lane.map(|lane| format!(" lane {lane}")));
        self.debugger()?.cl(self.place_of(elements.frame_id)?, &line).await
    }

    pub(super) async fn work_item(&mut self, WorkItem { id, frame_id }: WorkItem) -> Result<Value> {
        let place = self.place_of(frame_id)?.context("the program has not started")?;
        match id {
            Some(id) => self.travel(place, &format!("item {}", joined(id, ","))).await,
            None => self.debugger()?.cl(Some(place), "item").await,
        }
    }
}
