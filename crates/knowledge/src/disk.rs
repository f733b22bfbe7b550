//! What the index and the vectors both need in order to live on disk.

use std::fs::{DirBuilder, File};
use std::io;
use std::panic::resume_unwind;
use std::path::Path;

use sha2::{Digest, Sha256};

/// Waits for the lock called `name`, which the system frees if its holder is killed.
pub(crate) fn lock(directory: &Path, name: &str) -> io::Result<File> {
    let mut builder = DirBuilder::new();
    // The index holds the documents' text, and their own permissions do not carry over.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)?;
    let file = File::options().create(true).append(true).read(true).open(directory.join(name))?;
    file.lock()?;
    Ok(file)
}

/// A fingerprint that is the same in every process and release.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> u64 {
    let hash = Sha256::digest(bytes);
    u64::from_le_bytes(std::array::from_fn(|place| hash[place]))
}

/// Does `work` away from the threads that run async tasks.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this task too.
        Err(_) => std::future::pending().await,
    }
}

/// Does long `work`, or work that waits for a [`lock`], on a thread of its own.
///
/// In Tokio's pool it would hold up the program's exit, and waiters could take every thread while
/// the lock's holder needed one.
pub(crate) async fn detached<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::Builder::new()
        .name("knowledge".into())
        .spawn(move || drop(sender.send(work())))?;
    receiver.await.map_err(|_| io::Error::other("its thread panicked"))
}
