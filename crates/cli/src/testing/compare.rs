//! Compares what a case expects with what happened.

use redraft_graph::Place;
use serde_json::Value;

use super::report::Failure;

/// Adds a failure for each innermost part that differs. A map need only hold the keys that are
/// expected, and `{ contains: TEXT }` matches any text that holds it.
pub(super) fn compare(
    name: &str,
    expected: &Value,
    actual: &Value,
    at: Place<'_>,
    failures: &mut Vec<Failure>,
) {
    let is_met = match (expected, actual) {
        (Value::Object(keys), Value::String(text)) if keys.len() == 1 => {
            expected["contains"].as_str().is_some_and(|part| text.contains(part))
        }
        (Value::Object(expected), Value::Object(_)) => {
            for (key, expected) in expected {
                compare(&format!("{name}.{key}"), expected, &actual[key], at.key(key), failures);
            }
            true
        }
        // A list of names reads better whole.
        (Value::Array(expected), Value::Array(actual))
            if expected.len() == actual.len() && !expected.iter().all(Value::is_string) =>
        {
            for (index, (expected, actual)) in expected.iter().zip(actual).enumerate() {
                compare(&format!("{name}[{index}]"), expected, actual, at.item(index), failures);
            }
            true
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        _ => expected == actual,
    };
    if !is_met {
        failures.push(Failure {
            expected: Some(expected.clone()),
            actual: Some(actual.clone()),
            ..Failure::new(format!("`{name}` differs"), at.key_location())
        });
    }
}
