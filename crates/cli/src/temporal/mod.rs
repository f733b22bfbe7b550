//! `--temporal`, which puts a command's runs on a Temporal server.

#[cfg_attr(feature = "temporal", path = "present.rs")]
#[cfg_attr(not(feature = "temporal"), path = "absent.rs")]
mod feature;

pub(crate) use feature::{address, connect, with_own_worker, work};

/// What a command needs of Temporal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    Server,
    Workers,
}
