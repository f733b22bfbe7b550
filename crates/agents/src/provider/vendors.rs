//! What sets the built-in providers apart, as data.

use super::quirks::Quirks;

/// A service that speaks Chat Completions.
pub(super) struct Vendor {
    pub prefix: &'static str,
    /// The usual address, unless each customer has their own.
    pub address: Option<&'static str>,
    /// The variable that gives another address.
    pub address_env: &'static str,
    /// Completes an address without a path, which is how the vendor's own tools take it.
    pub path: &'static str,
    pub key_env: &'static str,
    /// The header for the key, where it is not a bearer token.
    pub key_header: Option<&'static str>,
    /// Headers that name the account, and their variables. They go to the usual address only.
    pub account_headers: &'static [(&'static str, &'static str)],
    /// Users run it themselves, so it needs no key.
    pub self_hosted: bool,
    /// The `default` and `fast` models.
    pub defaults: Option<(&'static str, &'static str)>,
    /// The model that draws, where a flow names none.
    pub image_model: Option<&'static str>,
    /// It has no endpoint for images or embeddings.
    pub only_chats: bool,
    /// Its newer models take tools only through the Responses API.
    pub has_responses: bool,
    pub quirks: Quirks,
}

const PLAIN: Vendor = Vendor {
    prefix: "",
    address: None,
    address_env: "",
    path: "",
    key_env: "",
    key_header: None,
    account_headers: &[],
    self_hosted: false,
    defaults: None,
    image_model: None,
    only_chats: false,
    has_responses: false,
    quirks: Quirks::empty(),
};

/// In the order in which a key chooses the default models.
pub(super) static VENDORS: [Vendor; 8] = [
    Vendor {
        prefix: "openai",
        address: Some("https://api.openai.com/v1"),
        address_env: "OPENAI_BASE_URL",
        key_env: "OPENAI_API_KEY",
        account_headers: &[
            ("openai-organization", "OPENAI_ORG_ID"),
            ("openai-project", "OPENAI_PROJECT_ID"),
        ],
        defaults: Some(("openai/gpt-6.2-sol", "openai/gpt-6-luna")),
        image_model: Some("openai/gpt-image-2.5-flare"),
        has_responses: true,
        quirks: Quirks::MAX_COMPLETION_TOKENS.union(Quirks::FORMAT_WITH_TOOLS),
        ..PLAIN
    },
    Vendor {
        prefix: "azure",
        address_env: "AZURE_OPENAI_ENDPOINT",
        path: "/openai/v1",
        key_env: "AZURE_OPENAI_API_KEY",
        key_header: Some("api-key"),
        defaults: Some(("azure/gpt-6.2-sol", "azure/gpt-6-luna")),
        image_model: Some("azure/gpt-image-2.5-flare"),
        has_responses: true,
        quirks: Quirks::MAX_COMPLETION_TOKENS.union(Quirks::FORMAT_WITH_TOOLS),
        ..PLAIN
    },
    Vendor {
        prefix: "gemini",
        address: Some("https://generativelanguage.googleapis.com"),
        address_env: "GEMINI_BASE_URL",
        path: "/v1beta/openai",
        key_env: "GEMINI_API_KEY",
        defaults: Some(("gemini/gemini-4-hydrogen", "gemini/gemini-3.5-flash-lite")),
        image_model: Some("gemini/gemini-3.1-flash-image"),
        quirks: Quirks::WANTS_SIGNATURES,
        ..PLAIN
    },
    Vendor {
        prefix: "anthropic",
        address: Some("https://api.anthropic.com"),
        address_env: "ANTHROPIC_BASE_URL",
        path: "/v1",
        key_env: "ANTHROPIC_API_KEY",
        defaults: Some(("anthropic/claude-sonnet-5-5", "anthropic/claude-haiku-5-5")),
        only_chats: true,
        quirks: Quirks::NO_SCHEMA_BOUNDS.union(Quirks::NO_JSON_MODE),
        ..PLAIN
    },
    Vendor {
        prefix: "openrouter",
        address: Some("https://openrouter.ai"),
        address_env: "OPENROUTER_BASE_URL",
        path: "/api/v1",
        key_env: "OPENROUTER_API_KEY",
        defaults: Some((
            "openrouter/google/gemini-4-hydrogen",
            "openrouter/deepseek/deepseek-v4-flash",
        )),
        quirks: Quirks::ROUTES_BY_PARAMETERS,
        ..PLAIN
    },
    Vendor {
        prefix: "groq",
        address: Some("https://api.groq.com"),
        address_env: "GROQ_BASE_URL",
        path: "/openai/v1",
        key_env: "GROQ_API_KEY",
        defaults: Some(("groq/openai/gpt-oss-120b", "groq/openai/gpt-oss-20b")),
        only_chats: true,
        quirks: Quirks::MAX_COMPLETION_TOKENS.union(Quirks::NO_STREAMED_JSON),
        ..PLAIN
    },
    Vendor {
        prefix: "deepseek",
        address: Some("https://api.deepseek.com"),
        address_env: "DEEPSEEK_BASE_URL",
        key_env: "DEEPSEEK_API_KEY",
        defaults: Some(("deepseek/deepseek-v4-pro", "deepseek/deepseek-flash")),
        only_chats: true,
        quirks: Quirks::NO_SCHEMA.union(Quirks::WANTS_PAST_REASONING),
        ..PLAIN
    },
    Vendor {
        prefix: "ollama",
        address: Some("http://localhost:11434"),
        address_env: "OLLAMA_BASE_URL",
        path: "/v1",
        key_env: "OLLAMA_API_KEY",
        self_hosted: true,
        quirks: Quirks::NO_TOOL_CHOICE,
        ..PLAIN
    },
];
