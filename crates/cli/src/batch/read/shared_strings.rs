//! Keeps a workbook's text out of memory.
//!
//! An xlsx file holds all of its text in one table, which calamine would load whole. So it is given
//! a temporary copy in which each cell holds its own text.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, Writer};
use rusqlite::Connection;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::extension;
use crate::batch::spool::scratch;

pub(super) fn inlined(path: &Path) -> Result<File> {
    let mut original = ZipArchive::new(BufReader::new(File::open(path)?))?;
    let names = original.file_names().map(|name| Ok(name?.into_owned()));
    let names: Vec<String> = names.collect::<Result<_>>()?;
    let (tables, others): (Vec<_>, Vec<_>) =
        names.iter().partition(|name| name.to_lowercase().ends_with("sharedstrings.xml"));
    let strings = scratch("CREATE TABLE strings (number INTEGER PRIMARY KEY, xml TEXT)")?;
    if let Some(name) = tables.first() {
        store(original.by_name(name)?, &strings)?;
    }
    let mut copy = ZipWriter::new(BufWriter::new(tempfile::tempfile()?));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for name in others {
        let part = original.by_name(name)?;
        if name.to_lowercase().contains("sheet") && extension(Path::new(name)) == "xml" {
            copy.start_file(name, options.large_file(true))?;
            inline(part, &strings, &mut copy)?;
        } else {
            copy.raw_copy_file(part)?;
        }
    }
    Ok(copy.finish()?.into_inner()?)
}

fn store(table: impl Read, strings: &Connection) -> Result<()> {
    let mut reader = Reader::from_reader(BufReader::new(table));
    reader.config_mut().expand_empty_elements = true;
    let mut insert = strings.prepare("INSERT INTO strings (xml) VALUES (?)")?;
    let (mut buffer, mut inner) = (Vec::new(), Vec::new());
    loop {
        match reader.read_event_into(&mut buffer)? {
            Event::Start(item) if item.local_name().as_ref() == "si" => {
                insert.execute([&*reader.read_text_into(item.name(), &mut inner)?])?;
            }
            Event::Eof => return Ok(()),
            _ => {}
        }
        buffer.clear();
        inner.clear();
    }
}

/// Turns `<c t="s"><v>7</v></c>` into `<c t="inlineStr"><is>…</is></c>`.
fn inline(sheet: impl Read, strings: &Connection, copy: impl Write) -> Result<()> {
    let mut reader = Reader::from_reader(BufReader::new(sheet));
    let mut writer = Writer::new(BufWriter::new(copy));
    let mut select = strings.prepare("SELECT xml FROM strings WHERE number = ? + 1")?;
    let (mut buffer, mut inner, mut is_shared) = (Vec::new(), Vec::new(), false);
    loop {
        match reader.read_event_into(&mut buffer)? {
            Event::Start(cell) if cell.local_name().as_ref() == "c" => {
                is_shared = cell.try_get_attribute("t")?.is_some_and(|kind| &*kind.value == "s");
                writer.write_event(Event::Start(if is_shared {
                    as_inline(&cell)
                } else {
                    cell
                }))?;
            }
            Event::Start(value) if is_shared && value.local_name().as_ref() == "v" => {
                let number = reader.read_text_into(value.name(), &mut inner)?;
                if !number.trim().is_empty() {
                    let xml: String = select
                        .query_row([number.trim().parse::<i64>()?], |row| row.get(0))
                        .context("a cell's text is missing")?;
                    write!(writer.get_mut(), "<is>{xml}</is>")?;
                }
            }
            Event::Eof => return Ok(writer.into_inner().flush()?),
            other => writer.write_event(other)?,
        }
        buffer.clear();
        inner.clear();
    }
}

fn as_inline(cell: &BytesStart<'_>) -> BytesStart<'static> {
    let mut inline = cell.to_owned();
    let others = cell.attributes().flatten().filter(|attribute| attribute.key.as_ref() != "t");
    inline.clear_attributes().extend_attributes(others).push_attribute(("t", "inlineStr"));
    inline
}
