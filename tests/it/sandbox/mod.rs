//! The launcher, the sandboxes and the shell tools.

#[cfg(target_os = "linux")]
mod kernel;
mod launcher;
#[cfg(target_os = "linux")]
mod program;
#[cfg(target_os = "linux")]
mod shell;
pub mod site;
#[cfg(target_os = "linux")]
mod systems;
