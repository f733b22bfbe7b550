//! Which parts of a server's address are secret.

use redraft_agents::net::{Secrets, names_a_secret};
use reqwest::Url;

use crate::{Address, Server};

/// Hosted servers put a token in the path. Shorter segments are words such as `mcp`.
const SHORTEST_PATH_TOKEN: usize = 16;

#[derive(Default)]
pub(crate) struct Masks {
    /// Whatever may be a credential.
    pub errors: Secrets,
    /// Only what is named as one, since an output may rightly hold a project's name or a folder.
    pub outputs: Secrets,
}

impl Masks {
    pub(crate) fn of(server: &Server) -> Self {
        let mut masks = Self::default();
        server.secrets.iter().for_each(|secret| masks.add(secret, true));
        match &server.address {
            Address::Command(program) => {
                for (name, value) in &program.variables {
                    masks.add_variable(name, value);
                }
                program.arguments.iter().for_each(|argument| masks.add_password(argument));
            }
            Address::Url { url, headers } => {
                masks.add_url(url);
                for (name, value) in headers {
                    // A server may quote the token without its scheme.
                    let token = value.split_whitespace().last().unwrap_or_default();
                    masks.add(value, is_credential(name));
                    masks.add(token, is_credential(name));
                }
            }
        }
        masks
    }

    fn add_variable(&mut self, name: &str, value: &str) {
        if is_credential(name) {
            self.add(value, true);
        }
        self.add_password(value);
    }

    fn add_url(&mut self, text: &str) {
        self.add_password(text);
        let Ok(url) = Url::parse(text) else { return };
        self.add(url.username(), false);
        let spellings = url.query().unwrap_or_default().split('&').filter(|it| !it.is_empty());
        for ((name, value), spelling) in url.query_pairs().zip(spellings) {
            self.add(&value, is_credential(&name));
            self.add(spelling, is_credential(&name));
        }
        for segment in url.path().split('/').filter(|it| it.len() >= SHORTEST_PATH_TOKEN) {
            self.add(segment, false);
        }
    }

    fn add_password(&mut self, text: &str) {
        if let Some(password) = Url::parse(text).ok().as_ref().and_then(Url::password) {
            self.errors.add_with_login(text);
            self.add(password, true);
        }
    }

    fn add(&mut self, value: &str, is_certain: bool) {
        self.errors.add_with_login(value);
        if is_certain {
            self.outputs.add_with_login(value);
        }
    }
}

fn is_credential(name: &str) -> bool {
    ["authorization", "cookie"].iter().any(|header| name.eq_ignore_ascii_case(header))
        || names_a_secret(&name.replace('-', "_"))
}
