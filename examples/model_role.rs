//! Adds a role that a model answers. `check` knows its fields, so a flow can route on them.
//!
//!     OPENAI_API_KEY=… cargo run --example model_role
#![expect(clippy::print_stdout, reason = "this is a program")]

use redraft_runtime::{Meaning, Method, Role, Runtime, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

struct Planner;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Plan {
    /// Who will read the piece.
    audience: String,
    /// The three points that it must make.
    points: Vec<String>,
}

impl Role for Planner {
    type Output = Plan;
    const MEANING: Meaning = Meaning::Data;

    fn method(self) -> Method<Plan> {
        Method::model("You plan short pieces of writing.", |brief| brief.instructions())
    }
}

const FLOW: &str = "
inputs: { request: string }
steps:
  plan: { role: planner, next: write }
  write: { role: writer, prompt: 'Write for {{ steps.plan.audience }}.', next: end }
";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let runtime = Runtime::builder().role("planner", Planner).build()?;
    let flow = runtime.load_str("planned.yaml", FLOW)?;
    let outcome = runtime.run(&flow, json!({ "request": "A post on remote work" })).await?;
    println!("{}", outcome.result());
    Ok(())
}
