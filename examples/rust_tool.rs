//! Lends a writer a Rust function as a tool.
//!
//!     OPENAI_API_KEY=… cargo run --example rust_tool
#![expect(clippy::print_stdout, reason = "this is a program")]

use redraft_runtime::{Runtime, json};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Product {
    /// Its name in the catalogue, such as `sencha`.
    name: String,
}

const FLOW: &str = "
inputs: { request: string }
steps:
  write: { role: writer, tools: price, max_tool_calls: 3, next: end }
";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let runtime = Runtime::builder()
        .tool("price", "Today's price of a product.", async |product: Product| {
            match product.name.to_lowercase().as_str() {
                "sencha" => Ok(json!({ "usd": 12.5, "grams": 100 })),
                other => Err(format!("we sell sencha, and no {other}").into()),
            }
        })
        .build()?;
    let flow = runtime.load_str("offer.yaml", FLOW)?;
    let request = json!({ "request": "One line that offers our sencha, with its price" });
    println!("{}", runtime.run(&flow, request).await?.result());
    Ok(())
}
