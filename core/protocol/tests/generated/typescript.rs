//! Writes the protocol as a TypeScript module.

use serde_json::Value;

use crate::schema::{description, fields, notation};
use crate::{Protocol, UPDATE};

pub fn module(protocol: &Protocol) -> String {
    let mut text = format!("// Generated from core/protocol. To update it, run\n// {UPDATE}\n\n");
    text += "/** The data of each `cl` command. */\nexport interface Commands {\n";
    for (command, reply) in &protocol.commands {
        text += &format!("  {command:?}: {};\n", type_of(reply));
    }
    text += "}\n\n/** The requests that clgdb adds to DAP. */\nexport interface Requests {\n";
    for (request, arguments, reply) in &protocol.requests {
        text +=
            &format!("  {request:?}: {{ arguments: {}; reply: {} }};\n", type_of(arguments), type_of(reply));
    }
    text += "}\n";
    text.extend(protocol.types.iter().map(|(name, schema)| declaration(name, schema)));
    text
}

fn type_of(schema: &Value) -> String {
    notation(schema, str::to_owned)
}

fn comment(indent: &str, schema: &Value) -> String {
    description(schema).map(|text| format!("{indent}/** {text} */\n")).unwrap_or_default()
}

fn declaration(name: &str, schema: &Value) -> String {
    let about = comment("", schema);
    let Some(fields) = fields(schema) else {
        return format!("\n{about}export type {name} = {};\n", type_of(schema));
    };
    let lines = fields
        .iter()
        .map(|it| format!("{}  {}: {};\n", comment("  ", it.schema), it.name, type_of(it.schema)));
    format!("\n{about}export interface {name} {{\n{}}}\n", lines.collect::<String>())
}
