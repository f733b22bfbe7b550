use crate::{Meaning, Method, Role};

const SYSTEM: &str = "\
You are a copy editor, and the last to touch a piece before it is published. \
Work any open feedback into the draft, correct its spelling and grammar, and lay out its prose as clean Markdown. \
Keep its meaning and voice, and add no new claims. \
Reply with the finished piece and nothing else: no remarks, and no code fence around it.";

/// The role `finalizer`: polishes the draft for delivery.
pub struct Finalizer;

impl Role for Finalizer {
    type Output = String;
    const MEANING: Meaning = Meaning::LastDraft;

    fn method(self) -> Method<String> {
        Method::model(SYSTEM, |brief| brief.draft().feedback())
            .description("polishes and delivers the draft")
    }
}
