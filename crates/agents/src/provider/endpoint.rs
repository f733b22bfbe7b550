//! Where a model's requests go, and which credentials go with them.

use http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::Url;

use super::transport::Route;
use super::vendors::Vendor;
use super::{Env, Settings, variable};
use crate::net::{PROXY_VARIABLES, Secrets, take_login};

/// The URL of a server's chat completions. It may hold credentials, so it is never shown whole.
pub(super) struct Address {
    pub url: Url,
    /// The variable or field that sets it.
    pub setting: &'static str,
    /// Whether the server is the vendor's, and not a stand-in.
    pub is_vendors: bool,
}

impl Address {
    pub(super) fn choose(vendor: &Vendor, settings: &Settings, env: &Env) -> Result<Self, String> {
        let (setting, given) = match &settings.base_url {
            Some(url) => ("`base_url`", Some(url.clone())),
            None => (vendor.address_env, variable(env, vendor.address_env)),
        };
        let base = given.as_deref().or(vendor.address);
        let base = base.ok_or_else(|| format!("{setting} is not set; set it to the address"))?;
        let mut url = Url::parse(base)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                format!("{setting} is not a URL that starts with http:// or https://")
            })?;
        let path = match url.path().trim_end_matches('/') {
            "" => vendor.path,
            path => path,
        };
        url.set_path(&format!("{path}{}", Route::Chat.path()));

        let is_vendors = match vendor.address {
            Some(usual) => Url::parse(usual).is_ok_and(|usual| usual.origin() == url.origin()),
            None => settings.base_url.is_none(),
        };
        Ok(Self { url, setting, is_vendors })
    }
}

/// What every request to one model has in common.
pub(super) struct Endpoint {
    pub url: Url,
    pub headers: HeaderMap,
    pub secrets: Secrets,
    /// The variable that holds the key, or would.
    pub key_env: Option<String>,
}

impl Endpoint {
    pub(super) fn new(
        address: &Address,
        vendor: &Vendor,
        settings: &Settings,
        env: &Env,
    ) -> Result<Self, String> {
        let (mut url, mut headers) = (address.url.clone(), HeaderMap::new());
        headers.extend(take_login(&mut url).map(|login| (AUTHORIZATION, login)));
        let mut secrets = Secrets::default();
        secrets.add_within(&address.url);
        secrets.add_logins(PROXY_VARIABLES.iter().filter_map(|name| env(name)));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));

        // An address from a flow gets no key but the one that the flow names.
        let vendors_key = settings.base_url.is_none().then_some(vendor.key_env);
        let key_env = settings.api_key_env.as_deref().or(vendors_key);
        let needs_key = settings.api_key_env.is_some() || address.is_vendors && !vendor.self_hosted;
        match key_env.map(|name| (name, variable(env, name))) {
            Some((name, Some(key))) => {
                match vendor.key_header {
                    Some(header) => headers.insert(header, sensitive(name, &key)?),
                    None => {
                        headers.insert(AUTHORIZATION, sensitive(name, &format!("Bearer {key}"))?)
                    }
                };
                secrets.add(&key);
            }
            Some((name, None)) if needs_key => return Err(missing_key(name)),
            _ => {}
        }

        for &(header, name) in vendor.account_headers.iter().filter(|_| address.is_vendors) {
            if let Some(account) = variable(env, name) {
                headers.insert(header, sensitive(name, &account)?);
            }
        }
        Ok(Self { url, headers, secrets, key_env: key_env.map(str::to_owned) })
    }
}

fn missing_key(name: &str) -> String {
    // People paste the key itself into `api_key_env`, and it must not be printed.
    if name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_')) {
        format!("{name} is not set; set it to an API key")
    } else {
        "`api_key_env` names no variable that is set; it takes a variable's name, not a key".into()
    }
}

fn sensitive(variable: &str, value: &str) -> Result<HeaderValue, String> {
    let mut header =
        HeaderValue::from_str(value).ok().filter(|_| value.is_ascii()).ok_or_else(|| {
            format!("{variable} holds a line break or another stray character; set it again")
        })?;
    header.set_sensitive(true);
    Ok(header)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::super::vendors::VENDORS;
    use super::*;

    #[test]
    fn vendors_are_reached_at_their_documented_addresses() {
        let env: Env = Arc::new(|name| {
            (name == "AZURE_OPENAI_ENDPOINT").then(|| "https://mine.openai.azure.com/".into())
        });
        let urls = VENDORS.iter().map(|vendor| {
            let url = Address::choose(vendor, &Settings::default(), &env).unwrap().url;
            url.as_str().strip_suffix("/chat/completions").unwrap().to_owned()
        });
        assert_eq!(
            urls.collect::<Vec<_>>(),
            [
                "https://api.openai.com/v1",
                "https://mine.openai.azure.com/openai/v1",
                "https://generativelanguage.googleapis.com/v1beta/openai",
                "https://api.anthropic.com/v1",
                "https://openrouter.ai/api/v1",
                "https://api.groq.com/openai/v1",
                "https://api.deepseek.com",
                "http://localhost:11434/v1",
            ]
        );
    }

    #[test]
    fn openai_itself_is_told_the_organization_and_project() {
        let env: Env = Arc::new(|name| (name != "OPENAI_BASE_URL").then(|| name.to_lowercase()));
        let (openai, settings) = (&VENDORS[0], Settings::default());
        let address = Address::choose(openai, &settings, &env).unwrap();
        let headers = Endpoint::new(&address, openai, &settings, &env).unwrap().headers;
        assert_eq!(headers["openai-organization"], "openai_org_id");
        assert_eq!(headers["openai-project"], "openai_project_id");
    }
}
