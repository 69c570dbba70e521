//! Generates the extension's types and the JSON reference, and fails if the committed copies differ.

mod markdown;
mod schema;
mod typescript;

use std::path::Path;

use clgdb_model::finding::Finding;
use clgdb_protocol::breakpoints::*;
use clgdb_protocol::contents::*;
use clgdb_protocol::editor::*;
use clgdb_protocol::history::*;
use clgdb_protocol::objects::*;
use clgdb_protocol::session::*;
use clgdb_protocol::work_items::*;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

const UPDATE: &str = "UPDATE_GENERATED=1 cargo test --release -p clgdb-protocol";

/// The public part of the protocol, as JSON schemas.
struct Protocol {
    /// Each `cl` command, with its reply.
    commands: Vec<(&'static str, Value)>,
    /// Each DAP request, with its arguments and its reply.
    requests: Vec<(&'static str, Value, Value)>,
    /// Each DAP event, with its body.
    events: Vec<(&'static str, Value)>,
    /// The named types that those refer to.
    types: Map<String, Value>,
}

fn protocol() -> Protocol {
    let mut sent = SchemaGenerator::new(SchemaSettings::default().for_serialize());
    let mut received = SchemaGenerator::new(SchemaSettings::default().for_deserialize());
    macro_rules! sent {
        ($type:ty) => {
            sent.subschema_for::<$type>().to_value()
        };
    }
    macro_rules! received {
        ($type:ty) => {
            received.subschema_for::<$type>().to_value()
        };
    }
    let commands = vec![
        ("read", sent!(Elements)),
        ("stats", sent!(Stats)),
        ("overview", sent!(Overview)),
        ("find", sent!(Matches)),
        ("diff", sent!(Differences)),
        ("changes", sent!(Changes)),
        ("save", sent!(Saved)),
        ("write", sent!(Written)),
        ("info OBJECT", sent!(ObjectFacts)),
        ("info LIST", sent!(ObjectList)),
        ("info queues", sent!(QueueList)),
        ("info findings", sent!(FindingList)),
        ("info breakpoints", sent!(BreakpointList)),
        ("calls", sent!(CallList)),
        ("log", sent!(BuildLog)),
        ("source", sent!(ProgramText)),
        ("break", sent!(AddedBreakpoint)),
        ("watch", sent!(ListedBreakpoint)),
        ("delete", sent!(ChangedBreakpoints)),
        ("enable", sent!(ChangedBreakpoints)),
        ("disable", sent!(ChangedBreakpoints)),
        ("item", sent!(Focus)),
        ("back", sent!(Focus)),
        ("where", sent!(LaunchStack)),
        ("items", sent!(WorkGroup)),
        ("print", sent!(Printed)),
        ("lines", sent!(TracedLines)),
        ("launches", sent!(PastLaunches)),
        ("why", sent!(Origin)),
        ("reload", sent!(Reloaded)),
        ("capture", sent!(Captured)),
        ("set", sent!(SettingList)),
        ("show", sent!(SettingList)),
        ("help", sent!(Help)),
    ];
    let requests = vec![
        ("clgdb/command", received!(CommandArguments), json!(true)),
        ("clgdb/elements", received!(ElementsArguments), sent!(Elements)),
        ("clgdb/overview", received!(OverviewArguments), sent!(Overview)),
        ("clgdb/changes", received!(ChangesArguments), sent!(Changes)),
        ("clgdb/workItem", received!(WorkItemArguments), sent!(Focus)),
    ];
    let events = vec![("clgdb/finding", sent!(Finding)), ("clgdb/pausedOutside", sent!(PausedOutside))];
    // These are only ever flattened into others, and the extension names them.
    _ = [sent!(Summary), sent!(Identity)];
    // `clgdb diff` prints this.
    _ = sent!(RunDifference);
    let mut types = sent.take_definitions(true);
    types.extend(received.take_definitions(true));
    types.sort_keys();
    Protocol { commands, requests, events, types }
}

fn assert_up_to_date(file: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == generated, "{file} is stale. Run: {UPDATE}");
}

#[test]
fn the_extensions_types_are_up_to_date() {
    assert_up_to_date("vscode-ext/src/common/protocol.ts", &typescript::module(&protocol()));
}

#[test]
fn the_json_reference_is_up_to_date() {
    assert_up_to_date("docs/json.md", &markdown::page(&protocol()));
}
