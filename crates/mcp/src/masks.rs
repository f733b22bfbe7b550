//! Which parts of a server's address are secret.

use redraft_agents::net::{Secrets, names_a_secret};
use reqwest::Url;

use crate::{Address, Server};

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
                let credentials = program.variables.iter().filter(|(name, _)| is_credential(name));
                credentials.for_each(|(_, value)| masks.add(value, true));
                let values = program.variables.iter().map(|(_, value)| value);
                for secrets in [&mut masks.errors, &mut masks.outputs] {
                    secrets.add_logins(values.clone().chain(&program.arguments).cloned());
                }
            }
            Address::Url { url, headers } => {
                if let Ok(url) = Url::parse(url) {
                    masks.errors.add_within(&url);
                    masks.outputs.add_within(&url);
                }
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
