//! What the effects of one run are performed with.

use std::sync::{Arc, OnceLock};

use redraft_agents::net::{Secrets, names_a_secret};

use super::{Purse, Servers, Stakes, Watcher, World};
use crate::flow::Plan;
use crate::models::Seated;

pub(crate) struct Stage {
    pub world: Arc<World>,
    pub plan: Arc<Plan>,
    pub models: Arc<[Seated]>,
    pub watcher: Watcher,
    /// The budget of the run's batch, if it has one.
    pub purse: Option<Arc<Purse>>,
    pub stakes: Stakes,
    pub servers: Servers,
    secrets: OnceLock<Box<Secrets>>,
}

impl Stage {
    /// A stage that nobody watches, outside any batch.
    pub(crate) fn new(world: Arc<World>, plan: Arc<Plan>, models: Arc<[Seated]>) -> Self {
        let (watcher, stakes, servers, secrets) = Default::default();
        Self { world, plan, models, watcher, purse: None, stakes, servers, secrets }
    }

    /// The environment variables that hold keys and secrets, whether or not the flow reads them.
    pub(super) fn secret_names(&self) -> impl Iterator<Item = String> {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let evident = names.filter(|name| name.ends_with("_BASE_URL") || names_a_secret(name));
        evident.chain(self.plan.secret_names.iter().cloned())
    }

    pub(super) fn secret_values(&self) -> impl Iterator<Item = String> {
        self.secret_names().filter_map(|name| self.world.variable(&name))
    }

    /// For what a program says. It may have found them elsewhere, such as in a `.env` file.
    pub(super) fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| {
            let mut secrets = Secrets::default();
            self.secret_values().for_each(|value| secrets.add(value.trim()));
            // A program is given these, since it may need a proxy or a database.
            let values = std::env::vars_os().filter_map(|(_, value)| value.into_string().ok());
            secrets.add_logins(values);
            Box::new(secrets)
        })
    }
}
