//! What the tests share: a scripted model on loopback, a project to run the real binary in, and a way to wait.

mod engine;
mod model;
mod project;

use std::time::{Duration, Instant};

pub use engine::Engine;
pub use model::{Hold, Model, Reply, Request, bash, call, say, write};
pub use project::{Project, Ran};

/// Generous, since it only matters when a test fails.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
