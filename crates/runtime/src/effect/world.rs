//! What every run of a runtime shares, and whether that is all that a flow needs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use redraft_agents::Function;
use redraft_agents::provider::Env;
use redraft_graph::{Kind, Message, Step, ToolUse};

use super::{Library, ToolStandIn, command, library, send, servers};
use crate::outside::{NO_EMAIL, Outside};

pub(crate) struct World {
    pub env: Env,
    pub outside: Arc<dyn Outside>,
    pub sends_email: bool,
    pub library: Library,
    pub functions: BTreeMap<String, Function>,
    pub tool_stand_in: Option<Arc<dyn ToolStandIn>>,
}

impl World {
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        (self.env)(name).filter(|value| !value.is_empty())
    }

    pub(super) fn unset<'a>(
        &self,
        names: impl Iterator<Item = &'a str>,
    ) -> impl Iterator<Item = String> {
        let unset = names.filter(|name| self.variable(name).is_none());
        unset.map(|name| format!("the environment variable {name} is not set"))
    }

    /// Names everything that the flow's steps would find missing, before any of them is paid for.
    pub(crate) fn provides_for<'a>(
        &self,
        steps: impl Iterator<Item = &'a Step>,
    ) -> Result<(), String> {
        self.provides(steps, self.tool_stand_in.is_none())
    }

    /// The same for a rerun, which sends nothing and starts no server.
    pub(crate) fn provides_for_rerun<'a>(
        &self,
        steps: impl Iterator<Item = &'a Step>,
    ) -> Result<(), String> {
        self.provides(steps.filter(|step| !matches!(step.kind, Kind::Send(_))), false)
    }

    fn provides<'a>(
        &self,
        steps: impl Iterator<Item = &'a Step>,
        with_servers: bool,
    ) -> Result<(), String> {
        let mut missing = BTreeSet::new();
        for step in steps {
            match &step.kind {
                Kind::Check(check) => missing.extend(
                    check.command.iter().filter_map(|command| command::locate(command).err()),
                ),
                Kind::Send(sending) => {
                    missing.extend(send::misaddressed(sending, self));
                    missing.extend(self.unset(sending.required_env()));
                    missing.extend(
                        (matches!(sending.message, Message::Email(_)) && !self.sends_email)
                            .then(|| NO_EMAIL.to_owned()),
                    );
                }
                Kind::Role(role) => {
                    missing.extend(role.knowledge.iter().filter_map(|it| library::lacks(it)));
                    let listed = role.tools.iter().filter(|_| with_servers);
                    let used = listed.filter_map(ToolUse::server);
                    missing.extend(used.flat_map(|server| servers::lacks(server, self)));
                }
                _ => {}
            }
        }
        if missing.is_empty() { Ok(()) } else { Err(Vec::from_iter(missing).join("; ")) }
    }
}
