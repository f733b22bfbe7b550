//! From files to typed values that remember where they were written.

mod shape;
mod source;
mod syntax;
mod yaml;

pub(crate) use source::Files;
pub use source::Source;
pub use yaml::{Document, Place};

use std::path::Path;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{Code, Location, Problems};

impl Document {
    /// Reads any YAML file as a `T`, with the limits and the diagnostics of a flow file.
    pub fn read<T: DeserializeOwned + JsonSchema>(path: &Path) -> Result<(T, Self), Problems> {
        let mut problems = Problems::default();
        let file = Files(Source::on_disk(path)).main(&mut problems);
        let read = file.and_then(|file| read(file, &mut problems));
        read.filter(|_| !problems.has_errors()).ok_or(problems)
    }
}

/// Reads as much of a YAML file as fits `T`, and reports each part that does not.
pub(crate) fn read<T: DeserializeOwned + JsonSchema>(
    file: Location,
    problems: &mut Problems,
) -> Option<(T, Document)> {
    let mut document = Document::parse(file).map_err(|problem| problems.push(*problem)).ok()?;
    if !shape::conform(&mut document, schemars::schema_for!(T).as_value(), problems) {
        return None;
    }
    match serde_json::from_value(document.root.to_json()) {
        Ok(value) => Some((value, document)),
        Err(error) => {
            let hint = "`redraft schema` prints the format";
            problems.report(Code::InvalidValue, document.top().location(), error.to_string(), hint);
            None
        }
    }
}
