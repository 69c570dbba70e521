//! Findings in SARIF 2.1.0, which code-scanning services and editors read.

use std::collections::BTreeSet;
use std::path::Path;

use clgdb_model::finding::{Finding, Frame, Kind, Location, user_frame};
use serde_json::{Value, json};

use super::source;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// Files under `root` are named relative to it, since that is how services find them in a repository.
pub fn sarif(findings: &[Finding], root: &Path) -> Value {
    let kinds: BTreeSet<_> = findings.iter().map(|finding| finding.kind).collect();
    let rule = |kind: &Kind| json!({"id": kind, "defaultConfiguration": {"level": kind.usual_severity()}});
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "clgdb",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": kinds.iter().map(rule).collect::<Vec<_>>(),
            }},
            "columnKind": "utf16CodeUnits",
            "originalUriBaseIds": {"SRCROOT": {"uri": format!("file://{}", encoded(&root.join("")))}},
            "results": findings.iter().map(|finding| result(finding, root)).collect::<Vec<_>>(),
        }],
    })
}

fn result(finding: &Finding, root: &Path) -> Value {
    let related = finding.related.iter().enumerate().map(|(id, related)| {
        let mut place = location(related.location.as_ref(), None, root);
        place["id"] = id.into();
        place["message"] = message(&related.label);
        place
    });
    let paragraphs = [Some(&finding.message), finding.detail.as_ref(), finding.help.as_ref()];
    let mut result = json!({
        "ruleId": finding.kind,
        "level": finding.severity,
        "message": message(&clgdb_model::text::joined(paragraphs.into_iter().flatten(), "\n\n")),
        "occurrenceCount": finding.count.max(1),
        "locations": [main_location(finding, root)],
        "relatedLocations": related.collect::<Vec<_>>(),
        "properties": {"kernel": finding.kernel, "call": finding.call, "code": finding.code},
    });
    if let Some(properties) = result["properties"].as_object_mut() {
        properties.retain(|_, value| !value.is_null());
    }
    // The kernel's frames lie inside the call that launched it.
    let frames: Vec<_> =
        finding.kernel_stack.iter().chain(&finding.stack).map(|frame| stack_frame(frame, root)).collect();
    if !frames.is_empty() {
        result["stacks"] = json!([{"frames": frames}]);
    }
    result
}

/// Services refuse a result that has no file. Without a line of its own, a finding stands on the nearest caller that has
/// one, or else on the calling binary, or else on the root.
fn main_location(finding: &Finding, root: &Path) -> Value {
    if let Some(own) = &finding.location {
        return location(Some(own), finding.source_line.as_deref(), root);
    }
    let caller = finding.stack.iter().filter(|frame| !frame.is_binding()).find_map(Frame::location);
    let binary = user_frame(&finding.stack).and_then(Frame::binary).unwrap_or(".");
    location(Some(&caller.unwrap_or(Location { file: binary.into(), line: 1, column: None })), None, root)
}

fn stack_frame(frame: &Frame, root: &Path) -> Value {
    let mut value = json!({"location": location(frame.location().as_ref(), None, root)});
    if let Some(function) = &frame.function {
        value["location"]["logicalLocations"] = json!([{"fullyQualifiedName": function, "kind": "function"}]);
    }
    if let Some(module) = &frame.module {
        value["module"] = module.as_str().into();
    }
    value
}

fn message(text: &str) -> Value {
    // Unescaped, `[0](1)` would be a link, and `{0}` a placeholder.
    json!({"text": text.replace("](", "\\](").replace('{', "{{").replace('}', "}}")})
}

/// `text` is the location's line, if the report has it.
fn location(location: Option<&Location>, text: Option<&str>, root: &Path) -> Value {
    let Some(place @ Location { file, line, .. }) = location else { return json!({}) };
    let artifact = match file.strip_prefix(root).unwrap_or(file) {
        inside if inside.is_relative() => json!({"uri": encoded(inside), "uriBaseId": "SRCROOT"}),
        outside => json!({"uri": format!("file://{}", encoded(outside))}),
    };
    let mut physical = json!({"artifactLocation": artifact});
    if *line > 0 {
        physical["region"] = json!({"startLine": line});
        if let Some(column) = utf16_column(place, text) {
            physical["region"]["startColumn"] = column.into();
        }
    }
    json!({"physicalLocation": physical})
}

/// A finding's column counts bytes, so it can be converted only with the line's text.
fn utf16_column(place: &Location, text: Option<&str>) -> Option<usize> {
    let offset = place.column?.checked_sub(1)? as usize;
    let text = text.map(String::from).or_else(|| source::text_at(place))?;
    Some(1 + text.get(..offset)?.trim_start_matches('\u{feff}').encode_utf16().count())
}

fn encoded(path: &Path) -> String {
    let encode = |byte: &u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(*byte).into()
        }
        _ => format!("%{byte:02X}"),
    };
    path.as_os_str().as_encoded_bytes().iter().map(encode).collect()
}
