//! Reads a streamed reply: server-sent events of JSON, or one JSON document in their place.

use std::mem;
use std::time::Duration;

use bytes::{Buf, Bytes};
use serde::de::DeserializeOwned;

use super::completion::{REPLY_LIMIT, too_large};
use super::failure::Failure;
use crate::net::Body;

/// Events repeat their envelope for every token, so a stream is far longer than its text.
const STREAM_LIMIT: usize = 16 * REPLY_LIMIT;
/// How long the end of the body may lag behind the last event.
const LAST_BYTES: Duration = Duration::from_millis(100);

pub(super) struct Events {
    /// `None` once it has ended.
    body: Option<Body>,
    unread: Bytes,
    received: usize,
    /// Whether the body is one JSON document. Its first byte tells; content types are unreliable.
    is_document: Option<bool>,
    after_return: bool,
    line: Vec<u8>,
    data: Vec<u8>,
}

impl Events {
    pub(super) fn new(body: Body) -> Self {
        Self {
            body: Some(body),
            unread: Bytes::new(),
            received: 0,
            is_document: None,
            after_return: false,
            line: Vec::new(),
            data: Vec::new(),
        }
    }

    /// The next event, or `None` at the end.
    pub(super) async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Failure> {
        loop {
            let has_more = self.read_event().await?;
            let event = match self.data.trim_ascii() {
                b"" if has_more => None,
                b"" => return Ok(None),
                b"[DONE]" => {
                    self.finish().await;
                    return Ok(None);
                }
                json => Some(serde_json::from_slice(json).map_err(|_| Failure::unreadable(json))?),
            };
            self.data.clear();
            if event.is_some() {
                return Ok(event);
            }
        }
    }

    /// A connection can be used again only if its reply is read to the end.
    async fn finish(&mut self) {
        self.unread = Bytes::new();
        if let Some(body) = self.body.take() {
            let _ = tokio::time::timeout(LAST_BYTES, body.whole(REPLY_LIMIT)).await;
        }
    }

    /// Reads to the end of an event. Returns whether another may follow.
    async fn read_event(&mut self) -> Result<bool, Failure> {
        loop {
            while !self.unread.is_empty() {
                if self.read_line() {
                    return Ok(true);
                }
            }
            if self.line.len() + self.data.len() > REPLY_LIMIT || self.received > STREAM_LIMIT {
                return Err(Failure::in_band(&too_large()));
            }
            // The connection can fill its buffer again only once nothing points into it.
            self.unread = Bytes::new();
            let Some(body) = &mut self.body else { return Ok(false) };
            if let Some(bytes) = body.next().await? {
                self.take(bytes);
            } else {
                self.body = None;
                self.end_line();
            }
        }
    }

    fn take(&mut self, bytes: Bytes) {
        self.received += bytes.len();
        let first = || bytes.trim_ascii_start().first().map(|byte| b"{[".contains(byte));
        self.is_document = self.is_document.or_else(first);
        if self.is_document == Some(true) {
            self.data.extend_from_slice(&bytes);
        } else {
            self.unread = bytes;
        }
    }

    /// Reads up to the next line end. Returns whether that ends an event.
    fn read_line(&mut self) -> bool {
        let end = self.unread.iter().position(|byte| matches!(byte, b'\r' | b'\n'));
        let length = end.map_or(self.unread.len(), |end| end + 1);
        let piece = &self.unread[..length];
        let after_return = mem::replace(&mut self.after_return, piece.ends_with(b"\r"));
        let ends_line = end.is_some() && !(after_return && piece == b"\n");
        self.line.extend_from_slice(&piece[..end.unwrap_or(length)]);
        self.unread.advance(length);
        ends_line && self.end_line()
    }

    /// Returns whether the line was blank.
    fn end_line(&mut self) -> bool {
        let is_blank = self.line.is_empty();
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        self.data.extend_from_slice(line.strip_prefix(b"data:").unwrap_or_default());
        self.line.clear();
        is_blank
    }
}
