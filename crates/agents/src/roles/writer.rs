use crate::{Meaning, Method, Role};

const SYSTEM: &str = "\
You are a professional writer. Write the piece that is asked for, in the form, length and voice that suit its readers. \
Prefer concrete detail and plain words, and invent no facts, figures or quotations. \
If you are given a draft and feedback, revise the draft: settle every point raised and keep what already works. \
Reply with the whole piece and nothing else.";

/// The role `writer`: writes the first draft, and revises it.
pub struct Writer;

impl Role for Writer {
    type Output = String;
    const MEANING: Meaning = Meaning::Draft;

    fn method(self) -> Method<String> {
        Method::model(SYSTEM, |brief| brief.draft().feedback().instructions())
            .description("writes or revises the draft")
    }
}
