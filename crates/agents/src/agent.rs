//! A role cast for one step: what it asks a model, and how it reads the answer.

use std::fmt::Write;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::edits::{self, Edits};
use crate::output::{Format, prose, schema_of};
use crate::role::Answerer;
use crate::{
    AnyRole, Attachment, BoxError, Brief, Content, Finish, ImageOrder, Meaning, Message, Reply,
    Request, RoleError, Route, Scene, Speaker, Text, Verdict,
};

/// How a step uses its role.
#[derive(Clone, Debug, Default)]
pub struct Casting {
    /// The JSON Schema of the answer.
    pub output: Value,
    /// In place of the role's usual context.
    pub context: Option<Context>,
    /// A gate's requirements, each with its id.
    pub rules: Vec<(String, String)>,
    /// Whether the step has routes to choose from.
    pub routed: bool,
    /// Whether a gate is told that it may alert.
    pub offers_alert: bool,
    /// Whether a writer that has a draft is asked for edits to it.
    pub revises_by_edits: bool,
    /// The longest answer.
    pub max_tokens: Option<u32>,
    /// Sent only when set.
    pub temperature: Option<f64>,
    /// Sent only when set.
    pub reasoning_effort: Option<String>,
}

/// What a role is shown in place of its usual context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// The inputs and every earlier reply.
    Transcript,
    /// Only the prompt.
    None,
}

/// Why a reply is not an answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// It can go back to the model, with this fault named.
    #[error("{0}")]
    Invalid(String),
    /// Its edits do not fit the draft, so the whole piece must be asked for.
    #[error("{0}")]
    Unapplied(String),
    /// It ran into the token cap.
    #[error("the reply was cut off; raise `max_tokens` on the step or its model")]
    CutOff,
    /// An image was asked for.
    #[error("the reply holds no image")]
    NoImage,
    /// The model declined, in these words.
    #[error("the model refused{}{}", if .0.is_empty() { "" } else { ": " }, .0)]
    Refused(String),
}

/// How a model is asked, this time.
#[derive(Clone, Debug, Default)]
pub struct Attempt {
    /// Whether it is asked for edits, rather than the whole answer.
    pub by_edits: bool,
    /// Only the last bad reply goes back, so a second repair is no larger than the first.
    pub repair: Option<Repair>,
}

/// A reply that goes back to the model.
#[derive(Clone, Debug)]
pub struct Repair {
    /// What the model wrote.
    pub reply: Arc<str>,
    /// What is wrong with it.
    pub fault: String,
}

/// A role cast for one step. Everything that is the same for each call is prepared here, once.
pub struct Agent {
    role: AnyRole,
    casting: Casting,
    /// `None` for prose or an image.
    format: Option<Format>,
    /// What follows the system prompt: the rules, and the shape of the answer.
    postscript: Arc<str>,
    /// The shape of a list of edits, and the postscript that asks for one.
    edits: Option<(Format, Arc<str>)>,
}

impl Agent {
    /// Casts `role`.
    pub fn new(role: AnyRole, casting: Casting) -> Result<Self, RoleError> {
        let mut postscript = String::new();
        if !casting.rules.is_empty() {
            postscript += "\n\nThe draft must meet each of these rules:";
            for (id, rule) in &casting.rules {
                let _ = write!(postscript, "\n- {id}: {}", rule.trim());
            }
        }
        let format = (casting.output["properties"].is_object() && !role.makes_images())
            .then(|| format_for(role.meaning, &casting))
            .transpose()?;
        if let Some(format) = &format {
            postscript += &format.describe();
        }
        let edits = casting
            .revises_by_edits
            .then(|| Format::new(schema_of::<Edits>(), schema_of::<Edits>()))
            .transpose()?
            .map(|format| {
                let postscript = format!("{}{}", edits::INSTRUCTION, format.describe());
                (format, postscript.into())
            });
        Ok(Self { role, casting, format, postscript: postscript.into(), edits })
    }

