//! Servers that never stop, and replies that nest.

use std::{io::Write, net::TcpListener};

use serde_json::{Value, json};

use super::*;
use crate::support::call;

/// Asks a server that answers one request, by sending `piece` for as long as it is read.
fn ask_endless(piece: String) -> Ran {
    ask_endless_with("200 OK", piece)
}

fn ask_endless_with(status: &'static str, piece: String) -> Ran {
    let (listener, mut project) = (TcpListener::bind("127.0.0.1:0").unwrap(), Project::new());
    project.url = Some(format!("http://{}/v1", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            // The client takes no answer before it has asked.
            socket.peek(&mut [0]).unwrap();
            socket.write_all(format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\n").as_bytes()).unwrap();
            while socket.write_all(piece.as_bytes()).is_ok() {}
        }
    });
    run(&project, &["hello"])
}

fn event(delta: Value) -> String {
    format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}))
}

#[test]
fn an_endless_line_ends_the_turn() {
    ask_endless("x".repeat(1 << 16)).expect(1).says(&mib(stated("One event of a stream")));
}

#[test]
fn endless_text_ends_the_turn() {
    let text = event(json!({"content": "x".repeat(1 << 16)}));
    ask_endless(text).expect(1).says(&mib(stated("A reply's text, reasoning and arguments")));
}

#[test]
fn endless_padding_ends_the_turn() {
    ask_endless(format!(":{}\n", "x".repeat(1 << 16))).expect(1).says(&mib(stated("A whole response")));
}

#[test]
fn endless_calls_end_the_turn() {
    let calls = ["ls", "glob"].map(|name| json!({"function": {"name": name, "arguments": "{}"}}));
    let said = ask_endless(event(json!({"tool_calls": calls}))).expect(1).stderr.replace(',', "");
    assert!(said.contains(&format!("{} calls", stated("Calls in a reply"))), "{said}");
}

#[test]
fn a_session_opens_again_however_deep_a_call_was() {
    let limit = stated("Nesting in a call's arguments");
    // JSON's reader takes 127 levels, and a stored message adds some of its own.
    let nested = |depth: usize| format!("{{\"path\": {}{}}}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    let calls = [limit, limit + 1, 126, DEEP].map(|depth| [call("ls", nested(depth).into()), say("Done.")]);
    let model = Model::scripted([say("Hello.")].into_iter().chain(calls.concat()).chain([say("Still here.")]));
    let project = Project::with(&model);
    run(&project, &["hello"]).expect(0);
    (0..4).for_each(|_| _ = run(&project, &["--continue", "go on"]).expect(0));
    run(&project, &["--continue", "go on"]).expect(0).prints("Still here.");
    let (results, named) = (model.last_request().tool_results(), format!("limit of {limit} levels"));
    assert_eq!([0, 1, 2].map(|call| results[call].contains(&named)), [false, true, true], "{results:?}");
}

#[test]
fn an_endless_error_is_not_read_to_its_end() {
    let ran = ask_endless_with("400 Bad Request", "It went wrong. ".repeat(1000)).expect(1).says("It went wrong.");
    assert!(ran.stderr.len() < stated("An error's body"));
}

#[test]
fn a_model_that_goes_round_in_circles_is_stopped() {
    let rounds = |arguments: &'static str| {
        let model = Model::answering(move |_| call("ls", arguments.into()));
        run(&Project::with(&model), &["hello"]).expect(1);
        model.requests().len()
    };
    assert_eq!(rounds("{\"path\": [}"), stated("Replies in a row with only malformed calls"));
    assert_eq!(rounds("{}"), stated("The same calls with the same results, in a row"));
}
