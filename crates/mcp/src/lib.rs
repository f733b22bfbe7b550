//! Lends the tools of MCP servers to Redraft's roles.
