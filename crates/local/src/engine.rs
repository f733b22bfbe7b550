//! A loaded model, and the loop that writes one reply.

use redraft_agents::{Finish, ModelError, Reply, Request, Tokens};

use crate::config::Config;
use crate::decode::{Guide, Json, Lengths, Prose, SMALL_MODEL, Sampler, Utf8Stream};
use crate::error::{Unusable, bad_request};
use crate::folder::Folder;
use crate::network::Network;
use crate::prompt::ChatFormat;
use crate::vocabulary::Vocabulary;

pub(crate) struct Engine {
    format: ChatFormat,
    vocabulary: Vocabulary,
    network: Network,
    context: usize,
    random: fastrand::Rng,
}

/// Whoever waits for a reply.
pub(crate) trait Listener {
    fn hear(&self, text: &str);
    fn has_left(&self) -> bool;
}

impl Engine {
    pub(crate) fn load(folder: Folder<'_>, random: fastrand::Rng) -> Result<Self, Unusable> {
        let config = Config::read(folder)?;
        let network = Network::load(folder, config)?;
        let vocabulary = Vocabulary::load(folder, config.vocabulary)?;
        let format = ChatFormat::load(folder)?;
        Ok(Self { format, vocabulary, network, context: config.context, random })
    }

    /// The reply, or none if the listener left before its end.
    pub(crate) fn reply(
        &mut self,
        request: &Request,
        listener: &impl Listener,
    ) -> Result<Option<Reply>, ModelError> {
        let mut unread = self.format.prompt(&request.messages, &self.vocabulary)?;
        let lengths = Lengths::new(self.network.size(), self.room_after(&unread)?, request);
        let mut guide: Box<dyn Guide> = match &request.schema {
            Some(schema) => Box::new(Json::new(&self.vocabulary, schema.strict(), lengths)?),
            None if self.network.size() < SMALL_MODEL => {
                Box::new(Prose::new(&self.vocabulary, lengths).without_tags())
            }
            None => Box::new(Prose::new(&self.vocabulary, lengths)),
        };
        let mut sampler = Sampler::new(request.temperature, self.random.fork());
        let mut tokens = Tokens { input: unread.len() as u64, ..Tokens::default() };
        let mut memory = self.network.new_memory();
        let mut stream = Utf8Stream::new();
        while !guide.is_complete() && tokens.output < lengths.cap as u64 {
            let Some(logits) = self.network.read(&unread, &mut memory, || listener.has_left())
            else {
                return Ok(None);
            };
            let token = guide.choose(logits, &mut sampler)?;
            tokens.output += 1;
            if let Some(text) = stream.push(self.vocabulary.bytes(token)) {
                listener.hear(text);
            }
            unread = vec![token];
        }
        let finish = if guide.is_complete() { Finish::Complete } else { Finish::CutOff };
        Ok(Some(Reply {
            text: stream.into_text().into(),
            finish,
            tokens: Some(tokens),
            attachment: None,
        }))
    }

    fn room_after(&self, prompt: &[u32]) -> Result<usize, ModelError> {
        if prompt.len() >= self.context {
            return Err(bad_request(format!(
                "the prompt takes {} tokens, which leaves no room for a reply in the local \
                 model's context of {}; shorten it or use a larger model",
                prompt.len(),
                self.context
            )));
        }
        Ok(self.context - prompt.len())
    }
}
