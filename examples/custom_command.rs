//! The whole `redraft` command, plus a gate of one's own that flows can name as `role: no_hype`.
//!
//!     cargo run --example custom_command -- check my-flow.yaml

use std::process::ExitCode;

use redraft::Runtime;
use redraft::runtime::{Meaning, Method, Role, Verdict};

struct NoHype;

impl Role for NoHype {
    type Output = Verdict;
    const MEANING: Meaning = Meaning::Verdict;

    fn method(self) -> Method<Verdict> {
        Method::rust(|scene| async move {
            let draft = scene.draft_text().to_lowercase();
            let hype = ["revolutionary", "game-changing"].into_iter().find(|it| draft.contains(it));
            Ok(hype.map_or_else(Verdict::proceed, |word| Verdict::retry(format!("Drop `{word}`."))))
        })
    }
}

fn main() -> ExitCode {
    redraft::main(Runtime::builder().role("no_hype", NoHype))
}
