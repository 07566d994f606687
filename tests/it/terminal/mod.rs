//! The TUI in a real pseudo-terminal.
