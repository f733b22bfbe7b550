//! The flows that `new` copies.

use std::path::{Path, PathBuf};

use clap::builder::PossibleValue;
use serde_json::Value;

use crate::testing::test_file_of;

macro_rules! shipped {
    ($($part:literal),+) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/flows/", $($part),+))
    };
}

macro_rules! template {
    ($name:literal, $arguments:expr $(, $read:literal)*) => {
        Template {
            name: $name,
            arguments: $arguments,
            yaml: shipped!($name, ".yaml"),
            test: shipped!($name, ".test.yaml"),
            reads: &[$(($read, shipped!($read))),*],
        }
    };
}

const BOTTLE: &str = "\"Write a product description for a smart water bottle\"";

/// Every flow in `flows/`. The first is the default.
pub(crate) const TEMPLATES: &[Template] = &[
    template!("content-generator", BOTTLE),
    template!("content-generator-explicit", BOTTLE),
    template!("quality-gate", "\"Remote work\""),
    template!("slack-message", "\"Ana: The launch slips to Friday. Ben: I will tell support.\""),
    template!(
        "cms-pipeline",
        "\"Announce shared calendars to team leads\"",
        "cms-pipeline/schema-rules.v1.yaml",
        "cms-pipeline/brand-rules.v1.yaml"
    ),
    template!("translation", "\"Choose a plan.\" -i language=French", "translation/glossary.md"),
    template!(
        "translate-many",
        "\"Choose a plan.\"",
        "translation.yaml",
        "translation/glossary.md"
    ),
    template!(
        "seo-article",
        "\"How to brew it\" -i keyword=\"green tea\" -i link=https://example.com/kettles"
    ),
    template!(
        "researched-post",
        "\"A post on how long the Tern bottle's battery lasts\"",
        "researched-post/knowledge/battery.md",
        "researched-post/knowledge/cleaning.md",
        "researched-post/knowledge/prices-and-warranty.md"
    ),
    template!(
        "brand-image",
        "\"A water bottle on a desk at sunrise\"",
        "brand-image/rules.v1.yaml"
    ),
];

#[derive(Clone, Copy)]
pub(crate) struct Template {
    pub name: &'static str,
    /// Inputs to try it with, as typed in a shell.
    pub arguments: &'static str,
    yaml: &'static str,
    test: &'static str,
    /// The path and the text of each file that it reads.
    reads: &'static [(&'static str, &'static str)],
}

impl Template {
    /// The files of a copy called `name`, with the flow first. What it reads goes in a folder of
    /// its own, so that copies can stand side by side.
    pub(crate) fn copied_to(&self, path: &Path, name: &str) -> Vec<(PathBuf, String)> {
        let line = |name: &str| format!("name: {name}");
        let mut yaml = self.yaml.replacen(&line(self.name), &line(&yaml_word(name)), 1);
        // The folder's name is written into YAML and Jinja, without quotes of its own.
        let folder = name.replace(|it: char| !it.is_alphanumeric() && it != '_', "-");
        let mut files = vec![(test_file_of(path), self.test.to_owned())];
        let own = format!("{}/", self.name);
        yaml = yaml.replace(&own, &format!("{folder}/"));
        for (read, text) in self.reads {
            let moved = format!("{folder}/{}", read.strip_prefix(&own).unwrap_or(read));
            if !read.starts_with(&own) {
                yaml = yaml.replace(read, &moved);
            }
            files.push((path.with_file_name(moved), (*text).to_owned()));
        }
        files.insert(0, (path.to_owned(), yaml));
        files
    }
}

impl clap::ValueEnum for Template {
    fn value_variants<'a>() -> &'a [Self] {
        TEMPLATES
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let description = self.yaml.lines().find_map(|line| line.strip_prefix("description: "));
        Some(PossibleValue::new(self.name).help(description.unwrap_or_default()))
    }
}

/// Whether it holds nothing that YAML or a shell would read as syntax.
pub(crate) fn is_plain(word: &str) -> bool {
    word.chars().all(|character| character.is_alphanumeric() || "-_./".contains(character))
}

fn yaml_word(word: &str) -> String {
    let is_keyword = ["true", "false", "null"].iter().any(|it| word.eq_ignore_ascii_case(it));
    if is_plain(word) && word.starts_with(char::is_alphabetic) && !is_keyword {
        word.to_owned()
    } else {
        Value::from(word).to_string()
    }
}
