//! Images as drafts.
//!
//! Events, templates and verdicts carry only an [`ImageDraft`], a few fields that include the
//! file's digest. The files stay in the run's [`Gallery`].

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Content, Image};

/// What stands for an image in a draft or an output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("format" = "image"))]
pub struct ImageDraft {
    /// In pixels.
    pub width: usize,
    /// In pixels.
    pub height: usize,
    /// Such as `image/png`.
    pub media_type: String,
    /// The size of the file.
    pub bytes: usize,
    /// The SHA-256 of the file.
    pub sha256: String,
}

impl ImageDraft {
    /// The image that `value` stands for, if it stands for one.
    pub fn read(value: &Value) -> Option<Self> {
        value.get("sha256").and_then(|_| Self::deserialize(value).ok())
    }

    /// The same, of a whole draft.
    pub fn of(content: &Content) -> Option<Self> {
        Self::read(content.data()?)
    }

    /// Every image that `content` is or holds, in order.
    pub fn within(content: &Content) -> Vec<Self> {
        let (mut found, mut pending) = (Vec::new(), Vec::from_iter(content.data()));
        while let Some(value) = pending.pop() {
            match (Self::read(value), value) {
                (Some(image), _) => found.push(image),
                (None, Value::Array(items)) => pending.extend(items.iter().rev()),
                (None, Value::Object(fields)) => pending.extend(fields.values().rev()),
                _ => {}
            }
        }
        found
    }
}

impl fmt::Display for ImageDraft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{} image", self.width, self.height)
    }
}

impl From<&Image> for ImageDraft {
    fn from(image: &Image) -> Self {
        Self {
            width: image.width(),
            height: image.height(),
            media_type: image.media_type().to_owned(),
            bytes: image.bytes().len(),
            sha256: image.sha256().to_owned(),
        }
    }
}

impl From<&Image> for Content {
    fn from(image: &Image) -> Self {
        json!(ImageDraft::from(image)).into()
    }
}

/// The images that a run has made.
#[derive(Clone, Debug, Default)]
pub struct Gallery(BTreeMap<String, Image>);

impl Gallery {
    /// Keeps these.
    pub fn add(&mut self, images: &[Image]) {
        self.0.extend(images.iter().map(|image| (image.sha256().to_owned(), image.clone())));
    }

    /// The image whose file has this SHA-256.
    pub fn get(&self, sha256: &str) -> Option<&Image> {
        self.0.get(sha256)
    }

    /// The images that `contents` are or hold, in order and each once.
    pub fn within<'a>(&self, contents: impl IntoIterator<Item = &'a Content>) -> Vec<Image> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let mut unseen = self.0.clone();
        let named = contents.into_iter().flat_map(ImageDraft::within);
        named.filter_map(|image| unseen.remove(&image.sha256)).collect()
    }
}
