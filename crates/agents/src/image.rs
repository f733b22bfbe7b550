//! A picture that a model made, or is shown.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use imagesize::ImageType;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};

/// A PNG, JPEG, WebP or GIF file. Cloning it shares it. It serializes as its `data:` URL.
#[derive(Clone, PartialEq, Eq)]
pub struct Image(Arc<File>);

#[derive(PartialEq, Eq)]
struct File {
    sha256: String,
    media_type: &'static str,
    width: usize,
    height: usize,
    bytes: Vec<u8>,
}

/// Why some data is not an [`Image`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not a PNG, JPEG, WebP or GIF image")]
pub struct NotAnImage;

/// What kind of image a [`Request`](crate::Request) asks for. What is not set is not sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct ImageOrder {
    /// A width and a height in pixels, such as `1536x1024`, or `auto`.
    #[schemars(pattern("^(auto|[1-9][0-9]*x[1-9][0-9]*)$"))]
    pub size: Option<String>,
}

impl Image {
    /// Reads the format and the size from the file's own header.
    pub fn new(bytes: Vec<u8>) -> Result<Self, NotAnImage> {
        let media_type = match imagesize::image_type(&bytes) {
            Ok(ImageType::Png) => "image/png",
            Ok(ImageType::Jpeg) => "image/jpeg",
            Ok(ImageType::Webp) => "image/webp",
            Ok(ImageType::Gif) => "image/gif",
            _ => return Err(NotAnImage),
        };
        let size = imagesize::blob_size(&bytes).map_err(|_| NotAnImage)?;
        let sha256 = hex::encode(Sha256::digest(&bytes));
        Ok(Self(Arc::new(File {
            sha256,
            media_type,
            width: size.width,
            height: size.height,
            bytes,
        })))
    }

    /// Reads a file in base64, alone or as a `data:` URL.
    pub fn from_base64(text: &str) -> Result<Self, NotAnImage> {
        let encoded = text.rsplit_once(',').map_or(text, |(_, encoded)| encoded);
        Self::new(STANDARD.decode(encoded.trim()).map_err(|_| NotAnImage)?)
    }

    /// The file.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The SHA-256 of the file, in hexadecimal.
    pub fn sha256(&self) -> &str {
        &self.0.sha256
    }

    /// Such as `image/png`.
    pub fn media_type(&self) -> &'static str {
        self.0.media_type
    }

    /// Such as `png`.
    pub fn extension(&self) -> &'static str {
        self.0.media_type.trim_start_matches("image/")
    }

    /// In pixels.
    pub fn width(&self) -> usize {
        self.0.width
    }

    /// In pixels.
    pub fn height(&self) -> usize {
        self.0.height
    }

    /// The file as a base64 `data:` URL.
    pub fn data_url(&self) -> String {
        let mut url = format!("data:{};base64,", self.media_type());
        STANDARD.encode_string(self.bytes(), &mut url);
        url
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}x{} {}", self.media_type(), self.width(), self.height(), self.sha256())
    }
}

impl Serialize for Image {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.data_url())
    }
}

impl<'de> Deserialize<'de> for Image {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_base64(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
