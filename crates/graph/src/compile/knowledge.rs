//! Checks `knowledge`, at the top of a flow and on a step.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Compiler;
use crate::read::Place;
use crate::spec::{KnowledgeSettings, KnowledgeSpec, OneOrMore};
use crate::{Code, Knowledge, ModelEntry, did_you_mean};

impl Compiler<'_> {
    pub(super) fn declare_knowledge(
        &mut self,
        specs: IndexMap<String, KnowledgeSpec>,
        at: Place<'_>,
    ) {
        for (name, spec) in specs {
            let at = at.key(&name);
            let KnowledgeSettings { folder: written, embedding } = match spec {
                KnowledgeSpec::Folder(folder) => KnowledgeSettings { folder, embedding: None },
                KnowledgeSpec::Settings(settings) => settings,
            };
            let folder = self.files.folder_of(&at.location()).join(&written);
            if self.is_on_disk && !folder.is_dir() {
                self.problems.report(
                    Code::UnreadableFile,
                    at.key("folder").location(),
                    format!("there is no folder `{written}`"),
                    "name a folder of documents; paths are relative to the file that names them",
                );
            }
            let embedding = embedding.and_then(|model| self.embedding(model, at.key("embedding")));
            let knowledge = Knowledge { name: name.as_str().into(), folder, embedding };
            self.local.knowledge.insert(name, Arc::new(knowledge));
        }
    }

    fn embedding(&mut self, model: String, at: Place<'_>) -> Option<(String, Arc<ModelEntry>)> {
        let name = self.step_model(model, at);
        let entry = self.local.models.get(&name).filter(|entry| entry.model.is_some()).cloned();
        if entry.is_none() && super::models::ALWAYS_THERE.contains(&name.as_str()) {
            let hint = "name one, such as `openai/text-embedding-3-small`";
            self.invalid(at, format!("`{name}` is not an embedding model"), hint);
        }
        Some((name, entry?))
    }

    pub(super) fn step_knowledge(
        &mut self,
        names: Option<OneOrMore>,
        at: Place<'_>,
    ) -> Vec<Arc<Knowledge>> {
        let names = names.map(OneOrMore::into_vec).unwrap_or_default();
        let found = names.iter().enumerate().filter_map(|(index, name)| {
            let knowledge = self.local.knowledge.get(name).cloned();
            // An entry that was written wrongly has been reported already.
            if knowledge.is_none() && !self.local.aids_lost {
                let known = did_you_mean(name, self.local.knowledge.keys());
                self.problems.report(
                    Code::UnknownKnowledge,
                    at.item(index).location(),
                    format!("unknown knowledge `{name}`"),
                    format!(
                        "{known} (name its folder at the top: `knowledge: {{ {name}: docs }}`)"
                    ),
                );
            }
            knowledge
        });
        found.collect()
    }
}
