//! What becomes of a command's processes, and what they inherit.

use std::{io::ErrorKind, path::Path};

use planwright::{
    config::Home,
    safety::launcher::{Launch, Launcher},
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

fn launcher() -> Launcher {
    Launcher::new(Home::at(Path::new("/nonexistent")), vec!["CARGO_MANIFEST_DIR".into()])
}

fn bash(script: &str) -> Launch {
    Launch::new("bash", "/").args(["-c", script])
}

/// Children that try every way to stay behind. All hold the output pipe, so it closes only when all are gone.
const STRAYS: &str = "sleep 600 & setsid sleep 600 & (setsid bash -c 'sleep 600 & sleep 600' &); \
    (trap '' TERM HUP; sleep 600 &); echo started";

#[tokio::test]
async fn a_helper_gets_its_input_and_gives_its_output_and_status() {
    let output = launcher().output(bash("cat; pwd >&2; exit 3"), b"hello").await.unwrap();
    assert_eq!((output.status.code(), &*output.stdout, &*output.stderr), (Some(3), &b"hello"[..], &b"/\n"[..]));
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let error = launcher().spawn(Launch::new("no-such-program", "/")).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().contains("no-such-program"));
}

#[tokio::test]
async fn hidden_variables_are_not_inherited() {
    let script = "echo ${CARGO_MANIFEST_DIR-hidden} $CARGO_PKG_NAME ${PLANWRIGHT_KEEPER-unmarked} $GIVEN";
    let output = launcher().output(bash(script).env("GIVEN", "given"), b"").await.unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "hidden planwright unmarked given\n");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn nothing_outlives_its_command() {
    let output = launcher().output(bash(STRAYS), b"").await.unwrap();
    assert_eq!(output.stdout, b"started\n");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn dropping_a_child_ends_all_that_it_started() {
    let launcher = launcher();
    let mut child = launcher.spawn(bash(&format!("{STRAYS}; sleep 600"))).unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    output.read_line(&mut String::new()).await.unwrap();
    drop(child);
    assert_eq!(output.read_to_end(&mut Vec::new()).await.unwrap(), 0);
}
