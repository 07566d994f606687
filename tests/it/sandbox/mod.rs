//! The launcher, the sandboxes and the shell tools.

#[cfg(target_os = "linux")]
mod kernel;
mod launcher;
mod site;
#[cfg(target_os = "linux")]
mod systems;
