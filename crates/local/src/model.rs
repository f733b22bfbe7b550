//! The bridge from async calls to the threads that compute.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::available_parallelism;

use async_trait::async_trait;
use rayon::{ThreadPool, ThreadPoolBuilder};
use redraft_agents::provider::Env;
use redraft_agents::{Delta, Model, ModelError, ModelErrorKind, Reply, Request, Sink};
use tokio::sync::{Mutex, mpsc, oneshot};

use crate::engine::{Engine, Listener};
use crate::error::{Unusable, setup};
use crate::folder::Folder;

/// Writing is bound by memory bandwidth, which a few cores use up.
const MOST_THREADS: usize = 8;

pub(crate) struct LocalModel {
    /// The lock is the queue: it is fair, and a call that is dropped leaves it.
    engine: Arc<Mutex<Engine>>,
    threads: ThreadPool,
}

enum Event {
    Text(String),
    End(Result<Reply, ModelError>),
}

impl LocalModel {
    pub(crate) async fn load(folder: PathBuf, env: &Env) -> Result<Self, ModelError> {
        let random = randomness(env)?;
        let threads = ThreadPoolBuilder::new()
            .num_threads(thread_count(env)?)
            .thread_name(|index| format!("redraft-local-{index}"))
            // Rayon would abort the process. The caller learns of a panic from its closed channel.
            .panic_handler(drop)
            .build()
            .map_err(|error| setup(format!("cannot start the local model's threads: {error}")))?;
        let (sender, loaded) = oneshot::channel();
        let path = folder.clone();
        threads.spawn(move || drop(sender.send(Engine::load(Folder(&path), random))));
        let engine = loaded
            .await
            .unwrap_or_else(|_| Err(Unusable("loading it crashed".to_owned())))
            .map_err(|error| error.in_folder(&folder))?;
        Ok(Self { engine: Arc::new(Mutex::new(engine)), threads })
    }
}

fn randomness(env: &Env) -> Result<fastrand::Rng, ModelError> {
    let Some(seed) = env("REDRAFT_LOCAL_SEED") else { return Ok(fastrand::Rng::new()) };
    let refusal = |_| setup(format!("REDRAFT_LOCAL_SEED is {seed:?}, not a whole number"));
    seed.trim().parse().map(fastrand::Rng::with_seed).map_err(refusal)
}

fn thread_count(env: &Env) -> Result<usize, ModelError> {
    match env("REDRAFT_LOCAL_THREADS") {
        Some(count) => count.parse().map(NonZeroUsize::get).map_err(|_| {
            setup(format!("REDRAFT_LOCAL_THREADS is {count:?}, not a whole number above zero"))
        }),
        None => Ok(available_parallelism().map_or(1, NonZeroUsize::get).min(MOST_THREADS)),
    }
}

#[async_trait]
impl Model for LocalModel {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        if let Some(ability) = request.needs().next() {
            return Err(setup(format!("the local model cannot {ability}")));
        }
        let mut engine = Arc::clone(&self.engine).lock_owned().await;
        let request = request.clone();
        let (sender, mut events) = mpsc::unbounded_channel();
        self.threads.spawn(move || {
            if let Some(outcome) = engine.reply(&request, &sender).transpose() {
                drop(sender.send(Event::End(outcome)));
            }
        });
        while let Some(event) = events.recv().await {
            match (event, sink) {
                (Event::Text(text), Some(sink)) => sink(Delta::Text(&text)),
                (Event::Text(_), None) => {}
                (Event::End(outcome), _) => return outcome,
            }
        }
        Err(ModelError::new(ModelErrorKind::Unavailable, "the local model crashed"))
    }
}

impl Listener for mpsc::UnboundedSender<Event> {
    fn hear(&self, text: &str) {
        drop(self.send(Event::Text(text.to_owned())));
    }

    fn has_left(&self) -> bool {
        self.is_closed()
    }
}
