//! Writes the flow for an export.

mod answer;
mod ask;
mod condition;
mod env;
mod http;
mod inputs;
mod iteration;
mod loops;
mod models;
mod names;
mod reference;
mod remarks;
mod routing;
mod scope;
mod state;
mod step;
mod template;
mod tools;

use indexmap::IndexMap;
use names::Names;
use remarks::Remarks;
use scope::Scope;

use crate::export::{Export, Kind, Start};
use crate::yaml::Map;
use crate::{Error, Import, secrets};

/// The limits of a flow file.
const MOST_BYTES: usize = 2 << 20;
const DEEPEST: usize = 48;

struct Translator<'a> {
    export: &'a Export,
    start: &'a Start,
    /// The name of each node's first step.
    names: Vec<String>,
    step_names: Names,
    state: state::Keys<'a>,
    /// The flow that is being written, and the one around it if that is an Iteration's.
    scope: Scope,
    outer: Option<Scope>,
    models: models::Models<'a>,
    servers: tools::Servers,
    server_names: Names,
    knowledge: Map,
    env: env::Variables,
    remarks: Remarks,
    /// Stops a small export that would make a huge flow.
    written: usize,
}

pub(crate) fn translate(export: &Export, name: &str) -> Result<Import, Error> {
    let Kind::Start(start) = &export.nodes[export.start].kind else {
        return Err(export.nodes[export.start].fault("it is no Start node"));
    };
    let mut step_names = Names::besides(&["end"]);
    let names = export.nodes.iter().map(|node| step_names.claim(&node.label, "step")).collect();
    let mut translator = Translator {
        export,
        start,
        names,
        step_names,
        state: state::Keys::of(export, start),
        scope: Scope::default(),
        outer: None,
        models: models::Models::of(export),
        servers: IndexMap::new(),
        server_names: Names::default(),
        knowledge: Map::block(),
        env: env::Variables::default(),
        remarks: Remarks::default(),
        written: 0,
    };
    let flow = translator.flow(export.name.as_deref().unwrap_or(name))?;
    translator.finish(flow)
}

fn too_large() -> Error {
    Error::File(format!(
        "its flow would be over the limit of {} MiB or {DEEPEST} levels",
        MOST_BYTES >> 20
    ))
}

impl Translator<'_> {
    fn flow(&mut self, name: &str) -> Result<Map, Error> {
        self.open(None)?;
        self.remarks.notes(&self.export.nodes[self.export.start]);
        self.declare_inputs();
        let about_inputs = self.remarks.comments(None);
        self.declare_state();
        let about_state = self.remarks.comments(None);
        let steps = self.steps()?;
        let result = self.result();
        let models = self.models();
        let about_models = self.remarks.comments(None);

        let mut flow = Map::spaced().with("name", names::name_from(name, '-', "flow"));
        let description = self.export.description.as_ref().unwrap_or(&self.start.description);
        flow.put_some("description", Some(&**description).filter(|text| !text.is_empty()));
        let Scope { inputs, state, .. } = std::mem::take(&mut self.scope);
        let sections = [
            (about_inputs, "inputs", inputs),
            (about_state, "state", state),
            (about_models, "models", models),
            (Vec::new(), "knowledge", std::mem::take(&mut self.knowledge)),
            (Vec::new(), "tools", Map::block_of(self.servers.values().cloned())),
        ];
        let mut comments = Vec::new();
        for (about, key, section) in sections {
            comments.extend(about);
            if let Some(section) = section.unless_empty() {
                flow.put_under(std::mem::take(&mut comments), key, section);
            }
        }
        flow.put_under(comments, "steps", steps);
        flow.put_some("result", result);
        Ok(flow)
    }

    /// Takes the secrets out of all that cannot read `env`, and writes the file.
    fn finish(mut self, mut flow: Map) -> Result<Import, Error> {
        let mut has_removed = false;
        flow.edit(&mut |text| has_removed |= self.env.remove_secrets(text));
        if has_removed {
            self.remarks.todo(format!(
                "A prompt, note or value held a secret, and now says `{}`. Only `http`, `email`, \
                 `models` and `tools` can read `env`.",
                secrets::REMOVED
            ));
        }
        flow.footer = self.remarks.comments(None);
        let mut yaml = String::new();
        flow.write(&mut yaml, 0);
        if yaml.len() > MOST_BYTES || flow.depth() > DEEPEST {
            return Err(too_large());
        }
        let mut notices = self.remarks.into_notices();
        for notice in &mut notices {
            self.env.remove_secrets(&mut notice.message);
        }
        Ok(Import { yaml, notices, id: self.export.id.clone().filter(|id| names::is_id(id)) })
    }
}
