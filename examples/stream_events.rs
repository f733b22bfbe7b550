//! Follows a run as it happens.
//!
//!     OPENAI_API_KEY=… cargo run --example stream_events
#![expect(clippy::print_stdout, reason = "this is a program")]

use redraft_runtime::{Budget, Event, Runtime, json};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let runtime = Runtime::builder().build()?;
    let flow = runtime.load("flows/content-generator.yaml")?;
    let budget = Budget { calls: Some(20), ..Budget::default() };
    let mut run =
        runtime.start(&flow, json!({ "request": "A post on remote work" }), budget).await?;

    while let Some(event) = run.next_event().await {
        match event {
            Event::StepStarted { step, visit, .. } => println!("\n== {step}, visit {visit}"),
            Event::Delta { text, .. } => print!("{text}"),
            Event::Judged { judgement, .. } => {
                println!("{}: {}", judgement.action, judgement.feedback);
            }
            _ => {}
        }
    }
    let result = run.result().await?;
    println!("\n{} after {} calls", result.status, result.usage.calls);
    Ok(())
}
