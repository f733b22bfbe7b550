//! The Responses API, for the models that take tools, or anything, only there.
//!
//! Nothing is stored on the server: each request holds the whole conversation, with the model's
//! earlier reasoning as the encrypted items that it came in.

mod reader;
mod request;

pub(super) use reader::Reader;
pub(super) use request::body;
