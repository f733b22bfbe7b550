//! The `redraft` command.