    /// How to ask first.
    pub fn first_attempt(&self, scene: &Scene) -> Attempt {
        Attempt { by_edits: self.edits.is_some() && scene.draft.is_some(), repair: None }
    }

    /// The shape of the answer to an attempt, and the postscript that asks for it.
    fn shape(&self, attempt: &Attempt) -> (Option<&Format>, &Arc<str>) {
        match &self.edits {
            Some((format, postscript)) if attempt.by_edits => (Some(format), postscript),
            _ => (self.format.as_ref(), &self.postscript),
        }
    }

    /// Its role.
    pub fn role(&self) -> &AnyRole {
        &self.role
    }

    /// Whether it answers in prose, rather than JSON or an image.
    pub fn writes_prose(&self) -> bool {
        self.format.is_none() && !self.role.makes_images()
    }

    /// What to ask the model. `None` for a role that answers in Rust.
    pub fn request(&self, scene: &Scene, attempt: &Attempt) -> Option<Request> {
        let (format, postscript) = self.shape(attempt);
        let Answerer::Model { system, show } = &self.role.answerer else { return None };
        let mut system = Text::from(scene.system.as_ref().unwrap_or(system).clone());
        system.push(postscript.clone());

        let mut brief = Brief::new(scene);
        match self.casting.context {
            None => show(brief.inputs().said(&scene.answers).passages()),
            Some(Context::Transcript) => transcript(brief.inputs().passages()),
            Some(Context::None) => brief.passages(),
        }
        .routes();

        let turn = |role, content: Text| Message::new(role, content);
        let mut messages = vec![turn(Speaker::System, system), turn(Speaker::User, brief.finish())];
        if self.role.meaning == Meaning::Verdict && !scene.images.is_empty() {
            messages[1].attachment = Some(Attachment::Images(scene.images.as_slice().into()));
        }
        if let Some(Repair { reply, fault }) = &attempt.repair {
            let reply = if reply.trim().is_empty() { "(nothing)".into() } else { reply.clone() };
            messages.push(turn(Speaker::Assistant, reply.into()));
            messages.push(turn(
                Speaker::User,
                format!("That cannot be used: {fault}. Answer again, in full.").into(),
            ));
        }
        Some(Request {
            step: scene.step.clone(),
            messages,
            schema: format.and_then(|format| format.strict(&scene.routes)),
            max_tokens: self.casting.max_tokens,
            temperature: self.casting.temperature,
            reasoning_effort: self.casting.reasoning_effort.clone(),
            image: self.role.makes_images().then(|| image_order(scene)),
            ..Request::default()
        })
    }

    /// Answers in Rust. `None` for a role that a model answers for.
    pub fn answer(
        &self,
        scene: Scene,
    ) -> Option<impl Future<Output = Result<Value, BoxError>> + Send + use<>> {
        let Answerer::Rust(answer) = &self.role.answerer else { return None };
        Some(answer(scene))
    }

    /// The answer in a model's reply.
    pub fn read(&self, reply: &Reply, scene: &Scene, attempt: &Attempt) -> Result<Content, Fault> {
        match reply.finish {
            Finish::Complete => {}
            Finish::CutOff => return Err(Fault::CutOff),
            Finish::Refused => return Err(Fault::Refused(reply.text.chars().take(300).collect())),
        }
        if self.role.makes_images() {
            return reply.images().first().map(Content::from).ok_or(Fault::NoImage);
        }
        if reply.calls().is_some() {
            return Err(Fault::Invalid("no tool can be called now".to_owned()));
        }
        let Some(format) = self.shape(attempt).0 else {
            return self.worth_having(prose(&reply.text).into()).map_err(Fault::Invalid);
        };
        let mut answer = format.extract(&reply.text).map_err(Fault::Invalid)?;
        if !attempt.by_edits {
            return self.accept(answer, &scene.routes).map_err(Fault::Invalid);
        }
        format.conform(&mut answer).map_err(Fault::Invalid)?;
        self.revised(scene.draft_text(), &answer).map_err(Fault::Unapplied)
    }

