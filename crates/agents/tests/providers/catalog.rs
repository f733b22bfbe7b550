//! Names, defaults, prices, and what is found wrong before the first call.

use redraft_agents::provider::{Facts, LongContext, Price, Settings};
use redraft_agents::{ModelErrorKind, Tokens};

use crate::client::{KEY, ask, catalog, named, open};
use crate::server::{Server, says};

fn facts(prefix: &str, settings: &Settings) -> Facts {
    catalog(&[]).get(prefix).expect("a built-in provider").facts(settings)
}

fn at(name: &str, base_url: &str) -> Settings {
    Settings { base_url: Some(base_url.into()), ..named(name) }
}

#[test]
fn a_provider_can_be_added_or_replaced() {
    let mut catalog = catalog(&[]);
    let ollama = catalog.get("ollama").unwrap().clone();
    catalog.register("mine", ollama.clone());
    catalog.register("openai", ollama);
    assert_eq!(
        catalog.prefixes().collect::<Vec<_>>().join(" "),
        "openai azure gemini anthropic openrouter groq deepseek ollama mine"
    );
    assert_eq!(catalog.get("openai").unwrap().facts(&named("x")).price, Some(Price::default()));
    assert!(catalog.get("other").is_none());
}

#[test]
fn the_first_key_that_is_set_chooses_the_defaults() {
    let chosen = |variables| catalog(variables).defaults().map(|it| it.key_env);
    assert_eq!(chosen(&[("GROQ_API_KEY", KEY), ("OPENAI_API_KEY", KEY)]), Some("OPENAI_API_KEY"));
    assert_eq!(chosen(&[("GROQ_API_KEY", KEY), ("OPENAI_API_KEY", " ")]), Some("GROQ_API_KEY"));
    assert_eq!(chosen(&[("OPENAI_BASE_URL", "http://localhost"), ("OPENAI_ADMIN_KEY", KEY)]), None);
}

#[test]
fn every_default_is_priced_and_documented_and_fast_is_cheaper() {
    let manual = include_str!("../../../../docs/providers.md");
    for vendor in "OPENAI AZURE_OPENAI GEMINI ANTHROPIC OPENROUTER GROQ DEEPSEEK".split(' ') {
        let defaults = catalog(&[(&format!("{vendor}_API_KEY"), KEY)]).defaults().unwrap();
        let [default, fast] = [defaults.default, defaults.fast].map(|model| {
            let (prefix, name) = model.split_once('/').unwrap();
            let facts = facts(prefix, &named(name));
            assert!(facts.max_input_tokens.and(facts.max_output_tokens).is_some(), "{model}");
            assert!(manual.contains(&format!("`{name}`")), "{model}");
            facts.price.unwrap().at_most(1000, 1000)
        });
        assert!(fast < default, "{vendor}");
    }
}

#[test]
fn prices_are_for_exact_names_at_the_providers_address() {
    let price = Price { input: 0.75, output: 4.5, cached: Some(0.075), ..Price::default() };
    assert_eq!(facts("openai", &named("gpt-5.4-mini")).price, Some(price));
    assert_eq!(facts("openai", &named("gpt-5.4-min")), Facts::default());
    assert_eq!(facts("groq", &named("gpt-5.4-mini")), Facts::default());
    assert_eq!(facts("openai", &at("gpt-5.4-mini", "http://localhost")), Facts::default());
}

#[test]
fn a_call_is_priced_at_the_tier_of_its_prompt() {
    let price = facts("openai", &named("gpt-6.2-sol")).price.unwrap();
    let dollars = |input, cached| {
        format!("{:.6}", price.of(Tokens { input, output: 1000, cached, cache_written: None }))
    };
    assert_eq!(dollars(1000, None), "0.012000");
    assert_eq!(dollars(272_000, None), "0.554000");
    assert_eq!(dollars(272_001, None), "1.103004");
    assert_eq!(dollars(300_000, Some(200_000)), "0.455000");
    assert_eq!(format!("{:.6}", price.at_most(1000, 1000)), "0.012500");
    assert_eq!(format!("{:.6}", price.ceiling(272_001).at_most(0, 1)), "0.000015");
}

