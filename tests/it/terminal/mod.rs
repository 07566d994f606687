//! The screen: fed with events and read through a terminal emulator, and as the real program in a pseudo-terminal.

mod composing;
mod conversation;
mod emulator;
mod fed;
mod large;
mod long_session;
mod program;
pub mod pty;
mod questions;
mod review;
mod views;
mod whole_job;
