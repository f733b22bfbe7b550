//! The connections, kept off the async threads.
//!
//! One thread does all the writing. Whatever queued up during one commit goes into the next, so
//! concurrent runs share each sync.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rusqlite::{Connection, OpenFlags, TransactionBehavior};
use tokio::sync::{Semaphore, oneshot};

use super::owner::{Owners, create_private};
use super::{JournalError, Place, schema};

/// How long to wait for another process's commit.
const PATIENCE: Duration = Duration::from_mins(1);
/// Bounds how long one commit keeps other processes out.
const MOST_JOBS_PER_COMMIT: usize = 1_024;
/// Commits are this far apart for each run that might yet share one, up to [`LONGEST_PAUSE`]. A
/// sync costs far more than a record, and a run alone waits for nobody.
const PAUSE_PER_RUN: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);
/// Each reader takes a thread, a connection and its cache.
const MOST_READERS: usize = 8;

/// A [`JournalError`] that is yet to learn where the journal is.
#[derive(Clone, Debug)]
pub(super) enum Fault {
    Storage(String),
    Newer(u32),
    /// The store is sound, and the answer is no.
    Refused(JournalError),
}

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Storage(error.to_string())
    }
}

impl Fault {
    pub(super) fn at(self, place: &str) -> JournalError {
        match self {
            Self::Storage(cause) => JournalError::Storage { place: place.to_owned(), cause },
            Self::Newer(found) => JournalError::Newer { place: place.to_owned(), found },
            Self::Refused(error) => error,
        }
    }
}

/// A write, in two parts: the work inside the transaction, and the answer once that has ended.
trait Job: Send {
    fn work(&mut self, connection: &Connection) -> Result<(), Fault>;
    fn answer(self: Box<Self>, commit: Result<(), Fault>);
}

type Jobs = mpsc::Sender<Box<dyn Job>>;

struct Write<F, T> {
    work: Option<F>,
    value: Option<Result<T, Fault>>,
    caller: oneshot::Sender<Result<T, Fault>>,
}

impl<F: FnOnce(&Connection) -> Result<T, Fault> + Send, T: Send> Job for Write<F, T> {
    fn work(&mut self, connection: &Connection) -> Result<(), Fault> {
        self.value = self.work.take().map(|work| work(connection));
        match &self.value {
            Some(Err(fault @ Fault::Storage(_))) => Err(fault.clone()),
            _ => Ok(()),
        }
    }

    fn answer(self: Box<Self>, commit: Result<(), Fault>) {
        if let Some(result) = commit.err().map(Err).or(self.value) {
            let _ = self.caller.send(result);
        }
    }
}

pub(super) struct Database {
    pub place: String,
    pub owners: Arc<Owners>,
    /// A file's readers have connections of their own. In memory there is only the writer's.
    file: Option<PathBuf>,
    idle_readers: Mutex<Vec<Connection>>,
    reading: Semaphore,
    writer: Option<(Jobs, JoinHandle<()>)>,
}

impl Database {
    pub(super) async fn open(place: Place) -> Result<Arc<Self>, JournalError> {
        let file = match place {
            Place::File(path) => Some(path),
            Place::Memory => None,
            Place::Nowhere => return Err(JournalError::NoHome),
        };
        let place = file.as_ref().map_or("memory".to_owned(), |path| path.display().to_string());
        let name = place.clone();
        blocking(move || Self::connect(name, file.as_deref()))
            .await
            .map(Arc::new)
            .map_err(|fault| fault.at(&place))
    }

    fn connect(place: String, file: Option<&Path>) -> Result<Self, Fault> {
        // Two names for one file must agree on who is alive.
        let file = file
            .map(|path| path.canonicalize().or_else(|_| std::path::absolute(path)))
            .transpose()?;
        let owners = Owners::beside(file.as_deref())?;
        // SQLite does not wait for another process that is switching a new file to WAL.
        let one_at_a_time = owners.lock()?;
        let mut connection = match &file {
            Some(path) => {
                create_private(path)?;
                connect(path)?
            }
            None => Connection::open_in_memory()?,
        };
        schema::prepare(&mut connection)?;
        drop(one_at_a_time);

        let ((jobs, queue), owners) = (mpsc::channel(), Arc::new(owners));
        let driven = owners.clone();
        let thread = std::thread::Builder::new()
            .name("redraft-journal".to_owned())
            .spawn(move || write_all(connection, &queue, &driven))?;
        Ok(Self {
            place,
            owners,
            file,
            idle_readers: Mutex::default(),
            reading: Semaphore::new(MOST_READERS),
            writer: Some((jobs, thread)),
        })
    }

    /// Returns once the work is on disk. Work that refuses must do so before it changes anything.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, JournalError> {
        let (caller, answer) = oneshot::channel();
        if let Some((jobs, _)) = &self.writer {
            // If the thread is gone, the job is dropped and the wait below says so.
            let _ = jobs.send(Box::new(Write { work: Some(work), value: None, caller }));
        }
        answer.await.unwrap_or_else(|gone| Err(gone.into())).map_err(|fault| fault.at(&self.place))
    }

    /// Does `work` on one snapshot of the store.
    pub(super) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Connection) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, JournalError> {
        let Some(path) = self.file.clone() else { return self.write(work).await };
        let _turn = self.reading.acquire().await;
        let this = self.clone();
        let read = blocking(move || {
            let idle = this.readers().pop();
            let mut connection = idle.map_or_else(|| connect(&path), Ok)?;
            let value = work(&*connection.transaction()?);
            this.readers().push(connection);
            value
        });
        read.await.map_err(|fault| fault.at(&self.place))
    }

    fn readers(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle_readers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Database {
    /// The last connection to close folds the write-ahead log into the file. Nothing is lost if the
    /// process ends first, so this waits only where it blocks no async thread.
    fn drop(&mut self) {
        self.readers().clear();
        if let Some((jobs, thread)) = self.writer.take() {
            drop(jobs);
            if tokio::runtime::Handle::try_current().is_err() {
                let _ = thread.join();
            }
        }
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    tokio::task::spawn_blocking(work).await?
}

fn write_all(mut connection: Connection, queue: &mpsc::Receiver<Box<dyn Job>>, owners: &Owners) {
    let mut last = Instant::now();
    while let Ok(first) = queue.recv() {
        let mut jobs = vec![first];
        jobs.extend(queue.try_iter().take(MOST_JOBS_PER_COMMIT - 1));
        let absent = owners.runs_driven().saturating_sub(2 * jobs.len());
        let pause = PAUSE_PER_RUN.saturating_mul(absent.try_into().unwrap_or(u32::MAX));
        std::thread::sleep(pause.min(LONGEST_PAUSE).saturating_sub(last.elapsed()));
        jobs.extend(queue.try_iter().take(MOST_JOBS_PER_COMMIT - jobs.len()));
        last = Instant::now();
        let commit = commit(&mut connection, &mut jobs);
        for job in jobs {
            job.answer(commit.clone());
        }
    }
}

fn commit(connection: &mut Connection, jobs: &mut [Box<dyn Job>]) -> Result<(), Fault> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for job in jobs {
        job.work(&transaction)?;
    }
    Ok(transaction.commit()?)
}
