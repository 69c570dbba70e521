//! The arguments of the requests, and the bodies of the events, that clgdb adds to the Debug Adapter Protocol.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandArguments {
    /// A `cl` command, such as `info buffers`.
    pub command: String,
    /// The frame in which expressions are evaluated. The default is the frame of the stop.
    pub frame_id: Option<usize>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ViewArguments {
    /// A name such as `buffer#3`, an expression of the program, or `KERNEL.ARG`.
    pub object: String,
    /// The type to read the elements as. The default, or an empty text, is the object's own.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    pub start: Option<u64>,
    pub count: Option<u64>,
    /// Lays the elements out in rows of this length.
    pub row_length: Option<u64>,
    /// The frame in which `object` is evaluated. The default is the frame of the stop.
    pub frame_id: Option<usize>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ElementsArguments {
    #[serde(flatten)]
    pub view: ViewArguments,
    /// Keeps these columns of each row, from the first up to but not including the second.
    pub columns: Option<[u64; 2]>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ChangesArguments {
    #[serde(flatten)]
    pub elements: ElementsArguments,
    /// Lists one change in each block of so many elements across and down, as in an overview's cells.
    pub block: Option<[u64; 2]>,
    /// The most changes to list. The default, and the limit, is 65,536.
    pub most: Option<u64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct OverviewArguments {
    #[serde(flatten)]
    pub view: ViewArguments,
    /// Takes only this number of each vector or struct, counted from 0.
    pub lane: Option<u64>,
    /// The most cells that the grid may have across.
    pub width: u64,
    /// The most cells that the grid may have down.
    pub height: u64,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkItemArguments {
    /// The global id to move the focus to, of one to three numbers. A `stopped` event follows a move.
    pub id: Option<Vec<u64>>,
    pub frame_id: Option<usize>,
}

/// A pause has stopped in the host, since the kernel that it waits for runs on the device.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PausedOutside {
    pub kernel: String,
}
