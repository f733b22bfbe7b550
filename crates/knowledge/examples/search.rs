//! Prints the passages of a folder that bear on a query: `search FOLDER QUERY`.
#![expect(clippy::print_stdout, clippy::print_stderr, reason = "this is a command")]

use redraft_knowledge::{Knowledge, Limits};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, query] = &arguments[..] else { return Err("usage: search FOLDER QUERY".into()) };
    let indexes = tempfile::tempdir()?;
    let knowledge = Knowledge::open(folder, &indexes).await?;
    for skipped in knowledge.update(None).await?.skipped {
        eprintln!("Skipped {skipped}");
    }
    for passage in knowledge.search(query, Limits::default(), None).await? {
        println!("[{}]\n{}\n", passage.source(), passage.text);
    }
    Ok(())
}
