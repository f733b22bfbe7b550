use crate::{ImageDraft, ImageOrder, Meaning, Method, Role};

const SYSTEM: &str = "\
Make one image to the brief below. Any feedback is about an earlier attempt: avoid every fault that it names. \
The tags and notes are for you alone, so put no words in the image unless the brief asks for them.";

/// The role `illustrator`: makes an image as the draft.
pub struct Illustrator;

impl Role for Illustrator {
    type Output = ImageDraft;
    const MEANING: Meaning = Meaning::Draft;

    fn method(self) -> Method<ImageDraft> {
        Method::model(SYSTEM, |brief| brief.feedback().instructions())
            .settings::<ImageOrder>()
            .description("makes the image, or makes it again")
    }
}
