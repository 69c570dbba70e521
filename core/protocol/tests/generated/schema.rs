//! Reads the JSON schemas that schemars derives. Both generated files write types in TypeScript's notation.

use serde_json::Value;

pub struct Field<'a> {
    /// With a `?` at the end if the field may be left out.
    pub name: String,
    pub schema: &'a Value,
}

/// The doc comment, on one line.
pub fn description(schema: &Value) -> Option<String> {
    Some(schema["description"].as_str()?.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// A struct's fields.
pub fn fields(schema: &Value) -> Option<Vec<Field<'_>>> {
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let all = schema["properties"].as_object()?.iter();
    Some(
        all.map(|(name, schema)| Field {
            name: key(name) + if is_required(name) { "" } else { "?" },
            schema,
        })
        .collect(),
    )
}

fn key(name: &str) -> String {
    if name.contains('-') { format!("{name:?}") } else { name.into() }
}

/// An enum's variants.
pub fn variants(schema: &Value) -> Option<&Vec<Value>> {
    schema["oneOf"].as_array().or(schema["anyOf"].as_array())
}

/// The type in TypeScript's notation. `named` writes a reference to another type.
pub fn notation(schema: &Value, named: fn(&str) -> String) -> String {
    alternatives(schema, named).join(" | ")
}

fn alternatives(schema: &Value, named: fn(&str) -> String) -> Vec<String> {
    let mut all = if let Some(reference) = schema["$ref"].as_str() {
        vec![named(reference.trim_start_matches("#/$defs/"))]
    } else if let Some(variants) = variants(schema) {
        variants.iter().flat_map(|variant| alternatives(variant, named)).collect()
    } else if let Some(constant) = schema.get("const") {
        vec![constant.to_string()]
    } else if let Some(constants) = schema["enum"].as_array() {
        constants.iter().map(Value::to_string).collect()
    } else if schema == true {
        vec!["unknown".into()]
    } else {
        let kinds = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        kinds.iter().map(|kind| of_kind(kind.as_str().unwrap_or_default(), schema, named)).collect()
    };
    all.dedup();
    all
}

fn of_kind(kind: &str, schema: &Value, named: fn(&str) -> String) -> String {
    match (kind, fields(schema)) {
        ("integer", _) => "number".into(),
        ("number" | "string" | "boolean" | "null", _) => kind.into(),
        ("array", _) => match (&alternatives(&schema["items"], named)[..], schema["maxItems"].as_u64()) {
            (item, Some(length)) => format!("[{}]", vec![item.join(" | "); length as usize].join(", ")),
            ([item], None) => format!("{item}[]"),
            (item, None) => format!("({})[]", item.join(" | ")),
        },
        ("object", Some(fields)) => {
            let fields =
                fields.iter().map(|field| format!("{}: {}", field.name, notation(field.schema, named)));
            format!("{{ {} }}", fields.collect::<Vec<_>>().join("; "))
        }
        ("object", None) => {
            format!("{{ [name: string]: {} }}", notation(&schema["additionalProperties"], named))
        }
        _ => panic!("the generator does not know this schema: {schema}"),
    }
}
