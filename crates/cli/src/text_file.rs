//! Reads text that a user saved or piped.

use std::io::{self, Read};

/// As much as a run accepts in all of its inputs.
const MOST_BYTES: u64 = 16 << 20;

/// Reads UTF-8, or the UTF-16 that Windows tools save, without its byte-order mark.
pub(crate) fn read(source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    encoding_rs_io::DecodeReaderBytes::new(source).take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(io::Error::other(format!("it is over the limit of {} MiB", MOST_BYTES >> 20)));
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| io::Error::other("it is not UTF-8 text"))
}
