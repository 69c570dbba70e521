//! Shows any reply, or part of one, as a row that opens to its fields or elements.

use clgdb_model::text::joined;
use serde_json::Value;

use crate::session::tree::{Lvalue, Node, Row};

/// The fields or elements that are not null, with their names.
pub fn parts(data: &Value) -> Vec<(String, &Value)> {
    let fields = data.as_object().into_iter().flatten().map(|(name, part)| (name.clone(), part));
    let elements =
        data.as_array().into_iter().flatten().enumerate().map(|(index, part)| (format!("[{index}]"), part));
    fields.chain(elements).filter(|(_, part)| !part.is_null()).collect()
}

pub fn data_row(name: String, data: &Value, lvalue: Option<Lvalue>) -> Row {
    let node = (!parts(data).is_empty()).then(|| Node::Data(data.clone(), lvalue.clone()));
    Row { name, value: text(data), node, lvalue, ..Row::default() }
}

/// A row for a whole value of a kernel's type.
pub fn typed_row(name: String, data: &Value, lvalue: Option<Lvalue>, type_name: &str) -> Row {
    let row = Row { type_name: Some(type_name.into()), ..data_row(name, data, lvalue) };
    match row.node {
        Some(Node::Data(data, lvalue)) if data.is_array() && !type_name.contains('[') => {
            Row { node: Some(Node::Lanes(data, lvalue)), ..row }
        }
        _ => row,
    }
}

/// Gives a vector's rows the names that OpenCL C has for its lanes.
pub fn name_lanes(mut rows: Vec<Row>) -> Vec<Row> {
    let is_short = rows.len() <= 4;
    for (lane, row) in rows.iter_mut().enumerate() {
        row.name = if is_short { ["x", "y", "z", "w"][lane].into() } else { format!("s{lane:x}") };
    }
    rows
}

/// On one line.
pub fn text(data: &Value) -> String {
    const MOST_PARTS: usize = 16;
    let shown = |show: &dyn Fn(&(String, &Value)) -> String| {
        let parts = parts(data);
        joined(parts.iter().take(MOST_PARTS).map(show), ", ")
            + if parts.len() > MOST_PARTS { ", ..." } else { "" }
    };
    match data {
        Value::String(string) => string.clone(),
        Value::Array(_) => format!("({})", shown(&|(_, part)| text(part))),
        Value::Object(_) if data["file"].is_string() && data["line"].is_u64() => {
            let file = text(&data["file"]);
            format!("{}:{}", file.rsplit('/').next().unwrap_or_default(), data["line"])
        }
        Value::Object(_) => format!("{{{}}}", shown(&|(name, part)| format!("{name} = {}", text(part)))),
        // As the debuggers show a whole float.
        other => other.to_string().trim_end_matches(".0").into(),
    }
}
