//! The options that say which stored runs are meant.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use redraft_graph::Source;
use redraft_runtime::{Filter, Reason, Runtime, Timestamp, version_of};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use crate::commands::invocation;
use crate::exit::hinted;
use crate::moment;
use crate::standing::Standing;
use crate::view::figures::count;

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Only runs with one of these statuses
    #[arg(long, value_delimiter = ',')]
    pub status: Vec<Standing>,

    /// Only runs with this reason: loop_limit, stalled, alert, rejected, budget or no_route
    #[arg(long, value_parser = reason)]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    reason: Option<Reason>,

    /// Only approved runs
    #[arg(long)]
    approved: bool,

    /// Only runs that are not approved
    #[arg(long, conflicts_with = "approved")]
    unapproved: bool,

    #[command(flatten)]
    period: Period,
}

#[derive(clap::Args)]
pub(crate) struct Period {
    /// Only runs that started at or after this
    #[arg(long, value_name = "WHEN", value_parser = moment::parse)]
    since: Option<Timestamp>,

    /// Only runs that started before this
    #[arg(long, value_name = "WHEN", value_parser = moment::parse)]
    before: Option<Timestamp>,
}

#[derive(clap::Args)]
pub(crate) struct Version {
    /// Only runs of this version of the flow: the start of its hash, or `current` for the file's
    #[arg(long, value_parser = version)]
    version: Option<String>,
}

/// A flow that was given by its file or by its name.
pub(crate) struct NamedFlow {
    pub name: String,
    /// The file's text, if it was a file.
    pub source: Option<Source>,
    /// The version of that text.
    pub current: Option<Arc<str>>,
}

fn reason(name: &str) -> Result<Reason, Error> {
    Reason::deserialize(StrDeserializer::new(name))
}

fn version(text: &str) -> Result<String, &'static str> {
    let is_hash = !text.is_empty() && text.chars().all(|digit| digit.is_ascii_hexdigit());
    let fault = "write `current`, or the start of a hash that `stats --by-version` shows";
    (is_hash || text == "current").then(|| text.to_owned()).ok_or(fault)
}

impl Selection {
    pub(crate) fn filter(&self) -> Filter {
        Filter {
            statuses: self.status.iter().map(|standing| standing.status()).collect(),
            reason: self.reason,
            approved: (self.approved || self.unapproved).then_some(self.approved),
            ..self.period.filter()
        }
    }
}

impl Period {
    pub(crate) fn filter(&self) -> Filter {
        Filter { since: self.since, before: self.before, ..Filter::default() }
    }
}

impl Version {
    /// Narrows `filter` to the flow, and to this version of it.
    pub(crate) fn of(&self, flow: &NamedFlow, filter: Filter) -> Result<Filter> {
        let version = match (self.version.as_deref(), flow.current.as_deref()) {
            (Some("current"), None) => {
                let message =
                    format!("`{}` is not a file, so it has no current version", flow.name);
                return Err(hinted(message, "give the flow's file in place of its name"));
            }
            (Some("current"), current) => current,
            (version, _) => version,
        };
        Ok(Filter { flow: Some(flow.name.clone()), version: version.map(str::to_owned), ..filter })
    }
}

impl NamedFlow {
    pub(crate) fn find(runtime: &Runtime, file_or_name: &str) -> Result<Self> {
        let path = Path::new(file_or_name);
        // A mistyped path should be reported, and not taken for a name that has no runs.
        if !path.is_file() && !path.extension().is_some_and(|it| it == "yaml" || it == "yml") {
            return Ok(Self { name: file_or_name.to_owned(), source: None, current: None });
        }
        let flow = runtime.graph(Source::on_disk(path))?;
        let (name, source) = (flow.name().to_string(), flow.source());
        Ok(Self { name, current: Some(version_of(source)), source: Some(source.clone()) })
    }
}

/// Why `filter` finds nothing, if its flow has runs: the options that left them out.
pub(crate) async fn left_out(runtime: &Runtime, filter: &Filter) -> Result<Option<String>> {
    let all = || Filter { flow: filter.flow.clone(), ..Filter::default() };
    let runs = runtime.journal().count(all()).await?;
    if runs == 0 {
        return Ok(None);
    }
    let Filter { version, statuses, reason, approved, since, before, .. } = filter.clone();
    let approval = if approved == Some(true) { "--approved" } else { "--unapproved" };
    let options = [
        ("--version", version.is_some(), Filter { version, ..all() }),
        ("--status", !statuses.is_empty(), Filter { statuses, ..all() }),
        ("--reason", reason.is_some(), Filter { reason, ..all() }),
        (approval, approved.is_some(), Filter { approved, ..all() }),
        ("--since", since.is_some(), Filter { since, ..all() }),
        ("--before", before.is_some(), Filter { before, ..all() }),
    ];
    let (mut given, mut enough_alone) = (Vec::new(), Vec::new());
    for (option, _, alone) in options.into_iter().filter(|(_, is_given, _)| *is_given) {
        given.push(option);
        if runtime.journal().count(alone).await? == 0 {
            enough_alone.push(option);
        }
    }
    let options = if enough_alone.is_empty() { given } else { enough_alone }.join(" and ");
    let (name, runs) = (filter.flow.as_deref().unwrap_or_default(), count(runs as u64, "run"));
    Ok(Some(format!("no runs of `{name}` match: it has {runs}, left out by {options}")))
}

pub(crate) fn no_runs(flow: &NamedFlow) -> String {
    format!("no runs of `{}` found; `{} runs` lists the latest", flow.name, invocation())
}
