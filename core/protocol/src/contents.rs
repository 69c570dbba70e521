//! Replies about the elements of a buffer, an image or an array.

use std::path::PathBuf;

use clgdb_model::number::Number;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::Value;

/// A range of an object's elements.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Elements {
    /// The object's own name if it has one, or else the expression.
    pub object: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// The elements in the whole object. It is unknown for a plain pointer.
    pub count: Option<u64>,
    pub from: u64,
    /// The index after the last element.
    pub to: u64,
    /// The number of values along each axis, outermost first.
    pub shape: Vec<u64>,
    /// What the user should know about the values, such as that a write is still queued.
    pub notes: Vec<String>,
    pub values: Vec<Value>,
}

/// A grid in which each cell sums up a block of elements. The lists of cells go row by row.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub object: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// The cells in a row of the grid.
    pub width: u64,
    pub height: u64,
    /// The elements that a cell covers, across and down.
    pub block: [u64; 2],
    /// The elements in a row of the object.
    pub row_length: u64,
    /// Null for a cell with no finite number, as are `max` and `mean`.
    pub min: Vec<Option<f64>>,
    pub max: Vec<Option<f64>>,
    pub mean: Vec<Option<f64>>,
    /// The NaNs and infinities in each cell.
    pub nonfinite: Vec<u64>,
    pub notes: Vec<String>,
}

/// Statistics of an object. A struct has them in `fields`, and any other type at the top.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Stats {
    pub object: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub elements: u64,
    #[serde(flatten)]
    pub whole: Option<Summary>,
    pub fields: Vec<FieldSummary>,
    pub notes: Vec<String>,
}

/// Statistics of one field of a struct.
#[derive(Debug, Serialize, JsonSchema)]
pub struct FieldSummary {
    pub field: String,
    #[serde(flatten)]
    pub summary: Summary,
}

/// Statistics of some numbers. NaNs and infinities count only in `count`, `nan` and `inf`.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Summary {
    /// The numbers, of which a vector has one in each lane.
    pub count: u64,
    #[schemars(with = "Option<f64>")]
    pub min: Option<Number>,
    #[schemars(with = "Option<f64>")]
    pub max: Option<Number>,
    pub mean: Option<f64>,
    /// The standard deviation.
    pub deviation: Option<f64>,
    pub zeros: u64,
    pub nan: u64,
    pub inf: u64,
    pub histogram: Vec<Bin>,
}

/// One bar of a histogram. For integers both ends are included; for floats, `to` only in the last bin.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Bin {
    pub from: f64,
    pub to: f64,
    pub count: u64,
}

/// The elements that pass a test.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Matches {
    pub object: String,
    pub test: String,
    pub searched: u64,
    /// All the elements that match. `matches` lists only the first ones.
    pub total: u64,
    pub matches: Vec<Match>,
    pub notes: Vec<String>,
}

/// The first number of an element that passes a test.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Match {
    pub index: u64,
    /// The lane or field, such as `.x`. It is empty for a scalar.
    pub part: String,
    #[schemars(with = "Value")]
    pub value: Number,
}

/// How an object differs from a file or from another object.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Differences {
    pub object: String,
    pub other: String,
    pub compared: u64,
    /// All the elements that differ. `differences` lists only the first ones.
    pub total: u64,
    pub differences: Vec<Difference>,
    pub largest: Option<Difference>,
    pub notes: Vec<String>,
}

/// One number that differs.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Difference {
    pub index: u64,
    /// The lane or field, such as `.x`. It is empty for a scalar.
    pub part: String,
    #[schemars(with = "Value")]
    pub value: Number,
    #[schemars(with = "Value")]
    pub other: Number,
}

/// The file that an object's contents were written to.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Saved {
    pub object: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// The number of elements along each axis, outermost first.
    pub shape: Vec<u64>,
    pub file: PathBuf,
    pub notes: Vec<String>,
}

/// An element that was changed, with its values as text.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Written {
    pub object: String,
    pub index: u64,
    pub before: String,
    pub after: String,
    pub notes: Vec<String>,
}

/// How an object has changed since the last stop at which it was compared.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    pub object: String,
    /// How many stops back the earlier contents are from, or 0 for `OBJECT@N+`. Null if there are none, so nothing was compared.
    pub stops_ago: Option<u64>,
    pub compared: u64,
    /// All the elements that have changed. `changes` lists only the first ones.
    pub total: u64,
    pub changes: Vec<ChangedElement>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChangedElement {
    pub index: u64,
    pub before: Value,
    pub after: Value,
}
