//! The launcher, the sandboxes and the shell tools.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports, reason = "most of these tests need Linux"))]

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
