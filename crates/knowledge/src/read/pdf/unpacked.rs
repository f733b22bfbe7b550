//! Refuses a PDF that would unpack to too much.
//!
//! The extractor is built on an older `lopdf`, which unpacks without limit. So a newer one goes first.

use lopdf::{DecompressError, Document, Error, LoadOptions, Object};

use crate::Reason;

const MOST_PART_BYTES: usize = 64 << 20;
const MOST_BYTES: usize = 1 << 30;

/// Any other fault is left for the extractor to find and name.
pub(super) fn admit(bytes: &[u8]) -> Result<(), Reason> {
    let options =
        LoadOptions { max_decompressed_size: Some(MOST_PART_BYTES), ..LoadOptions::default() };
    let Some(document) = within_limit(Document::load_mem_with_options(bytes, options))? else {
        return Ok(());
    };
    let streams = document.objects.values().filter_map(|object| object.as_stream().ok());
    // Images are never unpacked.
    let streams = streams
        .filter(|it| !matches!(it.dict.get(b"Subtype").and_then(Object::as_name), Ok(b"Image")));
    sum(streams.map(|stream| stream.decompressed_content_with_limit(MOST_PART_BYTES)))?;
    // A page may name one stream many times.
    sum(document.page_iter().map(|id| document.get_page_content_with_limit(id, MOST_PART_BYTES)))
}

fn sum(parts: impl Iterator<Item = Result<Vec<u8>, Error>>) -> Result<(), Reason> {
    let mut bytes = 0;
    for part in parts {
        bytes += within_limit(part)?.map_or(0, |part| part.len());
        if bytes > MOST_BYTES {
            return Err(Reason::TooLarge(format!("{} GiB unpacked", MOST_BYTES >> 30)));
        }
    }
    Ok(())
}

fn within_limit<T>(unpacked: Result<T, Error>) -> Result<Option<T>, Reason> {
    match unpacked {
        Err(Error::Decompress(DecompressError::MemoryLimitExceeded { .. })) => {
            Err(Reason::TooLarge(format!(
                "{} MiB unpacked, in one page or font",
                MOST_PART_BYTES >> 20
            )))
        }
        other => Ok(other.ok()),
    }
}
