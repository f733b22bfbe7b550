//! Runs a flow on the cases in its test file. `docs/testing.md` gives the format.

mod case;
mod compare;
mod report;
mod routes;
mod script;
mod spec;
mod stand_in;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use redraft_graph::{Code, Diagnostic, Document, Place, Problems};
use redraft_runtime::{Builder, Error, Runtime};

use self::case::Case;
use self::report::{CaseReport, Report};
use self::routes::Routes;
use self::script::Scriptwriter;
use self::spec::TestSpec;
use self::stand_in::StandIn;
use crate::temporal;

pub(crate) fn is_test_file(path: &Path) -> bool {
    let has =
        |path: &Path, any: &[&str]| any.iter().any(|it| path.extension() == Some(it.as_ref()));
    has(path, &["yaml", "yml"]) && has(&path.with_extension(""), &["test"])
}

/// `post.yaml` gives `post.test.yaml`.
pub(crate) fn test_file_of(flow: &Path) -> PathBuf {
    flow.with_extension("test").with_added_extension(flow.extension().unwrap_or_default())
}

fn flow_of(test_file: &Path) -> PathBuf {
    test_file.with_extension("").with_extension(test_file.extension().unwrap_or_default())
}

/// What is wrong with the file or its flow is in the report. An error is the program's own.
pub(crate) async fn run_file(builder: &Builder, path: &Path) -> Result<Report, Error> {
    let mut report = Report { file: path.display().to_string(), ..Report::default() };
    match run_cases(builder, path, &mut report).await {
        Err(Error::Flow(problems)) => report.problems = problems,
        other => other?,
    }
    report.ok = !report.problems.has_errors() && report.cases.iter().all(|case| case.ok);
    Ok(report)
}

async fn run_cases(builder: &Builder, path: &Path, report: &mut Report) -> Result<(), Error> {
    let (spec, document) = Document::read::<TestSpec>(path)?;
    let cases = document.top().key("cases");
    let flow_path = spec.flow.map_or_else(|| flow_of(path), |flow| path.with_file_name(flow));
    let mut problems = Problems::default();
    if !flow_path.exists() {
        let message = format!("there is no flow at `{}`", flow_path.display());
        let hint = "`flow: PATH` names the flow to test, from this file's folder";
        let at = document.top().key("flow").location();
        problems.push(Diagnostic::new(Code::UnreadableFile, at, message, hint));
        return Err(problems.into());
    }
    if spec.cases.is_empty() {
        let (message, hint) = ("there are no cases", "add one, under a name of your choice");
        problems.push(Diagnostic::new(Code::InvalidValue, cases.location(), message, hint));
    }
    let flow = StandIn::default().runtime(builder, BTreeMap::new())?.load(&flow_path)?;
    let mut writer = Scriptwriter::new(flow.graph(), &mut problems);
    let scripts: Vec<_> =
        spec.cases.iter().map(|(name, case)| writer.script(case, cases.key(name))).collect();
    let routes = Routes::of(flow.graph());
    let refute = |routes: &Routes, problems: &mut Problems, fault: &str, hint: &'static str| {
        let listed = spec.impossible.iter().enumerate();
        for (index, name) in listed.filter(|(_, name)| !routes.is_untaken(name)) {
            let at = document.top().key("impossible").item(index).location();
            problems.push(Diagnostic::new(
                Code::InvalidValue,
                at,
                format!("{fault} `{name}`"),
                hint,
            ));
        }
    };
    refute(&routes, &mut problems, "the flow has no route", "copy it from after `no case took`");
    if problems.has_errors() {
        return Err(problems.into());
    }

    report.routes = routes;
    for ((name, given), script) in spec.cases.into_iter().zip(scripts) {
        let (at, stand_in) = (cases.key(&name), StandIn::new(script));
        let env = spec.env.clone().into_iter().chain(given.env).collect();
        let inputs = spec.inputs.clone().into_iter().chain(given.inputs).collect();
        let mut case =
            Case { stand_in: stand_in.clone(), routes: &mut report.routes, notes: Vec::new() };
        // A loaded flow keeps the models that it first ran with.
        let play =
            async |runtime: &Runtime| case.play(runtime, &runtime.load(&flow_path)?, inputs).await;
        match temporal::with_own_worker(builder, |builder| stand_in.runtime(builder, env), play)
            .await
        {
            Ok(result) => {
                let failures = case.failures(&result, given.expect, at);
                let (ok, notes) = (failures.is_empty(), case.notes);
                report.cases.push(CaseReport { name, ok, failures, notes });
            }
            Err(error) => report.problems.push(refusal(error, at)?),
        }
    }
    refute(&report.routes, &mut report.problems, "a case took", "take it out of `impossible`");
    report.routes.leave_out(&spec.impossible);
    Ok(())
}

/// Why a case could not be run, at the part of it that is to blame.
fn refusal(error: Error, case: Place<'_>) -> Result<Diagnostic, Error> {
    let (key, hint) = match &error {
        Error::Inputs(_) => ("inputs", "give `inputs` on the case, or at the top for every case"),
        Error::Missing(_) => ("env", "a flow under test sees only the variables under `env`"),
        Error::Resume(_) => ("answers", "write it as you would give it to `resume`"),
        _ => return Err(error),
    };
    Ok(Diagnostic::new(Code::InvalidValue, case.key(key).key_location(), error.to_string(), hint))
}
