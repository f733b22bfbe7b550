//! Runs Redraft's flows on Temporal.
