//! What the user is told. One remark is both a comment and a notice, so neither can lack it.

use indexmap::IndexSet;

use super::names::listed;
use crate::export::Node;
use crate::{Level, Notice};

#[derive(Default)]
pub(super) struct Remarks {
    /// About the part that is being written. One without a level is only a comment.
    pub pending: IndexSet<(Option<Level>, String)>,
    notices: Vec<Notice>,
}

impl Remarks {
    pub(super) fn comment(&mut self, text: impl Into<String>) {
        self.pending.insert((None, text.into()));
    }

    pub(super) fn note(&mut self, message: impl Into<String>) {
        self.pending.insert((Some(Level::Note), message.into()));
    }

    pub(super) fn todo(&mut self, message: impl Into<String>) {
        self.pending.insert((Some(Level::Todo), message.into()));
    }

    pub(super) fn missing(&mut self, message: impl Into<String>) {
        self.pending.insert((Some(Level::Missing), message.into()));
    }

    /// A node's sticky notes, and the settings of its that were not understood.
    pub(super) fn notes(&mut self, node: &Node) {
        for note in &node.notes {
            self.comment(note);
        }
        if !node.unread.is_empty() {
            self.note(format!("Not carried over: {}.", listed(&node.unread)));
        }
    }

    /// Ends a part, and gives the comments to stand above it.
    pub(super) fn comments(&mut self, step: Option<&str>) -> Vec<String> {
        let comments = self.pending.drain(..).map(|(level, message)| {
            let Some(level) = level else { return message };
            let comment =
                if level == Level::Note { message.clone() } else { format!("TODO: {message}") };
            self.notices.push(Notice { level, step: step.map(str::to_owned), message });
            comment
        });
        comments.collect()
    }

    pub(super) fn into_notices(self) -> Vec<Notice> {
        self.notices
    }
}
