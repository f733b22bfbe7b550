//! The Jinja dialect of flow files.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, ValueKind};
use minijinja::{AutoEscape, Environment, Error, Output, State, UndefinedBehavior, Value};

use super::filters;

/// The most instructions that one rendering may take.
const FUEL: u64 = 2_000_000;

pub(crate) static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut engine = Environment::new();
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build();
    engine.set_syntax(syntax.unwrap_or_default());
    // Names are checked at load. What is undefined later belongs to a step that has not run yet.
    engine.set_undefined_behavior(UndefinedBehavior::Chainable);
    engine.set_auto_escape_callback(|_| AutoEscape::None);
    engine.set_formatter(format);
    engine.set_fuel(Some(FUEL));
    engine.set_recursion_limit(100);
    engine.set_debug(false);
    // With it, a loop could nest a value deep enough to overflow the stack.
    engine.remove_global("namespace");
    engine.add_function("dict", dict);
    engine.add_filter("words", filters::words);
    engine.add_filter("plain", filters::plain);
    engine.add_filter("number", filters::number);
    engine.add_filter("fromjson", filters::fromjson);
    engine.add_filter("matches", filters::matches);
    engine.add_test("matches", filters::matches);
    engine
});

/// Nothing prints as nothing, and data as JSON rather than as Python.
fn format(out: &mut Output<'_>, _: &mut State<'_, '_>, value: &Value) -> Result<(), Error> {
    Ok(out.write_str(&as_text(value))?)
}

pub(super) fn as_text(value: &Value) -> std::sync::Arc<str> {
    match value.kind() {
        ValueKind::None | ValueKind::Undefined => "".into(),
        _ => value
            .to_str()
            .unwrap_or_else(|| serde_json::to_string(value).unwrap_or_default().into()),
    }
}

/// Takes pairs too, as Jinja's does, so that `dict(keys | zip(values))` works.
fn dict(from: Option<Value>, more: Kwargs) -> Result<Value, Error> {
    let from = match from {
        Some(pairs) if matches!(pairs.kind(), ValueKind::Seq | ValueKind::Iterable) => {
            let pair = |pair: Value| {
                Ok((as_text(&pair.get_item_by_index(0)?), pair.get_item_by_index(1)?))
            };
            let pairs = pairs.try_iter()?.map(pair).collect::<Result<Vec<_>, Error>>()?;
            Some(Value::from_pairs(pairs))
        }
        other => other,
    };
    minijinja::functions::dict(from, more)
}
