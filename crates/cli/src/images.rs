//! Writes a run's images to files.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use redraft_runtime::{Image, ImageDraft, RunResult};
use serde::Serialize;

/// A result, with the files that its images went to.
#[derive(Serialize)]
pub(crate) struct Saved<'a> {
    #[serde(flatten)]
    pub result: &'a RunResult,
    #[serde(rename = "images", skip_serializing_if = "<[_]>::is_empty")]
    pub files: &'a [String],
}

impl Saved<'_> {
    /// The file of an output that is one image, which stands for it wherever only text can go.
    pub(crate) fn output_file(&self) -> Option<&String> {
        self.result.output.as_ref().and_then(ImageDraft::of).and(self.files.first())
    }
}

/// Each is named after the flow and its own bytes, so writing it again makes no second copy.
pub(crate) fn save(images: &[Image], flow: &str, folder: &Path) -> Result<Vec<String>> {
    let flow: String =
        flow.chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).take(48).collect();
    let files = images.iter().map(|image| {
        let stem = format!("{}-{}", flow.trim_start_matches('-'), &image.sha256()[..8]);
        let path = write(image, folder, stem.trim_start_matches('-'));
        let path =
            path.with_context(|| format!("cannot write `{}`", folder.join(stem).display()))?;
        Ok(path.display().to_string())
    });
    files.collect()
}

/// A file that holds anything else is left alone, and the image takes the next free name.
fn write(image: &Image, folder: &Path, stem: &str) -> io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let mut name = stem.to_owned();
    for number in 2.. {
        let path = folder.join(format!("{name}.{}", image.extension()));
        match File::create_new(&path) {
            Ok(mut file) => {
                let written = file.write_all(image.bytes());
                return written.inspect_err(|_| drop(std::fs::remove_file(&path))).map(|()| path);
            }
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            Err(_) if holds(&path, image) => return Ok(path),
            Err(_) => name = format!("{stem}-{number}"),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

fn holds(path: &Path, image: &Image) -> bool {
    path.metadata().is_ok_and(|file| file.len() == image.bytes().len() as u64)
        && std::fs::read(path).is_ok_and(|bytes| bytes == image.bytes())
}
