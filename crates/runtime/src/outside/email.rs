//! Email over SMTP.

use lettre::message::header::ContentType;
use lettre::message::{Attachment, Mailbox, Mailboxes, MultiPart, SinglePart};
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use redraft_agents::net::{is_loopback, is_untrusted};
use reqwest::Url;

use super::{Email, Setback};

pub(super) struct Outgoing {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    message: Message,
}

impl Outgoing {
    pub(super) fn new(email: &Email) -> Result<Self, String> {
        let from: Mailbox = email
            .from
            .parse()
            .map_err(|_| format!("the sender {:?} is not an address", email.from))?;
        let id = format!("<{}@{}>", email.key, from.email.domain());
        let mut message =
            Message::builder().from(from).subject(&email.subject).message_id(Some(id));
        for to in &email.to {
            let mailboxes: Mailboxes =
                to.parse().map_err(|_| format!("the recipient {to:?} is not an address"))?;
            message = mailboxes.into_iter().fold(message, lettre::message::MessageBuilder::to);
        }
        let text = SinglePart::plain(email.body.clone());
        let message = if email.attachments.is_empty() {
            message.singlepart(text)
        } else {
            message.multipart(with_attachments(text, email)?)
        };
        let message = message.map_err(|error| error.to_string())?;
        let transport =
            AsyncSmtpTransport::<Tokio1Executor>::from_url(encrypted(&email.smtp)?.as_str());
        Ok(Self { transport: transport.map_err(|error| error.to_string())?.build(), message })
    }

    pub(super) async fn attempt(&self) -> Result<(), Setback> {
        self.transport.send(self.message.clone()).await.map(drop).map_err(|error| {
            let is_final =
                error.is_permanent() || error.is_client() || error.is_tls() || is_untrusted(&error);
            if error.to_string().contains("STARTTLS is not supported") {
                let cure = "use smtps://, or add `?tls=opportunistic` to send in the clear";
                Setback::Final(format!("the server offers no STARTTLS; {cure}"))
            } else if is_final {
                Setback::Final(error.to_string())
            } else {
                Setback::Passing(error.to_string(), None)
            }
        })
    }
}

fn with_attachments(text: SinglePart, email: &Email) -> Result<MultiPart, String> {
    let mut parts = MultiPart::mixed().singlepart(text);
    for (number, image) in (1..).zip(&email.attachments) {
        let kind = ContentType::parse(image.media_type()).map_err(|error| error.to_string())?;
        let file = Attachment::new(format!("draft-{number}.{}", image.extension()));
        parts = parts.singlepart(file.body(image.bytes().to_vec(), kind));
    }
    Ok(parts)
}

/// Beyond this host a plain `smtp://` must use STARTTLS, since anyone on the way can strip a mere offer.
fn encrypted(smtp: &str) -> Result<Url, String> {
    let mut url = Url::parse(smtp).map_err(|_| "that is not an smtp:// or smtps:// address")?;
    if url.scheme() == "smtp"
        && !is_loopback(&url)
        && !url.query_pairs().any(|(key, _)| key == "tls")
    {
        url.query_pairs_mut().append_pair("tls", "required");
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_or_an_explicit_choice_may_send_in_the_clear() {
        for (given, query) in [
            ("smtp://mail.example", Some("tls=required")),
            ("smtp://me:word@mail.example:25", Some("tls=required")),
            ("smtp://mail.example?tls=opportunistic", Some("tls=opportunistic")),
            ("smtps://mail.example", None),
            ("smtp://127.0.0.1:25", None),
        ] {
            assert_eq!(encrypted(given).unwrap().query(), query, "{given}");
        }
    }
}
