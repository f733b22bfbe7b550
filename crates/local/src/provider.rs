//! [`Local`]: from a model's name to a model that is ready for calls.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use redraft_agents::provider::{Env, Facts, Opened, Price, Provider, Settings};
use redraft_agents::{Ability, ModelError};
use tokio::sync::Mutex;

use crate::error::setup;
use crate::hub::{FetchError, Hub, is_hub_name};
use crate::model::LocalModel;

const DEFAULT: &str = "Qwen/Qwen3-0.6B";
const FALLBACK: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// The provider of models that run in this process.
///
/// A model's name is `default`, `OWNER/NAME` on the Hugging Face hub, or the path of a folder.
/// Each model is loaded once, however often it is opened.
pub struct Local {
    env: Env,
    report: Box<Report>,
    /// By the name asked for and by the name really used.
    opened: Mutex<HashMap<String, Opened>>,
}

pub(crate) type Report = dyn Fn(Progress<'_>) + Send + Sync;

/// What [`Local`] is doing while it opens a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress<'a> {
    /// One line that the user should read.
    Notice(&'a str),
    /// A file is being downloaded.
    Download {
        /// The file's name within the model.
        file: &'a str,
        /// The bytes so far. It starts again from zero if the download does.
        done: u64,
        /// The file's size, if the hub said.
        total: Option<u64>,
    },
    /// The weights are being read into memory.
    Loading {
        /// The name of the model really used.
        model: &'a str,
    },
    /// The model is loaded. This is not reported when opening fails.
    Ready,
}

impl Local {
    /// A provider that reads its variables from `env` and tells `report` what takes time.
    pub fn new(env: Env, report: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        let env: Env = Arc::new(move |name| env(name).filter(|value| !value.is_empty()));
        Self { env, report: Box::new(report), opened: Mutex::default() }
    }

    async fn choose_default(&self) -> Result<&'static str, ModelError> {
        let hub = Hub::new(&self.env, &self.report)?;
        let reason = match hub.fetch(DEFAULT).await {
            Ok(_) => return Ok(DEFAULT),
            Err(FetchError::Refused { status, .. }) => {
                format!("The hub refused {DEFAULT} ({status})")
            }
            Err(FetchError::Unreachable { .. } | FetchError::Cache(_))
                if hub.has_cached(FALLBACK) =>
            {
                format!("{DEFAULT} could not be downloaded")
            }
            Err(error) => return Err(error.about(DEFAULT)),
        };
        (self.report)(Progress::Notice(&format!("{reason}; using the smaller {FALLBACK}.")));
        Ok(FALLBACK)
    }

    async fn load(&self, name: &str) -> Result<Opened, ModelError> {
        let folder = if Path::new(name).is_dir() {
            name.into()
        } else if is_hub_name(name) {
            let hub = Hub::new(&self.env, &self.report)?;
            hub.fetch(name).await.map_err(|error| error.about(name))?
        } else {
            return Err(setup(format!(
                "`{name}` is not a local model: name `default`, OWNER/NAME on the Hugging Face \
                 hub, or a folder that exists"
            )));
        };
        (self.report)(Progress::Loading { model: name });
        let model = LocalModel::load(folder, &self.env).await?;
        (self.report)(Progress::Ready);
        Ok(Opened { name: name.to_owned(), model: Arc::new(model) })
    }
}

#[async_trait]
impl Provider for Local {
    fn facts(&self, _: &Settings) -> Facts {
        Facts { price: Some(Price::default()), ..Facts::default() }
    }

    fn may(&self, _: &Settings, _: Ability) -> bool {
        false
    }

    async fn open(&self, settings: &Settings) -> Result<Opened, ModelError> {
        let mut opened = self.opened.lock().await;
        let asked = settings.name.as_str();
        let is_undecided = asked == "default" && !opened.contains_key(asked);
        let name = if is_undecided { self.choose_default().await? } else { asked };
        let model = match opened.get(name) {
            Some(model) => model.clone(),
            None => self.load(name).await?,
        };
        opened.extend([asked, name].map(|key| (key.to_owned(), model.clone())));
        Ok(model)
    }
}
