//! What fuel does not bound: how deep an expression or a value is, and how large a value.

use std::io::{self, Write};

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Error, ErrorKind};
use serde_json::Value;

use super::TemplateError;

/// A chain of operators is a tree as deep as it is long, and is compiled by recursion.
const MOST_TERMS: usize = 1_000;
const MOST_VALUE_BYTES: usize = 16 << 20;
/// Room for the largest input or reply, with a prompt around it.
const MOST_TEXT_BYTES: usize = 64 << 20;

/// Refuses a template, or one expression, that would overflow the stack.
pub(crate) fn check_length(source: &str, is_expression: bool) -> Result<(), Error> {
    let mut terms = 0;
    let tokens = tokenize(source, is_expression, SyntaxConfig::default()).map_while(Result::ok);
    for (token, _) in tokens {
        match token {
            Token::VariableStart | Token::BlockStart => terms = 0,
            // A long list of plain values is flat.
            Token::Comma
            | Token::Colon
            | Token::Str(_)
            | Token::String(_)
            | Token::Int(_)
            | Token::Float(_) => {}
            _ if terms < MOST_TERMS => terms += 1,
            _ => {
                let cause = format!("an expression has over {MOST_TERMS} names and operators");
                return Err(Error::new(ErrorKind::SyntaxError, cause));
            }
        }
    }
    Ok(())
}

/// Refuses a text that is too long to keep.
pub(super) fn text(text: &str) -> Result<&str, TemplateError> {
    if text.len() > MOST_TEXT_BYTES {
        return Err(TemplateError(format!("the text is over {} MiB", MOST_TEXT_BYTES >> 20)));
    }
    Ok(text)
}

/// A value as JSON. State that doubles or nests with each round is stopped here.
pub(super) fn to_json(value: &minijinja::Value) -> Result<Value, TemplateError> {
    if let Some(string) = value.as_str() {
        return Ok(text(string)?.into());
    }
    let mut json = Capped(Vec::new());
    serde_json::to_writer(&mut json, value).map_err(|error| TemplateError(error.to_string()))?;
    // What was just written can fail to be read only for its depth.
    serde_json::from_slice(&json.0)
        .map_err(|_| TemplateError("the value is nested more than 127 deep".to_owned()))
}

struct Capped(Vec<u8>);

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MOST_VALUE_BYTES {
            return Err(io::Error::other(format!(
                "the value is over {} MiB",
                MOST_VALUE_BYTES >> 20
            )));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