    /// A structured draft is edited as the JSON that the model was shown, and must still fit.
    fn revised(&self, draft: &str, edits: &Value) -> Result<Content, String> {
        let text = edits::apply(draft, edits)?;
        if self.writes_prose() {
            return self.worth_having(text.trim().into());
        }
        self.accept(
            serde_json::from_str(&text)
                .map_err(|error| format!("the edits break the draft's JSON: {error}"))?,
            &[],
        )
    }

    /// An answer as the step's output, or what is wrong with it.
    pub fn accept(&self, mut answer: Value, routes: &[Route]) -> Result<Content, String> {
        if let Some(format) = &self.format {
            if let (Some(fields), [only]) = (answer.as_object_mut(), routes) {
                fields.insert("next".to_owned(), Value::from(&*only.name));
            }
            if !routes.is_empty() && !routes.iter().any(|route| answer["next"] == *route.name) {
                let names: Vec<&str> = routes.iter().map(|route| &*route.name).collect();
                return Err(format!("`next` must be one of {}", json!(names)));
            }
            format.conform(&mut answer)?;
        }
        // A step's `output` takes the place of prose, and then the role's own type has no say.
        if self.role.output["properties"].is_object() {
            (self.role.decodes)(&answer).map_err(|error| error.to_string())?;
        }
        if self.role.meaning == Meaning::Verdict {
            Verdict::deserialize(&answer).map_err(|error| error.to_string())?;
        }
        self.worth_having(answer.into())
    }

    fn worth_having(&self, answer: Content) -> Result<Content, String> {
        // Data may rightly be an empty list.
        let may_be_blank = self.format.is_some()
            && !matches!(self.role.meaning, Meaning::Draft | Meaning::LastDraft);
        if answer.is_blank() && !may_be_blank {
            Err("the answer is empty".to_owned())
        } else {
            Ok(answer)
        }
    }
}

/// A `size` that is not text goes out all the same, so that the provider names the mistake.
fn image_order(scene: &Scene) -> ImageOrder {
    let size = scene.with.get("size").filter(|size| !size.is_null());
    ImageOrder { size: size.map(|size| Content::from(size.clone()).to_string()) }
}

fn transcript<'b, 's>(brief: &'b mut Brief<'s>) -> &'b mut Brief<'s> {
    let scene = brief.scene();
    brief.said(&scene.transcript);
    // A `set`, a person's edit or a spent loop can change the draft behind the transcript's back,
    // and a gate must see the bytes that it judges.
    if scene.draft_is_unsaid { brief.draft() } else { brief }
}

/// What a model is asked for can be narrower than what is accepted: an `alert` that was not offered,
/// or a broken rule where there are none, must still keep the draft from passing.
fn format_for(meaning: Meaning, casting: &Casting) -> Result<Format, RoleError> {
    let mut accepted = casting.output.clone();
    if !casting.rules.is_empty() && accepted["properties"].get("failed").is_some() {
        accepted["properties"]["failed"]["items"]["enum"] =
            casting.rules.iter().map(|(id, _)| id.as_str()).collect();
    }
    let mut asked = accepted.clone();
    let fields = &mut asked["properties"];
    match meaning {
        Meaning::Verdict => {
            fields["action"] = if casting.offers_alert {
                let description = "proceed if it is fit to use, retry if a rewrite can mend it, alert if it needs a person.";
                json!({ "type": "string", "enum": ["proceed", "retry", "alert"], "description": description })
            } else {
                json!({ "type": "string", "enum": ["proceed", "retry"], "description": "proceed only if it is fit to use." })
            };
            if let Some(fields) = fields.as_object_mut().filter(|_| casting.rules.is_empty()) {
                fields.shift_remove("failed");
            }
        }
        // The open routes change from call to call, so they are listed in the brief.
        Meaning::Choice if casting.routed => {
            fields["next"] = json!({ "type": "string", "description": "One of the routes." });
        }
        _ => {}
    }
    Format::new(accepted, asked)
}
