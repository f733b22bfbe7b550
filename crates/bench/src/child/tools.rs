//! An MCP server on standard streams, whose one tool answers with 1 KB of new text.

use anyhow::Result;
use serde_json::{Value, json};

use crate::prose::Prose;

pub(crate) const TOOL: &str = "look_up";

pub(crate) fn serve() -> Result<()> {
    let mut prose = Prose::new();
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let result = match request["method"].as_str() {
            Some("initialize") => json!({
                "protocolVersion": "2025-06-18",
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "bench", "version": "1" },
            }),
            Some("tools/list") => {
                json!({ "tools": [{ "name": TOOL, "inputSchema": { "type": "object" } }] })
            }
            Some("tools/call") => {
                json!({ "content": [{ "type": "text", "text": prose.text(1000) }] })
            }
            _ => continue,
        };
        println!("{}", json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }));
    }
    Ok(())
}
