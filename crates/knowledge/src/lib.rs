//! Finds the passages of a folder of documents that bear on a task.
//!
//! ```no_run
//! # use redraft_knowledge::{Error, Knowledge, Limits};
//! # async fn example() -> Result<(), Error> {
//! let knowledge = Knowledge::open("handbook", "/var/cache/indexes").await?;
//! for skipped in knowledge.update(None).await?.skipped {
//!     eprintln!("{skipped}");
//! }
//! for passage in knowledge.search("How long is parental leave?", Limits::default(), None).await? {
//!     println!("{}\n{}", passage.source(), passage.text);
//! }
//! # Ok(())
//! # }
//! ```

mod disk;
mod error;
mod index;
mod knowledge;
mod meaning;
mod passage;
mod query;
mod rank;
mod read;
mod report;
mod scan;

pub use error::Error;
pub use knowledge::Knowledge;
pub use meaning::{EmbedError, Embedder};
pub use passage::{Limits, Passage};
pub use query::Query;
pub use report::{Reason, Report, Skipped};
