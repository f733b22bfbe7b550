//! Turns Flowise Agentflow V2 exports into Redraft flows.
