//! Threads for work that must never hold up a key.

use std::{sync::mpsc, thread};

/// Starts a thread that takes jobs until the sender is dropped. If it cannot start, sending fails.
pub fn spawn<Job: Send + 'static>(
    name: &str,
    work: impl FnOnce(mpsc::Receiver<Job>) + Send + 'static,
) -> mpsc::Sender<Job> {
    let (sender, jobs) = mpsc::channel();
    let _ = thread::Builder::new().name(name.into()).spawn(move || {
        // Only on Linux does this lower the one thread and not the whole process.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(5);
        work(jobs);
    });
    sender
}
