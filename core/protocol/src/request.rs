//! What the DAP server asks of `clgdb-inspect`. Each request does the work of a `cl` command.

use std::ops::Range;

use clgdb_model::stepping::{Earlier, ItemFilter};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::breakpoints::{AddedBreakpoint, ChangedBreakpoints, ListedBreakpoint};
use crate::contents::{Changes, Elements, Overview, Written};
use crate::objects::{FindingList, ObjectFacts, ObjectList, QueueList};
use crate::work_items::{Focus, ItemThreads, Printed};

/// Ties a request to its reply, so that the compiler holds both ends to the same types.
pub trait Request: Into<AnyRequest> {
    type Reply: Serialize + DeserializeOwned + Send + 'static;
}

macro_rules! requests {
    ($($request:ident -> $reply:ty,)*) => {
        /// A request as it travels.
        #[derive(Debug, Serialize, Deserialize)]
        pub enum AnyRequest {
            $($request($request),)*
        }

        $(
            impl Request for $request {
                type Reply = $reply;
            }

            impl From<$request> for AnyRequest {
                fn from(request: $request) -> AnyRequest {
                    AnyRequest::$request(request)
                }
            }
        )*
    };
}

requests! {
    ReadElements -> Elements,
    DrawOverview -> Overview,
    ListChanges -> Changes,
    WriteElement -> Written,
    WatchElement -> ListedBreakpoint,
    AddBreakpoint -> AddedBreakpoint,
    DeleteBreakpoint -> ChangedBreakpoints,
    ListObjects -> ObjectList,
    DescribeObject -> ObjectFacts,
    ListQueues -> QueueList,
    ListFindings -> FindingList,
    ListItemThreads -> ItemThreads,
    FocusWorkItem -> Focus,
    StepBack -> Focus,
    PrintAcrossGroup -> Printed,
}

/// `FROM..TO`, which leaves `TO` out. With no `to` it goes to the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexRange {
    pub from: u64,
    pub to: Option<u64>,
}

impl From<Range<u64>> for IndexRange {
    fn from(range: Range<u64>) -> IndexRange {
        IndexRange { from: range.start, to: Some(range.end) }
    }
}

/// `OBJECT [as TYPE] [FROM..TO] [shape WxH]`: some of an object's elements.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Selection {
    pub object: String,
    pub type_name: Option<String>,
    pub range: Option<IndexRange>,
    /// Outermost first.
    pub shape: Option<Vec<u64>>,
}

/// `OBJECT[INDEX]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Element {
    pub object: String,
    pub index: u64,
}

impl From<Element> for Selection {
    fn from(Element { object, index }: Element) -> Selection {
        Selection { object, range: Some((index..index.saturating_add(1)).into()), ..Selection::default() }
    }
}

/// `cl read`.
#[derive(Debug, Serialize, Deserialize)]
pub struct ReadElements {
    pub selection: Selection,
    pub rows: Option<Rows>,
}

/// `row N [columns FROM..TO]`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rows {
    pub length: u64,
    pub columns: IndexRange,
}

/// `cl overview`.
#[derive(Debug, Serialize, Deserialize)]
pub struct DrawOverview {
    pub selection: Selection,
    /// The most cells across and down.
    pub grid: [u64; 2],
    pub row_length: Option<u64>,
    pub lane: Option<u64>,
}

/// `cl changes`.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListChanges {
    pub selection: Selection,
    pub rows: Option<Rows>,
    /// Lists one change in each block of so many elements across and down. It needs `rows`.
    pub block: Option<[u64; 2]>,
    /// The most changes to list.
    pub most: u64,
}

/// `cl write`.
#[derive(Debug, Serialize, Deserialize)]
pub struct WriteElement {
    pub element: Element,
    /// A lane or a field, such as `.x`. It is empty for the whole element.
    pub path: String,
    /// As the user typed it.
    pub value: String,
}

/// `cl watch`.
#[derive(Debug, Serialize, Deserialize)]
pub struct WatchElement(pub Element);

/// `cl break error`, `cl break finding` or `cl break kernel`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AddBreakpoint {
    pub on: BreakOn,
    /// What the user typed to narrow it, such as `blur item 5`.
    pub filter: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum BreakOn {
    Error,
    Finding,
    Kernel,
}

/// `cl delete NUMBER`.
#[derive(Debug, Serialize, Deserialize)]
pub struct DeleteBreakpoint(pub u32);

/// `cl info LIST FROM..TO`.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListObjects {
    pub category: Category,
    pub range: IndexRange,
}

/// The lists of objects that `cl info` has.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Category {
    Objects,
    Platforms,
    Devices,
    Contexts,
    Buffers,
    Images,
    Samplers,
    Programs,
    Kernels,
    Events,
}

/// `cl info OBJECT`.
#[derive(Debug, Serialize, Deserialize)]
pub struct DescribeObject(pub String);

/// `cl info queues`.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListQueues;

/// `cl info findings`.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListFindings;

/// `cl items`, without the lines.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListItemThreads;

/// `cl item [ITEM]`. With no work-item, the focus stays where it is.
#[derive(Debug, Serialize, Deserialize)]
pub struct FocusWorkItem(pub Option<ItemFilter>);

/// `cl back`.
#[derive(Debug, Serialize, Deserialize)]
pub struct StepBack(pub Earlier);

/// `cl print EXPR`.
#[derive(Debug, Serialize, Deserialize)]
pub struct PrintAcrossGroup(pub String);
