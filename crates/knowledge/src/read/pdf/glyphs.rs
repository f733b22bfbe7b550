//! Extracts a page's text, and notices the glyphs that its fonts do not give as text.

use pdf_extract::{Document, MediaBox, OutputDev, OutputError, PlainTextOutput, Transform};

/// A page's text, and whether it is whole.
///
/// A few glyphs, such as bullets, may be lost from a whole page. The extractor drops them silently.
pub(super) fn text(document: &Document, page: u32) -> Option<(String, bool)> {
    let mut text = String::new();
    let mut counter = Counter { plain: PlainTextOutput::new(&mut text), all: 0, lost: 0 };
    pdf_extract::output_doc_page(document, &mut counter, page).ok()?;
    let is_whole = counter.lost * 10 <= counter.all;
    Some((text, is_whole))
}

struct Counter<'a> {
    plain: PlainTextOutput<&'a mut String>,
    all: usize,
    lost: usize,
}

impl OutputDev for Counter<'_> {
    fn output_character(
        &mut self,
        place: &Transform,
        width: f64,
        spacing: f64,
        size: f64,
        text: &str,
    ) -> Result<(), OutputError> {
        self.all += 1;
        self.lost += usize::from(matches!(text, "" | "\0" | "\u{fffd}"));
        self.plain.output_character(place, width, spacing, size, text)
    }

    fn begin_page(
        &mut self,
        number: u32,
        media: &MediaBox,
        art: Option<(f64, f64, f64, f64)>,
    ) -> Result<(), OutputError> {
        self.plain.begin_page(number, media, art)
    }

    fn end_page(&mut self) -> Result<(), OutputError> {
        self.plain.end_page()
    }

    fn begin_word(&mut self) -> Result<(), OutputError> {
        self.plain.begin_word()
    }

    fn end_word(&mut self) -> Result<(), OutputError> {
        self.plain.end_word()
    }

    fn end_line(&mut self) -> Result<(), OutputError> {
        self.plain.end_line()
    }
}
