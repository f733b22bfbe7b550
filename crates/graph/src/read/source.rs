//! A flow's text, and the files that it reads.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Code, Location, Problems};

/// The largest flow file, and the largest file that a flow reads.
const MOST_BYTES: u64 = 2 << 20;

pub(super) const TOO_LARGE_HINT: &str = "pass data as an input or as `knowledge`, and split a long flow into sub-flows in their own files";

/// Everything that a flow was made from: enough to load it again without the disk.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// The flow file.
    pub path: String,
    /// The working folder that a relative path starts from.
    pub base: String,
    /// The text of the flow file and of each file that it reads, by path.
    pub files: BTreeMap<String, Arc<str>>,
}

impl Source {
    /// A flow file that is yet to be read.
    pub fn on_disk(path: impl AsRef<Path>) -> Self {
        let base = std::env::current_dir().unwrap_or_default().display().to_string();
        Self { path: path.as_ref().display().to_string(), base, files: BTreeMap::new() }
    }

    /// A flow held in memory. `path` names it, and is what its own paths are relative to.
    pub fn new(path: impl AsRef<Path>, text: &str) -> Self {
        let mut source = Self::on_disk(path);
        source.files.insert(source.path.clone(), text.into());
        source
    }
}

/// Reads each file once, from the source where it has it and otherwise from the disk.
pub(crate) struct Files(pub Source);

impl Files {
    /// The flow file itself.
    pub(crate) fn main(&mut self, problems: &mut Problems) -> Option<Location> {
        let path = PathBuf::from(&self.0.path);
        let nowhere =
            Location { file: path.display().to_string().into(), text: "".into(), span: 0..0 };
        self.read(&path, nowhere, "`redraft new NAME` writes a flow to start from", problems)
    }

    pub(crate) fn folder_of(&self, place: &Location) -> PathBuf {
        Path::new(&self.0.base).join(place.file()).with_file_name("")
    }

    /// The file that `mention` names as `path`.
    pub(crate) fn beside(
        &mut self,
        mention: Location,
        path: &str,
        problems: &mut Problems,
    ) -> Option<Location> {
        let path = Path::new(mention.file()).with_file_name("").join(path);
        self.read(&path, mention, "paths are relative to the file that names them", problems)
    }

    fn read(
        &mut self,
        path: &Path,
        blame: Location,
        hint: &str,
        problems: &mut Problems,
    ) -> Option<Location> {
        let name = path.display().to_string();
        let text = match self.0.files.get(&name) {
            Some(known) => within_limit(known.as_bytes()).map(|()| known.clone()),
            None => read_text(path),
        };
        match text {
            Ok(text) => {
                self.0.files.insert(name.clone(), text.clone());
                let text: Arc<str> = text.strip_prefix('\u{feff}').map_or(text.clone(), Arc::from);
                Some(Location { file: name.into(), span: 0..text.len(), text })
            }
            Err(error) => {
                let hint = match error.kind() {
                    io::ErrorKind::FileTooLarge => TOO_LARGE_HINT,
                    io::ErrorKind::InvalidData => "save it as UTF-8",
                    _ => hint,
                };
                problems.report(
                    Code::UnreadableFile,
                    blame,
                    format!("cannot read `{name}`: {error}"),
                    hint,
                );
                None
            }
        }
    }
}

fn read_text(path: &Path) -> io::Result<Arc<str>> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path)?;
    // Windows tools save UTF-16, with a byte-order mark.
    encoding_rs_io::DecodeReaderBytes::new(file).take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    // First, because the limit may have cut a character in two.
    within_limit(&bytes)?;
    Ok(io::read_to_string(&*bytes)?.into())
}

fn within_limit(bytes: &[u8]) -> io::Result<()> {
    if bytes.len() as u64 > MOST_BYTES {
        let message = format!("it is over the limit of {} MiB", MOST_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(())
}
