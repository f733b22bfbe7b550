//! An agent's tools and document stores.

use indexmap::IndexMap;
use serde_json::Value;

use super::Translator;
use super::ask::knowledge_name;
use super::http::is_address;
use super::names::{listed, slug};
use super::reference::Site;
use crate::export::{Ask, Tool};
use crate::secrets::{self, Suspicion};
use crate::yaml::Map;

/// Each MCP server's name and entry, by its description in the export.
pub(super) type Servers = IndexMap<String, (String, Map)>;

/// The flags of `npx`, `uvx`, `python` and `docker` that come before a program's or a variable's name.
const LAUNCHING: [&str; 8] = ["-y", "--yes", "--package", "--with", "-m", "-i", "--rm", "-e"];

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn pairs(map: &Value) -> Vec<(String, String)> {
    map.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), text(value))).collect()
}

/// Flowise took a JavaScript object, whose bare keys and single quotes YAML reads too.
fn description(saved: &str) -> Option<Value> {
    let value: Value =
        serde_json::from_str(saved).ok().or_else(|| serde_saphyr::from_str(saved).ok())?;
    let is_usable = value["command"].as_str().is_some_and(|command| !command.is_empty())
        || value["url"].as_str().is_some_and(is_address);
    is_usable.then_some(value)
}

impl Translator<'_> {
    pub(super) fn put_tools(&mut self, ask: &Ask, step: &mut Map) {
        let (mut usable, mut lost) = (Vec::new(), Vec::new());
        for tool in &ask.tools {
            match self.mcp_tools(tool) {
                Some(names) => usable.extend(names),
                None => lost.push(&tool.name),
            }
        }
        if !usable.is_empty() {
            step.put("tools", usable);
            self.remarks
                .note("Flowise did not limit its calls to tools. Here `max_tool_calls` does.");
        }
        let name = &self.scope.names[self.scope.here];
        if !lost.is_empty() {
            self.remarks.todo(format!(
                "It lacks Flowise's {}. Add an MCP server that does the same.",
                listed(lost)
            ));
            self.remarks.comment(format!(
                "  at the top:    tools: {{ {name}_tools: {{ command: [PROGRAM, ARGUMENT] }} }}\n  \
                 on this step:  tools: {name}_tools"
            ));
        }
        for store in &ask.stores {
            let (name, store) = (knowledge_name(store), listed([store]));
            self.remarks.todo(format!(
                "It lacks the document store {store}. Put the documents in a folder."
            ));
            self.remarks.comment(format!(
                "  at the top:    knowledge: {{ {name}: knowledge/{name} }}\n  \
                 on this step:  knowledge: {name}"
            ));
        }
    }

    /// What a step lists to use this tool, if it is an MCP server that the export describes.
    fn mcp_tools(&mut self, tool: &Tool) -> Option<Vec<String>> {
        let server = description(&tool.server)?;
        if tool.needs_approval || tool.actions.is_empty() {
            self.remarks.todo(if tool.needs_approval {
                "An MCP server is left out: Flowise asked a person before each call, and a step \
                 cannot."
            } else {
                "An MCP server is left out, since none of its actions was chosen."
            });
            return Some(Vec::new());
        }
        if !self.servers.contains_key(&tool.server) {
            let name = self.server_names.claim(&server_name(&server), "server");
            let entry = self.server(&name, &server);
            self.servers.insert(tool.server.clone(), (name, entry));
        }
        let (name, _) = &self.servers[&tool.server];
        Some(tool.actions.iter().map(|action| format!("{name}.{action}")).collect())
    }

    fn server(&mut self, name: &str, server: &Value) -> Map {
        let (mut entry, mut known) = (Map::block(), ["url", "headers", ""]);
        if let Some(program) = server["command"].as_str().filter(|program| !program.is_empty()) {
            known = ["command", "args", "env"];
            let arguments = server["args"].as_array().into_iter().flatten().map(text);
            let command = self.command([program.to_owned()].into_iter().chain(arguments));
            let warning = format!(
                "The server `{name}` runs a command from the export on your machine: `{}`. Read it \
                 before you run this flow.",
                crate::text::spelled_out(&command.join(" ")).replace('\n', "\\n")
            );
            let about =
                vec!["This command comes from the export. Read it before you run it.".to_owned()];
            entry.put_under(about, "command", command);
            self.remarks.todo(warning);
            // No value is taken from the export: `PATH` or `NODE_OPTIONS` is a command too.
            let env = pairs(&server["env"]).into_iter().map(|(name, value)| {
                let value = self.hidden(&name, &value);
                (name, self.template(&value, Site::Setup))
            });
            entry.put_some("env", Map::block_of(env).unless_empty());
        } else {
            let url = self.guarded("url", &text(&server["url"]));
            if url.split('?').next().is_some_and(|path| path.ends_with("/sse")) {
                self.remarks.todo(format!(
                    "The server `{name}` must speak streamable HTTP, and its address looks like \
                     SSE's."
                ));
            }
            entry.put("url", self.template(&url, Site::Setup));
            entry.put_some("headers", self.headers(&pairs(&server["headers"]), Site::Setup));
        }
        let mut strays = pairs(server);
        strays.retain(|(key, _)| !known.contains(&&**key) && key != "type");
        if !strays.is_empty() {
            let strays = listed(strays.iter().map(|(key, _)| key));
            self.remarks.note(format!("Not carried over from the server `{name}`: {strays}."));
        }
        entry
    }

    fn command(&mut self, words: impl Iterator<Item = String>) -> Vec<String> {
        let mut flag = String::new();
        let words = words.map(|word| {
            let guarded = self.guarded(&flag, &word);
            // The word after a flag is its value.
            let is_flag = word.starts_with('-') && !word.contains(['=', ' ']) && guarded == word;
            flag = if is_flag && !LAUNCHING.contains(&&*word) { word } else { String::new() };
            self.template(&guarded, Site::Setup)
        });
        words.collect()
    }
}

/// From the server's package or its host.
fn server_name(server: &Value) -> String {
    let mut arguments = server["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let package = arguments.find(|word| word.contains("mcp") || word.contains("server"));
    let host =
        server["url"].as_str().and_then(|url| url.split(['/', '?']).nth(2)?.rsplit('@').next());
    let source = package.or_else(|| host?.rsplit('.').nth(1)).unwrap_or_default();
    if source.contains([':', '=', ' ']) || !secrets::find(source, Suspicion::High).is_empty() {
        return String::new();
    }
    let stem = source.rsplit('/').next().and_then(|file| file.split(['@', '.']).next());
    let name = slug(stem.unwrap_or_default(), '_');
    name.split('_').filter(|word| !["mcp", "server"].contains(word)).collect::<Vec<_>>().join("_")
}
