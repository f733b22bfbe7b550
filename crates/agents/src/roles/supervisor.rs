use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Brief, Meaning, Method, Role};

const SYSTEM: &str = "\
You lead a team that is working on a request. You do none of the work: you choose who acts next, and tell them what to do. \
Have each new draft judged, send it back when the feedback calls for changes, and finish as soon as it is good enough, \
because every turn costs money.";

/// How much of the draft a supervisor sees, where a gate reads the rest for it.
const OPENING_BYTES: usize = 240;

/// The role `supervisor`: chooses who works next.
pub struct Supervisor;

/// A supervisor's choice.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Direction {
    /// Why, in a sentence.
    pub reasoning: String,
    /// Who acts next.
    pub next: String,
    /// What they must do, briefly.
    pub instructions: String,
}

impl Role for Supervisor {
    type Output = Direction;
    const MEANING: Meaning = Meaning::Choice;

    fn method(self) -> Method<Direction> {
        Method::model(SYSTEM, show)
    }
}

fn show<'b, 's>(brief: &'b mut Brief<'s>) -> &'b mut Brief<'s> {
    let (scene, draft) = (brief.scene(), brief.scene().draft_text());
    brief.section("progress", scene.recent.join("\n"));
    if scene.gated && draft.len() > OPENING_BYTES {
        brief.section(
            "draft_opening",
            format!("{}…", &draft[..draft.floor_char_boundary(OPENING_BYTES)]),
        );
    } else {
        brief.draft();
    }
    brief.feedback()
}
