//! The local model, with its download and loading shown on standard error.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use redraft_local::{Local, Progress};

use crate::output::{self, Line};

const SIZED: &str = "{msg} {wide_bar:.cyan/dim} {bytes}/{total_bytes}, {eta} left";
const UNSIZED: &str = "{spinner:.cyan} {msg} {bytes}";
const WAITING: &str = "{spinner:.cyan} {wide_msg}";

pub(crate) fn provider(quiet: bool) -> Local {
    let activity = Mutex::new(Activity::default());
    Local::new(Arc::new(|name| std::env::var(name).ok()), move |progress| {
        if !quiet {
            activity.lock().unwrap_or_else(PoisonError::into_inner).follow(progress);
        }
    })
}

/// The bar on show, and its label. Dropping it clears it.
#[derive(Default)]
struct Activity(Option<(String, ProgressBar)>);

impl Activity {
    fn follow(&mut self, progress: Progress<'_>) {
        match progress {
            Progress::Notice(notice) => {
                self.0 = None;
                output::note(notice);
            }
            Progress::Download { file, done, total } => {
                let template = if total.is_some() { SIZED } else { UNSIZED };
                self.bar(format!("downloading {file}"), template, total).set_position(done);
            }
            Progress::Loading { model } => {
                let bar = self.bar(format!("loading {model}"), WAITING, None);
                bar.enable_steady_tick(Duration::from_millis(80));
            }
            Progress::Ready => self.0 = None,
        }
    }

    fn bar(&mut self, label: String, template: &str, total: Option<u64>) -> &ProgressBar {
        self.0.take_if(|(shown, _)| *shown != label);
        let (_, bar) = self.0.get_or_insert_with(|| {
            let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
            if bar.is_hidden() {
                output::tell(&[Line::plain(&label)]);
            }
            if let Ok(style) = ProgressStyle::with_template(template) {
                bar.set_style(style.progress_chars("━╸─"));
            }
            let bar = bar.with_message(output::harmless(&label).into_owned());
            (label, bar.with_finish(ProgressFinish::AndClear))
        });
        bar
    }
}
