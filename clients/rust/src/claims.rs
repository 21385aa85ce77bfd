//! The caller's claims, and their form in protobuf.

use prost_types::{ListValue, Struct, value::Kind};
use serde_json::Value;

/// What has been verified about the caller, for policy rules.
pub type Claims = serde_json::Map<String, Value>;

pub(crate) fn to_struct(claims: Claims) -> Struct {
    Struct { fields: claims.into_iter().map(|(name, value)| (name, to_value(value))).collect() }
}

fn to_value(value: Value) -> prost_types::Value {
    let kind = match value {
        Value::Null => Some(Kind::NullValue(0)),
        Value::Bool(flag) => Some(Kind::BoolValue(flag)),
        Value::Number(number) => number.as_f64().map(Kind::NumberValue),
        Value::String(text) => Some(Kind::StringValue(text)),
        Value::Array(items) => Some(Kind::ListValue(ListValue { values: items.into_iter().map(to_value).collect() })),
        Value::Object(members) => Some(Kind::StructValue(to_struct(members))),
    };
    prost_types::Value { kind }
}
