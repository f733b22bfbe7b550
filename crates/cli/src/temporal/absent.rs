//! A program that was built without the `temporal` feature.

use std::time::Duration;

use anyhow::Result;
use redraft_runtime::{Builder, Error, Runtime};

use super::Need;
use crate::exit::hinted;

pub(crate) fn address() -> Option<&'static str> {
    None
}

pub(crate) fn connect(_: &str, _: Need, _: Builder) -> Result<Builder> {
    Err(missing())
}

pub(crate) fn work(_: Runtime, _: usize, _: Duration) -> Result<()> {
    Err(missing())
}

pub(crate) async fn with_own_worker<T>(
    builder: &Builder,
    build: impl FnOnce(&Builder) -> Result<Runtime, Error>,
    work: impl AsyncFnOnce(&Runtime) -> Result<T, Error>,
) -> Result<T, Error> {
    work(&build(builder)?).await
}

fn missing() -> anyhow::Error {
    hinted(
        "this program was built without Temporal",
        "build it with that feature, as in `cargo install --path . --features temporal`",
    )
}
