//! Checks a `flow` step, and the flow within it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Compiler, Site};
use crate::read::Place;
use crate::spec::{FlowSpec, StepSpec};
use crate::{Code, Flow, Meaning, Step, SubFlow};

/// How deep flows may be nested.
const DEEPEST: usize = 8;

impl Compiler<'_> {
    pub(super) fn declare_sub_flow(
        &mut self,
        name: &str,
        spec: &mut StepSpec,
        at: Place<'_>,
    ) -> (Meaning, Value) {
        let child = spec.flow.take().and_then(|flow| {
            self.or_file(flow, at.key("flow"), |this, child, top| {
                this.child(name, *child, top, at.key("flow"))
            })
        });
        let Some((flow, draft)) = child.flatten() else { return (Meaning::Data, json!({})) };
        let writes = flow.steps().iter().any(Step::writes_draft);
        let is_plain_draft = writes && flow.result().is_none() && spec.for_each.is_none();
        self.local.children.insert(name.to_owned(), Arc::new(flow));
        (
            if writes { Meaning::Draft } else { Meaning::Data },
            if is_plain_draft { draft } else { json!({}) },
        )
    }

    /// The flow, and the schema of its draft.
    fn child(
        &mut self,
        step: &str,
        spec: FlowSpec,
        top: Place<'_>,
        mention: Place<'_>,
    ) -> Option<(Flow, Value)> {
        let (file, is_inline) = (top.location(), top.is_at(mention));
        if !is_inline && self.open_files.contains(&file.text) {
            self.invalid(
                mention,
                format!("`{}` would run within itself", file.file()),
                "a flow cannot be recursive; use a bounded loop",
            );
            return None;
        }
        if self.open_files.len() > DEEPEST {
            self.invalid(
                mention,
                format!("flows are nested more than {DEEPEST} deep"),
                "flatten some of them",
            );
            return None;
        }
        for key in top.keys().filter(|key| ["budget", "alerter"].contains(key)) {
            let message = format!("`{key}` is not used when this flow runs as the step `{step}`");
            self.problems.report(
                Code::UnusedKey,
                top.key(key).key_location(),
                message,
                format!("the outermost flow's `{key}` covers the whole run"),
            );
        }
        self.open_files.push(file.text.clone());
        let inherited = self.local.inherited();
        let parent =
            (std::mem::replace(&mut self.local, inherited), std::mem::take(&mut self.names));
        let flow = self.flow(FlowSpec { alerter: None, ..spec }, top, step);
        let draft = self.names.draft().clone();
        (self.local, self.names) = parent;
        self.open_files.pop();
        Some((flow?, draft))
    }

    pub(super) fn sub_flow(
        &mut self,
        name: &str,
        spec: &mut StepSpec,
        at: Place<'_>,
    ) -> Option<SubFlow> {
        let items = spec
            .for_each
            .as_ref()
            .map(|items| self.expression(items, at.key("for_each"), Site::Run));
        match (&items, spec.max_items) {
            (Some(_), None) if !at.is_damaged() => {
                let hint = "add `max_items`, so that the flow's worst case is known";
                self.problems.report(
                    Code::MissingKey,
                    at.key("for_each").key_location(),
                    "`for_each` has no bound",
                    hint,
                );
            }
            (None, Some(_)) => self.misplaced(
                at,
                "max_items",
                "a step without `for_each`",
                "add `for_each`, or remove this",
            ),
            _ => {}
        }
        let (given, at) = (spec.with.take().unwrap_or_default(), at.key("with"));
        let flow = self.local.children.remove(name);
        if let Some(flow) = &flow {
            self.check_arguments(
                &given,
                &flow.inputs().schema(),
                &format!("the flow `{}`", flow.name()),
                at,
            );
        }
        let with = self.value_template(
            given.into(),
            at,
            if items.is_some() { Site::Item } else { Site::Run },
        );
        Some(SubFlow { flow: flow?, with, for_each: items.flatten().zip(spec.max_items) })
    }
}