#[test]
fn no_smaller_call_costs_more_than_the_bound_even_if_long_prompts_are_cheaper() {
    let listed = facts("openai", &named("gpt-6.2-sol")).price.unwrap();
    let discount = LongContext { above: 272_000, input: 1.0, output: 1.0, ..Default::default() };
    let sizes = [0, 1000, 272_000, 272_001, 900_000];
    for price in [listed, Price { long_context: Some(discount), ..listed }] {
        for (rank, most) in sizes.into_iter().enumerate() {
            for &input in &sizes[..=rank] {
                for (cached, cache_written) in
                    [(None, None), (Some(input), None), (None, Some(input))]
                {
                    let call = Tokens { input, output: 500, cached, cache_written };
                    assert!(price.of(call) <= price.at_most(most, 500), "{call:?} within {most}");
                }
            }
        }
    }
}

#[test]
fn ollama_is_free_only_on_this_machine() {
    assert_eq!(facts("ollama", &named("qwen3")).price, Some(Price::default()));
    assert_eq!(facts("ollama", &at("qwen3", "http://[::1]:1")).price, Some(Price::default()));
    assert_eq!(facts("ollama", &at("qwen3", "https://models.example")).price, None);
    assert_eq!(facts("ollama", &named("gpt-oss:120b-cloud")).price, None);
}

#[tokio::test]
async fn a_bad_setup_names_what_to_change() {
    let own_key = |name: &str| Settings { api_key_env: Some(name.into()), ..named("m") };
    let never = Settings { requests_per_minute: Some(0), ..named("m") };
    let cases = [
        ("openai", named("m"), ("OPENAI_ADMIN_KEY", KEY), "OPENAI_API_KEY is not set"),
        ("groq", named("m"), ("GROQ_API_KEY", ""), "GROQ_API_KEY is not set"),
        ("gemini", named("m"), ("GEMINI_API_KEY", "sk-test\nrest"), "GEMINI_API_KEY holds a line"),
        ("azure", named("m"), ("AZURE_OPENAI_API_KEY", KEY), "AZURE_OPENAI_ENDPOINT is not set"),
        ("openai", named("m"), ("OPENAI_BASE_URL", "me:sk-test@host"), "OPENAI_BASE_URL is not a"),
        ("openai", at("m", "localhost:8080"), ("", ""), "`base_url` is not a URL"),
        ("ollama", own_key("MY_KEY"), ("", ""), "MY_KEY is not set"),
        ("ollama", own_key(KEY), ("", ""), "not a key"),
        ("ollama", never, ("", ""), "`requests_per_minute`"),
        ("ollama", named(""), ("", ""), "name is missing"),
        ("ollama", named("m"), ("REDRAFT_RETRIES", "-1"), "REDRAFT_RETRIES must"),
        ("ollama", named("m"), ("REDRAFT_IDLE_TIMEOUT", "soon"), "REDRAFT_IDLE_TIMEOUT must"),
    ];
    for (prefix, settings, variable, expected) in cases {
        let error = open(&catalog(&[variable]), prefix, &settings).await.err().unwrap();
        assert_eq!(error.kind, ModelErrorKind::Setup);
        assert!(error.message.starts_with(prefix) && error.message.contains(expected), "{error}");
        assert!(!error.message.contains("sk-test"), "{error}");
    }
}

#[tokio::test]
async fn models_connect_at_their_first_call_and_share_connections() {
    let server = Server::start([says("a"), says("b")]).await;
    let catalog = server.catalog("openai", &[("OLLAMA_BASE_URL", &server.url)]);
    let first = open(&catalog, "openai", &named("a")).await.unwrap();
    let second = open(&catalog.clone(), "ollama", &named("b")).await.unwrap();
    tokio::task::yield_now().await;
    assert_eq!(server.connections(), 0);
    ask(&first).await.unwrap();
    ask(&second).await.unwrap();
    assert_eq!(server.connections(), 1);
}
