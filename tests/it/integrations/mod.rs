//! Settings, instructions, MCP, the web and ACP.
