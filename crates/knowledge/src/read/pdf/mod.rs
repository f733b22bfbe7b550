//! PDF, a page at a time, so that one bad page does not lose the rest.

mod glyphs;
mod unpacked;

use pdf_extract::content::Content;
use pdf_extract::{Dictionary, Document, Object, ObjectId, Stream};

use super::{Outline, catch_panic};
use crate::Reason;

const MOST_PAGES: usize = 10_000;
/// How deeply pages and the forms drawn on them may nest.
const MOST_DEPTH: usize = 32;
const MOST_DRAWINGS: usize = 100_000;

pub(super) fn read(bytes: &[u8], outline: &mut Outline) -> Result<(), Reason> {
    unpacked::admit(bytes)?;
    let mut document = Document::load_mem(bytes).map_err(|error| match error {
        pdf_extract::Error::Decryption(_) | pdf_extract::Error::InvalidPassword => {
            Reason::Encrypted
        }
        _ => Reason::unreadable("it is damaged, or not a PDF"),
    })?;
    // Loading has already decrypted a file whose password is empty.
    if document.is_encrypted() {
        return Err(Reason::Encrypted);
    }
    let pages = document.get_pages();
    if pages.len() > MOST_PAGES {
        return Err(Reason::TooLarge(format!("{MOST_PAGES} pages")));
    }
    empty_images(&mut document);
    outline.title(&title(&document).unwrap_or_default());

    let (mut unread, mut has_text, mut is_damaged) = (Vec::new(), false, pages.is_empty());
    for (number, id) in pages {
        let page = catch_panic(|| page(&document, number, id)).flatten().unwrap_or_default();
        let is_written = page.text.contains(char::is_alphanumeric);
        if is_written {
            outline.page(number);
            outline.paragraphs(&join_hyphenated(&page.text));
        }
        if !page.is_whole || (page.has_drawings && !is_written) {
            unread.push(number);
        }
        has_text |= is_written;
        is_damaged |= !page.is_whole;
    }
    match (has_text, is_damaged) {
        (true, _) if unread.is_empty() => Ok(()),
        (true, _) => Err(Reason::Pages(unread)),
        (false, true) => Err(Reason::unreadable("it is damaged, or uses unsupported fonts")),
        (false, false) => Err(Reason::Scanned),
    }
}

#[derive(Default)]
struct Page {
    text: String,
    is_whole: bool,
    has_drawings: bool,
}

fn page(document: &Document, number: u32, id: ObjectId) -> Option<Page> {
    let mut drawings = 0;
    if let Some(resources) = resources(document, id)?.first().filter(|it| it.has(b"XObject")) {
        count_drawings(
            document,
            &document.get_page_content(id).ok()?,
            resources,
            0,
            &mut drawings,
        )?;
    }
    let (text, is_whole) = glyphs::text(document, number)?;
    Some(Page { text, is_whole, has_drawings: drawings > 0 })
}

/// The resources of a page and of its ancestors, or none if it is its own ancestor.
///
/// The extractor follows loops, here and among forms, until the stack overflows. That would end
/// the process, so they are looked for first.
fn resources(document: &Document, page: ObjectId) -> Option<Vec<&Dictionary>> {
    let line = std::iter::successors(document.get_dictionary(page).ok(), |node| {
        dictionary(document, node, b"Parent")
    });
    let line: Vec<_> = line.take(MOST_DEPTH + 1).collect();
    let resources = line.iter().filter_map(|node| dictionary(document, node, b"Resources"));
    (line.len() <= MOST_DEPTH).then(|| resources.collect())
}

/// Counts the images and forms that `content` draws, or gives none if they have no end.
fn count_drawings(
    document: &Document,
    content: &[u8],
    resources: &Dictionary,
    depth: usize,
    count: &mut usize,
) -> Option<()> {
    let Some(drawable) = dictionary(document, resources, b"XObject") else { return Some(()) };
    for operation in Content::decode(content).ok()?.operations {
        if operation.operator != "Do" {
            continue;
        }
        *count += 1;
        if depth == MOST_DEPTH || *count > MOST_DRAWINGS {
            return None;
        }
        let name = operation.operands.first()?.as_name().ok()?;
        let form = drawable.get_deref(name, document).and_then(Object::as_stream).ok()?;
        let resources = dictionary(document, &form.dict, b"Resources").unwrap_or(resources);
        let content = form.decompressed_content().unwrap_or_else(|_| form.content.clone());
        count_drawings(document, &content, resources, depth + 1, count)?;
    }
    Some(())
}

/// The extractor would unpack each image, and read its pixels as drawing commands.
fn empty_images(document: &mut Document) {
    for object in document.objects.values_mut() {
        if let Object::Stream(stream) = object
            && matches!(stream.dict.get(b"Subtype").and_then(Object::as_name), Ok(b"Image"))
        {
            *stream = Stream::new(Dictionary::new(), Vec::new());
        }
    }
}

fn title(document: &Document) -> Option<String> {
    let info = dictionary(document, &document.trailer, b"Info")?;
    pdf_extract::decode_text_string(info.get_deref(b"Title", document).ok()?).ok()
}

fn dictionary<'a>(
    document: &'a Document,
    within: &'a Dictionary,
    key: &[u8],
) -> Option<&'a Dictionary> {
    within.get_deref(key, document).and_then(Object::as_dict).ok()
}

/// Mends the words that typesetting broke at the end of a line.
fn join_hyphenated(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    for (place, piece) in text.split("-\n").enumerate() {
        let is_one_word =
            joined.ends_with(char::is_lowercase) && piece.starts_with(char::is_lowercase);
        if place > 0 && !is_one_word {
            joined.push_str("-\n");
        }
        joined.push_str(piece);
    }
    joined
}
