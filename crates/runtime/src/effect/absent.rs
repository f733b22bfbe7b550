//! What takes the place of each cargo feature that is off, and says how to get it.

#![allow(
    clippy::unused_async,
    clippy::unused_self,
    clippy::unnecessary_wraps,
    reason = "they mirror the real ones"
)]

#[cfg(not(feature = "mcp"))]
pub(super) mod servers {
    use redraft_agents::ToolDefinition;
    use redraft_graph::ToolServer;
    use serde_json::Value;

    use crate::effect::{Stage, World};

    const ABSENT: &str =
        "this program cannot use MCP servers; build `redraft-runtime` with its `mcp` feature";

    #[derive(Default)]
    pub(crate) struct Servers(());

    impl Servers {
        pub(crate) async fn tools(
            &self,
            _: &ToolServer,
            _: &Stage,
        ) -> Result<Vec<ToolDefinition>, String> {
            Err(ABSENT.to_owned())
        }

        pub(crate) async fn close(&self) {}

        pub(crate) async fn call(
            &self,
            _: &ToolServer,
            _: &str,
            _: Value,
            _: &Stage,
        ) -> Result<Result<String, String>, String> {
            Err(ABSENT.to_owned())
        }
    }

    pub(crate) fn lacks(_: &ToolServer, _: &World) -> Vec<String> {
        vec![ABSENT.to_owned()]
    }
}

#[cfg(not(feature = "knowledge"))]
pub(super) mod library {
    use std::path::PathBuf;

    use redraft_graph::Knowledge;

    use crate::effect::meter::Meter;
    use crate::effect::{Found, Performed, Query};

    const ABSENT: &str = "this program cannot search knowledge; build `redraft-runtime` with its `knowledge` feature";

    pub(crate) struct Library;

    impl Library {
        pub(crate) fn new(_: Option<PathBuf>) -> Self {
            Self
        }

        pub(in crate::effect) async fn search(
            &self,
            _: &Knowledge,
            _: &Query,
            _: Option<&Meter<'_>>,
        ) -> Result<Found, Performed> {
            Err(Performed::failed(ABSENT))
        }
    }

    pub(crate) fn lacks(_: &Knowledge) -> Option<String> {
        Some(ABSENT.to_owned())
    }
}
