//! Tools that come from MCP servers.
