//! Sets up a [`Runtime`].

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use redraft_agents::net::Pool;
use redraft_agents::provider::{Catalog, Env, Provider};
use redraft_agents::{AnyRole, BoxError, Function, Model, Role, RoleError, roles};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cluster::Cluster;
use crate::effect::{Library, World};
use crate::journal::{Journal, Place};
use crate::models::Models;
use crate::outside::Network;
use crate::{Error, Outside, Runtime, ToolStandIn};

/// Sets up a [`Runtime`].
#[derive(Clone)]
#[must_use]
pub struct Builder {
    roles: IndexMap<String, Result<AnyRole, RoleError>>,
    providers: Vec<(String, Arc<dyn Provider>)>,
    env: Env,
    journal: Option<Place>,
    cluster: Option<Arc<dyn Cluster>>,
    outside: Option<Arc<dyn Outside>>,
    model_name: Option<String>,
    model: Option<Arc<dyn Model>>,
    functions: BTreeMap<String, Function>,
    tool_stand_in: Option<Arc<dyn ToolStandIn>>,
}

impl Default for Builder {
    fn default() -> Self {
        let env: Env = Arc::new(|name| std::env::var(name).ok());
        Self {
            roles: IndexMap::new(),
            providers: Vec::new(),
            env,
            journal: None,
            cluster: None,
            outside: None,
            model_name: None,
            model: None,
            functions: BTreeMap::new(),
            tool_stand_in: None,
        }
        .role("supervisor", roles::Supervisor)
        .role("writer", roles::Writer)
        .role("reviewer", roles::Reviewer)
        .role("finalizer", roles::Finalizer)
        .role("agent", roles::Assistant)
        .role("illustrator", roles::Illustrator)
    }
}

impl Builder {
    /// Adds a role for flows to name, or replaces a built-in one.
    pub fn role(mut self, name: impl Into<String>, role: impl Role) -> Self {
        self.roles.insert(name.into(), AnyRole::new(role));
        self
    }

    /// Adds a function for steps to list under `tools`. The model is shown `description`, and the doc
    /// comments of `Arguments`, which is a struct. An error goes back to the model.
    pub fn tool<Arguments, Output, F>(
        mut self,
        name: &str,
        description: &str,
        function: impl Fn(Arguments) -> F + Send + Sync + 'static,
    ) -> Self
    where
        Arguments: JsonSchema + DeserializeOwned,
        Output: Serialize,
        F: Future<Output = Result<Output, BoxError>> + Send + 'static,
    {
        self.functions.insert(name.to_owned(), Function::new(name, description, function));
        self
    }

    /// Has `stand_in` answer for every tool, so that no server is started and no function called.
    pub fn tool_stand_in(self, stand_in: impl ToolStandIn) -> Self {
        Self { tool_stand_in: Some(Arc::new(stand_in)), ..self }
    }

    /// Has `model` answer every call, at the prices and caps that the flow gives its own models.
    pub fn model(self, model: impl Model) -> Self {
        Self { model: Some(Arc::new(model)), ..self }
    }

    /// Replaces every chat model of every flow with `provider/name`. Default: `REDRAFT_MODEL`.
    pub fn model_name(self, name: impl Into<String>) -> Self {
        Self { model_name: Some(name.into()), ..self }
    }

    /// Adds a source of models named `prefix/…`. The one called `local` serves when no key is set.
    pub fn provider(mut self, prefix: impl Into<String>, provider: impl Provider) -> Self {
        self.providers.push((prefix.into(), Arc::new(provider)));
        self
    }

    /// Reads keys and `env.NAME` through `env`, in place of the process's environment.
    pub fn env(self, env: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Self { env: Arc::new(env), ..self }
    }

    /// Keeps runs in this SQLite file. Default: `runs.db` under `REDRAFT_HOME`, which the `redraft`
    /// command reads too.
    pub fn journal(self, path: impl Into<PathBuf>) -> Self {
        Self { journal: Some(Place::File(path.into())), ..self }
    }

    /// Keeps runs in memory, until they are pruned or the runtime is dropped.
    pub fn journal_in_memory(self) -> Self {
        Self { journal: Some(Place::Memory), ..self }
    }

    /// Keeps runs on `cluster`, and has its workers do them. The journal is then a mirror of the
    /// cluster's runs, in a folder beside the file that it would have been.
    pub fn cluster(self, cluster: impl Cluster) -> Self {
        Self { cluster: Some(Arc::new(cluster)), ..self }
    }

    /// Has `outside` take every request, email and pause, in place of the network and the clock.
    pub fn outside(self, outside: impl Outside) -> Self {
        Self { outside: Some(Arc::new(outside)), ..self }
    }

    /// The runtime.
    pub fn build(self) -> Result<Runtime, Error> {
        let roles = self.roles.into_iter().map(|(name, role)| match role {
            Ok(role) => Ok((name, role)),
            Err(cause) => Err(Error::Role { name, cause }),
        });
        let roles = roles.collect::<Result<_, _>>()?;
        let mut catalog = Catalog::new(self.env.clone());
        for (prefix, provider) in self.providers {
            catalog.register(&prefix, provider);
        }
        let home = Place::home((self.env)("REDRAFT_HOME"));
        // A stand-in's embeddings must not be kept under the name of a real model.
        let is_lasting = self.model.is_none() && !matches!(self.journal, Some(Place::Memory));
        let indexes = match &home {
            Place::File(runs) if is_lasting => Some(runs.with_file_name("indexes")),
            _ => None,
        };
        let journal = Journal::new(self.journal.unwrap_or(home), self.cluster);
        let network = || {
            Arc::new(Network { env: self.env.clone(), pool: Pool::new(256 << 10) })
                as Arc<dyn Outside>
        };
        let sends_email = cfg!(feature = "email") || self.outside.is_some();
        let world = World {
            env: self.env.clone(),
            outside: self.outside.unwrap_or_else(network),
            sends_email,
            library: Library::new(indexes),
            functions: self.functions,
            tool_stand_in: self.tool_stand_in,
        };
        Ok(Runtime::new(
            roles,
            Models::new(catalog, self.env, self.model_name, self.model)?,
            world,
            journal,
        ))
    }
}
