//! Runs shell commands for tools, checks and the user.
