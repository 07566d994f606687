//! The launcher, the sandboxes and the shell tools.

mod launcher;
