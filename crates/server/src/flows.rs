//! The flows of the served folder, as they last loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use redraft_runtime::graph::Problems;
use redraft_runtime::{Flow, Runtime};

/// One reading of the folder.
#[derive(Default)]
pub(crate) struct Flows {
    /// Each file's last good flow.
    loaded: BTreeMap<PathBuf, Flow>,
    /// The flows that can run, by name.
    pub served: BTreeMap<Arc<str>, Flow>,
    /// What keeps each file from being served as it is now, by the file's name.
    pub problems: BTreeMap<String, String>,
}

impl Flows {
    /// Reads the folder again, and logs what has changed.
    pub(crate) fn reloaded(&self, runtime: &Runtime, folder: &Path) -> io::Result<Self> {
        let (mut next, mut broken) = (Self::default(), Vec::<(PathBuf, Problems)>::new());
        for path in candidates(folder)? {
            let mut flow = self.loaded.get(&path).cloned();
            if !flow.as_ref().is_some_and(is_as_on_disk) {
                match runtime.load(&path) {
                    Ok(new) if flow.as_ref().is_some_and(|old| old.version() == new.version()) => {}
                    Ok(new) => {
                        let (name, version) = (&**new.graph().name(), new.version());
                        tracing::info!(
                            flow = name,
                            version,
                            models = new.model_notice(),
                            "flow loaded"
                        );
                        flow = Some(new);
                    }
                    Err(problems) => broken.push((path.clone(), problems)),
                }
            }
            next.loaded.extend(flow.map(|flow| (path, flow)));
        }
        next.name_flows(self);
        for (path, problems) in broken {
            // A file that never was a flow, and that a flow reads, holds rules or the like.
            if next.loaded.contains_key(&path) || !next.reads(&path) {
                next.problems.insert(file_name(&path), problems.to_string());
            }
        }
        for (file, problem) in &next.problems {
            if self.problems.get(file) != Some(problem) {
                tracing::error!(file, problem, "flow not loaded");
            }
        }
        Ok(next)
    }

    /// A file that has a name keeps it, so a copy cannot take over its callers.
    fn name_flows(&mut self, before: &Self) {
        let mut files: Vec<_> = self.loaded.iter().collect();
        files.sort_by_key(|(_, flow)| {
            before.served.get(flow.graph().name()).map(path_of) != Some(path_of(flow))
        });
        for (path, flow) in files {
            let name = flow.graph().name();
            let holder = path_of(self.served.entry(name.clone()).or_insert_with(|| flow.clone()));
            if holder != path {
                let problem = format!("`{}` has the name `{name}` already", file_name(holder));
                self.problems.insert(file_name(path), problem);
            }
        }
    }

    /// The served flows whose files have `part` in their names.
    pub(crate) fn in_files_named(&self, part: &str) -> impl Iterator<Item = &Flow> {
        self.served.values().filter(move |flow| file_name(path_of(flow)).contains(part))
    }

    fn reads(&self, path: &Path) -> bool {
        let mut files = self.loaded.values().flat_map(|flow| flow.graph().source().files.keys());
        files.any(|file| Path::new(file) == path)
    }
}

/// The folder's own YAML files, but for tests and the hidden files that editors leave.
fn candidates(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let mut paths = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = file_name(&path);
        let parts: Vec<&str> = name.split('.').collect();
        let is_flow = match parts[..] {
            ["", ..] | [_, .., "test", _] => false,
            [_, .., "yaml" | "yml"] => path.is_file(),
            _ => false,
        };
        paths.extend(is_flow.then_some(path));
    }
    Ok(paths)
}

fn is_as_on_disk(flow: &Flow) -> bool {
    let mut files = flow.graph().source().files.iter();
    files.all(|(path, text)| fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes()))
}

fn path_of(flow: &Flow) -> &Path {
    Path::new(&flow.graph().source().path)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
