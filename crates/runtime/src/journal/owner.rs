//! Who is at work on a run.
//!
//! Each open journal that runs anything locks a file named for itself. The system lets go of that
//! lock the moment the process dies, however it dies, so there is no lease to wait out.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

const SETUP_LOCK: &str = "setup";
/// The owner of a mirror's runs, which outlives any process.
pub(super) const CLUSTER: &str = "cluster";

pub(super) struct Owners {
    /// `None` for a journal in memory, which has only one owner.
    folder: Option<PathBuf>,
    /// This owner's name: the process id, a dash, and a random part.
    name: String,
    held: OnceLock<File>,
    /// The runs that this owner is really driving. The store may name it on others too, if a write
    /// failed or a future was dropped. Counted, since a run can be taken again between its last
    /// commit and the drop of its claim.
    driving: Mutex<BTreeMap<Arc<str>, u32>>,
}

/// Says that this owner is driving a run, until it is dropped.
pub(super) struct Claim(Arc<Owners>, Arc<str>);

impl Owners {
    pub(super) fn beside(database: Option<&Path>) -> io::Result<Self> {
        let folder = database.map(|path| path.with_added_extension("owners"));
        if let Some(folder) = &folder {
            let mut builder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder.recursive(true).create(folder)?;
        }
        let name = format!("{}-{}", std::process::id(), uuid::Uuid::new_v4().simple());
        Ok(Self { folder, name, held: OnceLock::new(), driving: Mutex::default() })
    }

    /// Keeps other processes from setting up, until the file is dropped.
    pub(super) fn lock(&self) -> io::Result<Option<File>> {
        self.folder.as_ref().map(|folder| locked(&folder.join(SETUP_LOCK))).transpose()
    }

    /// The name to store on a run. The first call clears away the files of the dead and locks this
    /// owner's. It must come inside a write, so that no other process is doing the same.
    pub(super) fn name(&self) -> io::Result<&str> {
        if let (Some(folder), None) = (&self.folder, self.held.get()) {
            for entry in fs::read_dir(folder)? {
                let path = entry?.path();
                if path.extension().is_some_and(|extension| extension == "lock") && !is_held(&path)?
                {
                    let _ = fs::remove_file(path);
                }
            }
            let file = locked(&folder.join(&self.name).with_added_extension("lock"))?;
            self.held.get_or_init(|| file);
        }
        Ok(&self.name)
    }

    pub(super) fn claim(self: &Arc<Self>, run: Arc<str>) -> Claim {
        *self.driving().entry(run.clone()).or_default() += 1;
        Claim(self.clone(), run)
    }

    /// Whether the owner stored on a run is still at work on it.
    pub(super) fn is_at_work(&self, owner: Option<&str>, run: &str) -> io::Result<bool> {
        match (owner, &self.folder) {
            (Some(CLUSTER), _) => Ok(true),
            (Some(owner), _) if owner == self.name => Ok(self.driving().contains_key(run)),
            (Some(owner), Some(folder)) => {
                is_held(&folder.join(owner).with_added_extension("lock"))
            }
            _ => Ok(false),
        }
    }

    pub(super) fn runs_driven(&self) -> usize {
        self.driving().len()
    }

    fn driving(&self) -> MutexGuard<'_, BTreeMap<Arc<str>, u32>> {
        self.driving.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut driving = self.0.driving();
        if let Some(claims @ 2..) = driving.remove(&self.1) {
            driving.insert(self.1.clone(), claims - 1);
        }
    }
}

pub(super) fn process_of(owner: &str) -> &str {
    owner.split('-').next().unwrap_or(owner)
}

fn locked(path: &Path) -> io::Result<File> {
    let file = File::options().create(true).write(true).truncate(false).open(path)?;
    file.lock()?;
    Ok(file)
}

fn is_held(path: &Path) -> io::Result<bool> {
    match File::open(path).map(|file| file.try_lock_shared()) {
        Ok(Ok(())) => Ok(false),
        Ok(Err(TryLockError::WouldBlock)) => Ok(true),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) | Ok(Err(TryLockError::Error(error))) => Err(error),
    }
}

/// Makes an empty file that only the user can read, unless there is one. SQLite gives its own side
/// files the same permissions. An existing file is not opened: closing it would drop SQLite's locks.
pub(super) fn create_private(path: &Path) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
