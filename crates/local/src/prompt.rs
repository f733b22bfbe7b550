//! Turns messages into tokens with the model's own chat template.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, context};
use redraft_agents::{Message, ModelError, Speaker};
use serde_json::Value;

use crate::error::{Unusable, bad_request};
use crate::folder::{CHAT_TEMPLATE, Folder, TOKENIZER_CONFIG};
use crate::vocabulary::Vocabulary;

/// The template sees a message's number between two of these, in place of its text. So a control
/// token in what it renders is its own, and never a message's. Unicode reserves the character for
/// a program's private use.
const MARK: char = '\u{FDD0}';
const NAME: &str = "chat template";

pub(crate) struct ChatFormat(Environment<'static>);

impl ChatFormat {
    pub(crate) fn load(folder: Folder<'_>) -> Result<Self, Unusable> {
        let settings: Value = folder.json(TOKENIZER_CONFIG)?;
        let source = if folder.has(CHAT_TEMPLATE) {
            String::from_utf8_lossy(&folder.bytes(CHAT_TEMPLATE)?).into_owned()
        } else if let Some(source) = settings["chat_template"].as_str() {
            source.to_owned()
        } else {
            return Err(Unusable("it has no chat template; use a chat or instruct model".into()));
        };
        environment(source, &settings).map(Self).map_err(|error| Unusable::at(NAME, error))
    }

    pub(crate) fn prompt(
        &self,
        messages: &[Message],
        vocabulary: &Vocabulary,
    ) -> Result<Vec<u32>, ModelError> {
        let outline = self
            .outline(messages)
            .map_err(|error| bad_request(format!("the model's {NAME} failed: {error}")))?;
        let tokens = vocabulary
            .encode(&outline, |stretch| fill_in(stretch, messages))
            .map_err(|error| bad_request(format!("cannot tokenize the prompt: {error}")))?;
        if tokens.is_empty() {
            return Err(bad_request(format!("the model's {NAME} gave an empty prompt")));
        }
        Ok(tokens)
    }

    fn outline(&self, messages: &[Message]) -> Result<String, Error> {
        let turn = |(number, message): (usize, &Message)| {
            let role = match message.role {
                Speaker::System => "system",
                Speaker::User => "user",
                Speaker::Assistant => "assistant",
                Speaker::Tool => "tool",
            };
            context! { role, content => format!("{MARK}{number}{MARK}") }
        };
        let messages: Vec<_> = messages.iter().enumerate().map(turn).collect();
        self.0
            .get_template(NAME)?
            .render(context! { messages, add_generation_prompt => true, enable_thinking => false })
    }
}

/// The dialect of Jinja that Transformers renders chat templates in.
fn environment(source: String, settings: &Value) -> Result<Environment<'static>, Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_fuel(Some(1_000_000));
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", |message: String| {
        Err::<String, _>(Error::new(ErrorKind::InvalidOperation, message))
    });
    for name in ["bos_token", "eos_token"] {
        if let Some(token) = named_token(settings, name) {
            environment.add_global(name, token);
        }
    }
    environment.add_template_owned(NAME, source)?;
    Ok(environment)
}

/// The text of a token that `tokenizer_config.json` names, in either of its two spellings.
pub(crate) fn named_token<'a>(settings: &'a Value, name: &str) -> Option<&'a str> {
    settings[name].as_str().or(settings[name]["content"].as_str())
}

fn fill_in(stretch: &str, messages: &[Message]) -> String {
    let mut text = String::new();
    for (index, part) in stretch.split(MARK).enumerate() {
        if index % 2 == 0 {
            text.push_str(part);
        } else if let Some(message) = part.parse().ok().and_then(|n: usize| messages.get(n)) {
            text.extend(message.content.pieces().map(|piece| &**piece));
        }
    }
    text
}
