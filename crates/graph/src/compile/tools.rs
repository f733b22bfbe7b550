//! Checks `tools`, at the top of a flow and on a step.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Compiler, Site};
use crate::read::Place;
use crate::spec::{OneOrMore, ServerSpec};
use crate::template::Variables;
use crate::{Code, ToolAddress, ToolServer, ToolUse, did_you_mean};

impl Compiler<'_> {
    pub(super) fn declare_tools(&mut self, specs: IndexMap<String, ServerSpec>, at: Place<'_>) {
        for (name, mut spec) in specs {
            let at = at.key(&name);
            if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
                let message = format!("a server cannot be named `{name}`");
                let hint = "use letters, digits, `_` and `-`";
                self.problems.report(Code::InvalidValue, at.key_location(), message, hint);
            }
            self.read = Variables::default();
            let timeout = spec.timeout.take().and_then(|it| self.duration(&it, at.key("timeout")));
            let Some(address) = self.tool_address(spec, at) else {
                self.local.aids_lost = true;
                continue;
            };
            let variables = std::mem::take(&mut self.read);
            let server = ToolServer { name: name.as_str().into(), address, timeout, variables };
            self.local.servers.insert(name, Arc::new(server));
        }
    }

    fn tool_address(&mut self, spec: ServerSpec, at: Place<'_>) -> Option<ToolAddress> {
        match (spec.command.filter(|command| !command.is_empty()), spec.url) {
            (Some(command), None) => {
                if !spec.headers.is_empty() {
                    self.misplaced(at, "headers", "a server with `command`", "give it `env`");
                }
                let arguments = command.iter().enumerate().map(|(index, argument)| {
                    self.template(argument, at.key("command").item(index), Site::Setup)
                });
                let arguments = arguments.collect();
                let env = spec.env.into_iter().map(|(name, value)| {
                    let value = self.template(&value, at.key("env").key(&name), Site::Setup);
                    (name, value)
                });
                let env = env.collect();
                let folder = self.files.folder_of(&at.location());
                Some(ToolAddress::Command { arguments, env, folder })
            }
            (None, Some(url)) => {
                if !spec.env.is_empty() {
                    self.misplaced(at, "env", "a server with `url`", "give it `headers`");
                }
                self.check_scheme(&url, "http", at.key("url"));
                Some(ToolAddress::Url {
                    url: self.template(&url, at.key("url"), Site::Setup),
                    headers: self.headers(spec.headers, at.key("headers"), Site::Setup),
                })
            }
            _ if at.is_damaged() => None,
            _ => {
                let message = "a server has either a `command` or a `url`";
                let hint = "write `command: [PROGRAM, ARGUMENT]`, or `url: https://HOST/mcp`";
                self.problems.report(Code::InvalidValue, at.key_location(), message, hint);
                None
            }
        }
    }

    pub(super) fn step_tools(&mut self, names: Option<OneOrMore>, at: Place<'_>) -> Vec<ToolUse> {
        let names = names.map(OneOrMore::into_vec).unwrap_or_default();
        let uses = names.iter().enumerate().map(|(index, name)| self.tool(name, at.item(index)));
        uses.flatten().collect()
    }

    /// `SERVER`, `SERVER.TOOL`, or the name of a function.
    fn tool(&mut self, name: &str, at: Place<'_>) -> Option<ToolUse> {
        let (owner, tool) =
            name.split_once('.').map_or((name, None), |(it, tool)| (it, Some(tool)));
        match (self.local.servers.get(owner).cloned(), tool) {
            (Some(server), None) => Some(ToolUse::Server(server)),
            (Some(server), Some(tool)) => Some(ToolUse::Tool(server, tool.into())),
            (None, _) if self.functions.contains(&name) => Some(ToolUse::Function(name.into())),
            (None, _) if self.local.aids_lost => None,
            (None, _) => {
                let servers = self.local.servers.keys().map(String::as_str);
                let known = did_you_mean(owner, servers.chain(self.functions.iter().copied()));
                self.problems.report(
                    Code::UnknownTool,
                    at.location(),
                    format!("unknown tool server `{owner}`"),
                    format!(
                        "{known} (name it under `tools` at the top; `SERVER.TOOL` is one tool)"
                    ),
                );
                None
            }
        }
    }
}
