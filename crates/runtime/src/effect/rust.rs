//! A role that answers in Rust.

use std::sync::Arc;

use redraft_agents::{Agent, Scene};

use super::Performed;

pub(crate) struct Answering {
    pub agent: Arc<Agent>,
    pub scene: Scene,
}

impl Answering {
    pub(super) async fn perform(self) -> Performed {
        let Some(answer) = self.agent.answer(self.scene) else {
            return Performed::failed("its role needs a model");
        };
        answer.await.map_or_else(Performed::failed, Performed::Answered)
    }
}
