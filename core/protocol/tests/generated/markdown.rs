//! Writes the protocol as a page of the manual.

use serde_json::Value;

use crate::schema::{description, fields, notation, variants};
use crate::{Protocol, UPDATE};

const INTRODUCTION: &str = "\
# JSON reference

Each `cl` command has its answer as data. You get that data from `--json` in [the debugger](debugger.md), from
`command` in [Python](python.md), and from the request `clgdb/command` of [the DAP server](dap.md).

Types are in TypeScript's notation. A field with `?` may be left out.
";

pub fn page(protocol: &Protocol) -> String {
    let mut text =
        format!("<!-- Generated from core/protocol. To update it, run {UPDATE} -->\n{INTRODUCTION}");
    text += "\n## Commands\n\n| Command | Data |\n|---|---|\n";
    for (command, reply) in &protocol.commands {
        text += &format!("| `cl {command}` | {} |\n", type_of(reply));
    }
    text += "\n## DAP requests and events\n\n| Name | Arguments | Body |\n|---|---|---|\n";
    for (request, arguments, reply) in &protocol.requests {
        let body = if reply == true { "That command's data".into() } else { type_of(reply) };
        text += &format!("| `{request}` | {} | {body} |\n", type_of(arguments));
    }
    for (event, body) in &protocol.events {
        text += &format!("| `{event}` (event) | | {} |\n", type_of(body));
    }
    text += "\n## Types\n";
    text.extend(protocol.types.iter().map(|(name, schema)| section(name, schema)));
    text
}

fn type_of(schema: &Value) -> String {
    notation(schema, |name| format!("[{name}](#{})", name.to_lowercase())).replace('|', "\\|")
}

fn meaning(schema: &Value) -> String {
    description(schema).unwrap_or_default().replace('|', "\\|")
}

fn section(name: &str, schema: &Value) -> String {
    let mut text = format!("\n### {name}\n\n");
    text.extend(description(schema).map(|about| about + "\n\n"));
    if let Some(fields) = fields(schema) {
        text += "| Field | Type | Meaning |\n|---|---|---|\n";
        text.extend(
            fields
                .iter()
                .map(|it| format!("| `{}` | {} | {} |\n", it.name, type_of(it.schema), meaning(it.schema))),
        );
    } else if let Some(variants) =
        variants(schema).filter(|all| all.iter().any(|it| description(it).is_some()))
    {
        text += "| One of | Meaning |\n|---|---|\n";
        text.extend(
            variants.iter().map(|variant| format!("| {} | {} |\n", type_of(variant), meaning(variant))),
        );
    } else {
        text += &format!("{}\n", type_of(schema));
    }
    text
}
