//! Findings in SARIF 2.1.0, which code-scanning services and editors read.

use std::collections::BTreeSet;
use std::path::Path;

use clgdb_model::finding::{Finding, Frame, Kind, Location};
use serde_json::{Value, json};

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
            "originalUriBaseIds": {"SRCROOT": {"uri": format!("file://{}", encoded(&root.join("")))}},
            "results": findings.iter().map(|finding| result(finding, root)).collect::<Vec<_>>(),
        }],
    })
}

fn result(finding: &Finding, root: &Path) -> Value {
    let related = finding.related.iter().enumerate().map(|(id, related)| {
        let mut place = location(related.location.as_ref(), root);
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
        "locations": finding.location.iter().map(|place| location(Some(place), root)).collect::<Vec<_>>(),
        "relatedLocations": related.collect::<Vec<_>>(),
        "properties": {"kernel": finding.kernel, "call": finding.call, "code": finding.code},
    });
    if let Some(properties) = result["properties"].as_object_mut() {
        properties.retain(|_, value| !value.is_null());
    }
    if !finding.stack.is_empty() {
        let frames: Vec<_> = finding.stack.iter().map(|frame| stack_frame(frame, root)).collect();
        result["stacks"] = json!([{"frames": frames}]);
    }
    result
}

fn stack_frame(frame: &Frame, root: &Path) -> Value {
    let mut value = json!({"location": location(frame.location().as_ref(), root)});
    if let Some(function) = &frame.function {
        value["location"]["logicalLocations"] = json!([{"fullyQualifiedName": function, "kind": "function"}]);
    }
    if let Some(module) = &frame.module {
        value["module"] = module.as_str().into();
    }
    value
}

fn message(text: &str) -> Value {
    // Unescaped, `[0](1)` would be a link.
    json!({"text": text.replace("](", "\\](")})
}

fn location(location: Option<&Location>, root: &Path) -> Value {
    let Some(Location { file, line, column }) = location else { return json!({}) };
    let artifact = match file.strip_prefix(root).unwrap_or(file) {
        inside if inside.is_relative() => json!({"uri": encoded(inside), "uriBaseId": "SRCROOT"}),
        outside => json!({"uri": format!("file://{}", encoded(outside))}),
    };
    let mut physical = json!({"artifactLocation": artifact});
    if *line > 0 {
        physical["region"] = json!({"startLine": line});
        if let Some(column @ 1..) = *column {
            physical["region"]["startColumn"] = column.into();
        }
    }
    json!({"physicalLocation": physical})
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
