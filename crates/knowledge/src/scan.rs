//! Lists a folder without opening any file in it.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use walkdir::{DirEntry, WalkDir};

use crate::read::Kind;
use crate::{Reason, Skipped};

const MOST_ENTRIES: usize = 500_000;
/// The coarsest clock that a file system keeps.
const TICK: Duration = Duration::from_secs(2);

/// A file's size, and when it last changed. While that stays the same, so does the file.
pub(crate) type Stamp = (u64, Duration);

#[derive(Default)]
pub(crate) struct Listing {
    pub files: Vec<Listed>,
    pub skipped: Vec<Skipped>,
}

pub(crate) struct Listed {
    pub name: String,
    pub path: PathBuf,
    pub kind: Kind,
    /// None for a file so new that it could change again within the same tick.
    pub stamp: Option<Stamp>,
}

/// Lists `folder`, less the directory of `indexes` if that is inside it.
pub(crate) fn list(folder: &Path, indexes: &Path) -> io::Result<Listing> {
    let mut listing = Listing::default();
    let mut walk = WalkDir::new(folder).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.depth() == 0 => return Err(cause(error)),
            Err(error) => {
                let file = name(folder, error.path().unwrap_or(folder));
                listing.skipped.push(Skipped { file, reason: Reason::unreadable(cause(error)) });
                continue;
            }
        };
        if entry.file_type().is_dir() {
            let is_ours = entry.path() == indexes;
            if is_ours || is_hidden(&entry) {
                walk.skip_current_dir();
            }
            if is_ours || !is_hidden(&entry) {
                continue;
            }
        }
        let name = name(folder, entry.path());
        match inspect(folder, &entry) {
            Ok((kind, stamp)) => {
                listing.files.push(Listed { name, path: entry.into_path(), kind, stamp });
            }
            Err(reason) => listing.skipped.push(Skipped { file: name, reason }),
        }
        if listing.files.len() + listing.skipped.len() > MOST_ENTRIES {
            return Err(io::Error::other(format!("it holds over {MOST_ENTRIES} files")));
        }
    }
    Ok(listing)
}

fn inspect(folder: &Path, entry: &DirEntry) -> Result<(Kind, Option<Stamp>), Reason> {
    if is_hidden(entry) {
        return Err(Reason::Hidden);
    }
    if entry.path_is_symlink() {
        return Err(Reason::Link);
    }
    let kind = Kind::of(entry.path()).filter(|_| entry.file_type().is_file());
    let kind = kind.ok_or(Reason::UnknownKind)?;
    let within = entry.path().strip_prefix(folder).ok().and_then(Path::to_str);
    if within.is_none_or(|name| name.contains(char::is_control)) {
        return Err(Reason::unreadable("its name is not plain text"));
    }
    let metadata = entry.metadata().map_err(|error| Reason::unreadable(cause(error)))?;
    kind.admit(metadata.len())?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let settled = changed_at(&metadata).filter(|changed| changed.abs_diff(now) > TICK);
    Ok((kind, settled.map(|changed| (metadata.len(), changed))))
}

/// Unlike the time of modification, `cp -p` and `rsync` cannot set this back.
#[cfg(unix)]
fn changed_at(metadata: &Metadata) -> Option<Duration> {
    use std::os::unix::fs::MetadataExt;
    Some(Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?))
}

#[cfg(not(unix))]
fn changed_at(metadata: &Metadata) -> Option<Duration> {
    metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()
}

fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

fn name(folder: &Path, path: &Path) -> String {
    let within = path.strip_prefix(folder).unwrap_or(path);
    let parts: Vec<_> = within.iter().map(|part| part.to_string_lossy()).collect();
    parts.join("/").replace(char::is_control, "\u{fffd}")
}

/// The system's own message, without the absolute path.
fn cause(error: walkdir::Error) -> io::Error {
    error.into_io_error().unwrap_or_else(|| io::Error::other("its links form a loop"))
}
