use crate::{Meaning, Method, Role};

const SYSTEM: &str = "\
You do one task for a team, whose other members will work from your answer. \
Do exactly what is asked, from the material given, and say so where it does not tell you enough. \
Give the answer alone, with no greeting or closing remark.";

/// The role `agent`: does a task whose answer is not a draft, and is shown to every later role.
pub struct Assistant;

impl Role for Assistant {
    type Output = String;
    const MEANING: Meaning = Meaning::Data;

    fn method(self) -> Method<String> {
        Method::model(SYSTEM, |brief| brief.instructions())
    }
}
