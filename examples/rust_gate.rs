//! Adds a gate in plain Rust.
//!
//!     OPENAI_API_KEY=… cargo run --example rust_gate
#![expect(clippy::print_stdout, reason = "this is a program")]

use redraft_runtime::{Meaning, Method, Role, Runtime, Verdict, json};

struct WordLimit(usize);

impl Role for WordLimit {
    type Output = Verdict;
    const MEANING: Meaning = Meaning::Verdict;

    fn method(self) -> Method<Verdict> {
        let Self(limit) = self;
        Method::rust(move |scene| async move {
            Ok(match scene.draft_text().split_whitespace().count() {
                words if words <= limit => Verdict::proceed(),
                words => Verdict::retry(format!("It has {words} words; cut it to {limit}.")),
            })
        })
    }
}

const FLOW: &str = "
inputs: { request: string }
steps:
  write: { role: writer, next: length }
  length: { role: word_limit, routes: { proceed: end, retry: { to: write, max: 2 } } }
";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let runtime = Runtime::builder().role("word_limit", WordLimit(12)).build()?;
    let flow = runtime.load_str("slogan.yaml", FLOW)?;
    let outcome = runtime.run(&flow, json!({ "request": "A slogan for a tea shop" })).await?;
    println!("{} (approved: {})", outcome.result(), outcome.result().approved);
    Ok(())
}
