//! A value of any of a kernel's types.

use std::collections::BTreeMap;

use clgdb_model::number::Number;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A value of one of a kernel's types. A vector or an array is a list, and a struct is an object. A NaN or
/// an infinity is the text `nan`, `inf` or `-inf`. The DAP server also sends `-0` and integers beyond 2^53
/// as text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Value {
    Unsigned(u64),
    Signed(i64),
    Double(f64),
    // Written with a float's few digits. It is read back as a `Double` with the same digits.
    Float(f32),
    Text(String),
    List(Vec<Value>),
    Fields(#[schemars(with = "BTreeMap<String, Value>")] Box<IndexMap<String, Value>>),
    Void,
}

impl From<Number> for Value {
    fn from(number: Number) -> Value {
        match number {
            Number::Integer(value) if value < 0 => Value::Signed(value as i64),
            Number::Integer(value) => Value::Unsigned(value as u64),
            _ if !number.to_f64().is_finite() => Value::Text(number.to_string()),
            Number::Float(value) => Value::Float(value),
            _ => Value::Double(number.to_f64()),
        }
    }
}

impl Value {
    /// The lane or field at a path such as `.corners[2]`. An empty path gives the whole value.
    pub fn part(&self, path: &str) -> Option<&Value> {
        let mut steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
        steps.try_fold(self, |value, step| match value {
            Value::List(items) => items.get(step.parse::<usize>().ok()?),
            Value::Fields(fields) => fields.get(step),
            _ => None,
        })
    }

    /// Turns each number that JavaScript would change into text.
    pub fn protect_from_javascript(&mut self) {
        const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
        match self {
            Value::Unsigned(value) if *value > MAX_SAFE_INTEGER => *self = Value::Text(value.to_string()),
            Value::Signed(value) if value.unsigned_abs() > MAX_SAFE_INTEGER => {
                *self = Value::Text(value.to_string());
            }
            Value::Double(value) if *value == 0.0 && value.is_sign_negative() => {
                *self = Value::Text("-0".into())
            }
            Value::List(items) => items.iter_mut().for_each(Value::protect_from_javascript),
            Value::Fields(fields) => fields.values_mut().for_each(Value::protect_from_javascript),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STRUCT: &str = r#"{"z":[0.1,-0.0,"nan"],"a":{"big":18446744073709551615,"small":-3}}"#;

    #[test]
    fn digits_and_the_order_of_fields_survive_a_round_trip() {
        let value: Value = serde_json::from_str(STRUCT).unwrap();
        assert_eq!(serde_json::to_string(&value).unwrap(), STRUCT);
        assert_eq!(value.part(".z[0]"), Some(&Value::Double(0.1)));
        assert_eq!([".z[3]", ".a.small.x"].map(|path| value.part(path)), [None, None]);
    }

    #[test]
    fn javascript_gets_as_text_only_what_it_would_change() {
        let mut value: Value = serde_json::from_str(STRUCT).unwrap();
        value.protect_from_javascript();
        let expected = r#"{"z":[0.1,"-0","nan"],"a":{"big":"18446744073709551615","small":-3}}"#;
        assert_eq!(serde_json::to_string(&value).unwrap(), expected);
    }
}
