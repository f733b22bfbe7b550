//! Embeds Redraft: runs flows of model agents inside a Rust program.
