//! Downloads models from the Hugging Face hub into the cache.
//!
//! Files are gathered in a staging folder, under a lock that other processes respect, and the
//! folder is then renamed into place. So a model's folder in the cache is whole or absent.

use std::error::Error;
use std::fs::TryLockError;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use etcetera::BaseStrategy;
use redraft_agents::provider::Env;
use redraft_agents::{ModelError, ModelErrorKind};
use reqwest::{Client, StatusCode};
use tokio::fs;
use tokio::io::AsyncWriteExt;

use crate::config::Config;
use crate::error::{Unusable, setup};
use crate::folder::{self, Folder};
use crate::provider::{Progress, Report};

const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(250);

pub(crate) struct Hub<'a> {
    env: &'a Env,
    report: &'a Report,
    models: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum FetchError {
    #[error(
        "the hub answered {status} for {file}; check the name, and set HF_TOKEN if the model is \
         private or gated"
    )]
    Refused { file: String, status: StatusCode },
    #[error("{cause}")]
    Unreachable { cause: String },
    #[error(transparent)]
    Unusable(#[from] Unusable),
    #[error("cannot write to the cache ({0}); REDRAFT_CACHE names another folder")]
    Cache(#[from] io::Error),
}

impl FetchError {
    pub(crate) fn about(&self, model: &str) -> ModelError {
        let kind = match self {
            Self::Unreachable { .. } => ModelErrorKind::Unavailable,
            _ => ModelErrorKind::Setup,
        };
        ModelError::new(kind, format!("cannot download {model}: {self}"))
    }
}

impl From<reqwest::Error> for FetchError {
    fn from(error: reqwest::Error) -> Self {
        // An address may hold a password or a signature.
        let error = error.without_url();
        if error.is_builder() {
            return Unusable::at("HF_ENDPOINT or HF_TOKEN is malformed", root_cause(&error)).into();
        }
        Self::Unreachable { cause: format!("no answer from the hub: {}", root_cause(&error)) }
    }
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Whether `name` is `OWNER/NAME`, and so is safe both in an address and as a path.
pub(crate) fn is_hub_name(name: &str) -> bool {
    name.split_once('/')
        .is_some_and(|(owner, model)| folder::is_plain_name(owner) && folder::is_plain_name(model))
}

impl<'a> Hub<'a> {
    pub(crate) fn new(env: &'a Env, report: &'a Report) -> Result<Self, ModelError> {
        let cache = match env("REDRAFT_CACHE") {
            Some(cache) => PathBuf::from(cache),
            None => etcetera::choose_base_strategy()
                .map_err(|_| setup("there is no home folder to keep models in; set REDRAFT_CACHE"))?
                .cache_dir()
                .join("redraft"),
        };
        Ok(Self { env, report, models: cache.join("models") })
    }

    pub(crate) fn has_cached(&self, model: &str) -> bool {
        self.models.join(model).is_dir()
    }

    /// The model's folder in the cache. The network is used only if it is not there yet.
    pub(crate) async fn fetch(&self, model: &str) -> Result<PathBuf, FetchError> {
        let destination = self.models.join(model);
        if self.has_cached(model) {
            return Ok(destination);
        }
        let workplace = self.models.join(".downloads").join(model);
        fs::create_dir_all(&workplace).await?;
        let _lock = self.lock(&workplace.join("lock"), model).await?;
        if self.has_cached(model) {
            return Ok(destination);
        }
        let staging = workplace.join("files");
        if staging.exists() {
            fs::remove_dir_all(&staging).await?;
        }
        fs::create_dir(&staging).await?;
        let client = Client::builder()
            .user_agent(concat!("redraft/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(5))
            .read_timeout(Duration::from_mins(2))
            .build()?;
        Download { hub: self, client, model, staging: &staging }.all_files().await?;
        fs::create_dir_all(destination.parent().unwrap_or(&self.models)).await?;
        fs::rename(&staging, &destination).await?;
        Ok(destination)
    }

    /// Polls, because a thread that is blocked on a lock cannot be cancelled.
    async fn lock(&self, path: &Path, model: &str) -> io::Result<std::fs::File> {
        let file = fs::File::create(path).await?.into_std().await;
        let mut notice = Some(format!("Waiting for another download of {model}."));
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(PAUSE).await,
            }
            if let Some(notice) = notice.take() {
                (self.report)(Progress::Notice(&notice));
            }
        }
    }
}

struct Download<'a> {
    hub: &'a Hub<'a>,
    client: Client,
    model: &'a str,
    staging: &'a Path,
}

impl Download<'_> {
    async fn all_files(&self) -> Result<(), FetchError> {
        let staged = Folder(self.staging);
        self.file(folder::CONFIG).await?;
        // Refuse what cannot run before gigabytes are spent on it.
        Config::read(staged)?;
        self.file(folder::TOKENIZER).await?;
        self.file(folder::TOKENIZER_CONFIG).await?;
        self.file_if_present(folder::GENERATION_CONFIG).await?;
        self.file_if_present(folder::CHAT_TEMPLATE).await?;
        self.file_if_present(folder::SHARD_INDEX).await?;
        for shard in staged.shards()? {
            self.file(&shard).await?;
        }
        Ok(())
    }

    async fn file_if_present(&self, file: &str) -> Result<(), FetchError> {
        match self.file(file).await {
            Err(FetchError::Refused { status: StatusCode::NOT_FOUND, .. }) => Ok(()),
            outcome => outcome,
        }
    }

    async fn file(&self, file: &str) -> Result<(), FetchError> {
        for attempt in 1..ATTEMPTS {
            match self.attempt(file).await {
                Err(FetchError::Unreachable { .. }) => tokio::time::sleep(PAUSE * attempt).await,
                outcome => return outcome,
            }
        }
        self.attempt(file).await
    }

    async fn attempt(&self, file: &str) -> Result<(), FetchError> {
        let mut response = self.request(file).await?;
        let total = response.content_length();
        let mut output = fs::File::create(self.staging.join(file)).await?;
        let mut done = 0;
        (self.hub.report)(Progress::Download { file, done, total });
        while let Some(chunk) = response.chunk().await? {
            output.write_all(&chunk).await?;
            // Surfaces a full disk, and leaves no write in flight to land in a later attempt.
            output.flush().await?;
            done += chunk.len() as u64;
            (self.hub.report)(Progress::Download { file, done, total });
        }
        Ok(output.sync_all().await?)
    }

    async fn request(&self, file: &str) -> Result<reqwest::Response, FetchError> {
        let endpoint = (self.hub.env)("HF_ENDPOINT");
        let endpoint = endpoint.as_deref().unwrap_or("https://huggingface.co");
        let url = format!("{}/{}/resolve/main/{file}", endpoint.trim_end_matches('/'), self.model);
        let mut request = self.client.get(url);
        if let Some(token) = (self.hub.env)("HF_TOKEN") {
            // reqwest drops this header on a redirect to another address, such as the hub's CDN.
            request = request.bearer_auth(token.trim());
        }
        let response = request.send().await?;
        let status = response.status();
        match status.as_u16() {
            200 => Ok(response),
            408 | 429 | 500.. => {
                Err(FetchError::Unreachable { cause: format!("the hub answered {status}") })
            }
            _ => Err(FetchError::Refused { file: file.to_owned(), status }),
        }
    }
}
