//! Turns a file into passages.

mod html;
mod markdown;
mod outline;
mod pdf;
mod quiet;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use self::outline::Outline;
pub(crate) use self::quiet::catch_panic;
use crate::{Passage, Reason};

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Markdown,
    Text,
    Html,
    Pdf,
}

/// What could be read of a file, and why the rest could not.
#[derive(Default)]
pub(crate) struct Reading {
    pub passages: Vec<Passage>,
    pub skipped: Option<Reason>,
}

impl Kind {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "md" | "markdown" | "mdx" => Some(Self::Markdown),
            "txt" | "text" | "rst" | "adoc" => Some(Self::Text),
            "html" | "htm" | "xhtml" => Some(Self::Html),
            "pdf" => Some(Self::Pdf),
            _ => None,
        }
    }

    fn most_bytes(self) -> u64 {
        match self {
            Self::Pdf => 256 << 20,
            _ => 32 << 20,
        }
    }

    pub(crate) fn admit(self, bytes: u64) -> Result<(), Reason> {
        if bytes > self.most_bytes() {
            return Err(Reason::TooLarge(format!("{} MiB", self.most_bytes() >> 20)));
        }
        Ok(())
    }

    pub(crate) fn load(self, path: &Path) -> Result<Vec<u8>, Reason> {
        let mut bytes = Vec::new();
        let file = File::open(path).map_err(Reason::unreadable)?;
        file.take(self.most_bytes() + 1).read_to_end(&mut bytes).map_err(Reason::unreadable)?;
        self.admit(bytes.len() as u64).map(|()| bytes)
    }

    pub(crate) fn read(self, file: &str, bytes: &[u8]) -> Reading {
        let mut outline = Outline::new(file);
        let outcome = catch_panic(|| self.fill(&mut outline, bytes));
        let skipped = outcome.unwrap_or_else(|| Err(Reason::unreadable("it is damaged"))).err();
        let passages = match skipped {
            None | Some(Reason::Pages(_)) => outline.finish(),
            Some(_) => Vec::new(),
        };
        let skipped = skipped.or_else(|| passages.is_empty().then_some(Reason::Empty));
        Reading { passages, skipped }
    }

    fn fill(self, outline: &mut Outline, bytes: &[u8]) -> Result<(), Reason> {
        match self {
            Self::Markdown => markdown::read(&text(bytes)?, outline)?,
            Self::Text => outline.paragraphs(&text(bytes)?),
            Self::Html => html::read(&text(bytes)?, outline)?,
            Self::Pdf => pdf::read(bytes, outline)?,
        }
        Ok(())
    }
}

fn text(bytes: &[u8]) -> Result<String, Reason> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err(Reason::NotText);
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
