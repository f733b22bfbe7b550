//! A folder of documents, with a place for its index.

use std::fs;
use std::path::PathBuf;

use redraft_knowledge::{Knowledge, Limits, Passage, Reason};
use tempfile::TempDir;

pub(crate) const ALL: Limits = Limits { passages: usize::MAX, bytes: usize::MAX };

pub(crate) struct Folder(pub TempDir);

impl Folder {
    pub(crate) fn of(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().expect("a temporary directory"));
        fs::create_dir(folder.path("")).expect("a folder");
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("docs").join(name)
    }

    pub(crate) fn indexes(&self) -> PathBuf {
        self.0.path().join("indexes")
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a subfolder");
        fs::write(path, bytes).expect("a file");
    }

    /// A handle that shares nothing in memory with any other, as another process would have.
    pub(crate) async fn open(&self) -> Knowledge {
        Knowledge::open(self.path(""), self.indexes()).await.expect("it opens")
    }

    pub(crate) async fn search(&self, query: &str) -> Vec<Passage> {
        self.open().await.search(query, ALL, None).await.expect("a search")
    }

    pub(crate) async fn sources(&self, query: &str) -> Vec<String> {
        self.search(query).await.iter().map(Passage::source).collect()
    }

    pub(crate) async fn skipped(&self) -> Vec<(String, Reason)> {
        let report = self.open().await.update(None).await.expect("an update");
        report.skipped.into_iter().map(|it| (it.file, it.reason)).collect()
    }

    /// Every file that the index keeps, less its locks.
    pub(crate) fn stored(&self) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.indexes()).into_iter().flatten();
        let files = entries.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path);
        let mut files: Vec<_> =
            files.filter(|it| it.extension() != Some("lock".as_ref())).collect();
        files.sort_by_key(|it| it.extension().map(ToOwned::to_owned));
        files
    }
}
