//! The sandboxes, the launcher and the shell.
