//! Screens a stream before async-openai reads it.
//!
//! Its reader has no size limit, logs what it cannot decode, and finds nothing in a plain JSON
//! body. It is therefore given well-formed events only, and any trouble as an in-band error.

use std::convert::Infallible;
use std::mem;

use futures_util::stream;
use reqwest::{Body, Response};
use serde_json::{Value, json};

use super::completion::{Completion, REPLY_LIMIT, too_large};
use super::failure::Failure;

/// Events repeat their envelope for every token, so a stream is far longer than its text.
const STREAM_LIMIT: usize = 16 * REPLY_LIMIT;

pub(super) fn screened(response: Response) -> Body {
    Body::wrap_stream(stream::unfold(Some((response, Screen::default())), |open| async {
        let (mut response, mut screen) = open?;
        let goes_on = match response.chunk().await {
            Ok(Some(bytes)) => screen.feed(&bytes).map(|()| true),
            Ok(None) => screen.end().map(|()| false),
            Err(error) => Err(json!({ "message": Failure::from(error).message })),
        };
        let goes_on = goes_on.unwrap_or_else(|error| {
            screen.emit(&json!({ "error": error }).to_string());
            false
        });
        let events = mem::take(&mut screen.events);
        Some((Ok::<_, Infallible>(events), goes_on.then_some((response, screen))))
    }))
}

#[derive(Default)]
struct Screen {
    received: usize,
    /// Whether the body is one JSON document. Its first byte tells; content types are unreliable.
    is_document: Option<bool>,
    after_return: bool,
    line: Vec<u8>,
    data: Vec<u8>,
    events: String,
}

impl Screen {
    fn feed(&mut self, bytes: &[u8]) -> Result<(), Value> {
        self.received += bytes.len();
        let first = || bytes.trim_ascii_start().first().map(|byte| b"{[".contains(byte));
        self.is_document = self.is_document.or_else(first);
        if self.is_document == Some(true) {
            self.data.extend_from_slice(bytes);
        } else {
            for piece in bytes.split_inclusive(|byte| b"\r\n".contains(byte)) {
                self.feed_piece(piece)?;
            }
        }
        let fits =
            self.line.len() + self.data.len() <= REPLY_LIMIT && self.received <= STREAM_LIMIT;
        if fits { Ok(()) } else { Err(too_large()) }
    }

    /// Takes bytes that hold at most one line end, as their last.
    fn feed_piece(&mut self, piece: &[u8]) -> Result<(), Value> {
        let after_return = mem::replace(&mut self.after_return, piece.ends_with(b"\r"));
        match piece {
            b"\n" if after_return => Ok(()),
            [text @ .., b'\r' | b'\n'] => {
                self.line.extend_from_slice(text);
                self.end_line()
            }
            text => {
                self.line.extend_from_slice(text);
                Ok(())
            }
        }
    }

    fn end_line(&mut self) -> Result<(), Value> {
        if self.line.is_empty() {
            return self.end_event();
        }
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
        }
        self.line.clear();
        Ok(())
    }

    fn end_event(&mut self) -> Result<(), Value> {
        match mem::take(&mut self.data).trim_ascii() {
            b"" => {}
            b"[DONE]" => self.emit("[DONE]"),
            json => self.emit(&Completion::screen(json)?.replace(['\r', '\n'], " ")),
        }
        Ok(())
    }

    fn end(&mut self) -> Result<(), Value> {
        self.end_line()?;
        self.end_event()
    }

    fn emit(&mut self, data: &str) {
        self.events.extend(["data: ", data, "\n\n"]);
    }
}
