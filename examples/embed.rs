//! Runs a flow inside a program.
//!
//!     OPENAI_API_KEY=… cargo run --example embed
#![expect(clippy::print_stdout, reason = "this is a program")]

use redraft_runtime::{Outcome, Runtime, json};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let runtime = Runtime::builder().build()?;
    let flow = runtime.load("flows/content-generator.yaml")?;
    match runtime.run(&flow, json!({ "request": "A post on remote work" })).await? {
        Outcome::Approved(piece) => println!("Publish:\n{piece}"),
        Outcome::Unapproved(piece) => println!("Read before publishing:\n{piece}"),
        Outcome::Escalated { best, reason, .. } => println!("Needs an editor ({reason}):\n{best}"),
        Outcome::Waiting(run) => println!("Run {} has a question", run.id),
    }
    Ok(())
}
