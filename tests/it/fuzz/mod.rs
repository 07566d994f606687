//! Runs each fuzz target on seeded inputs, and on the inputs that once showed a fault. `tests/fuzz` searches for more.

mod findings;
mod targets;

use bstr::ByteSlice;
use fastrand::Rng;
use targets::Target;

/// A sample with a few words dropped in or bytes cut out, or else nothing but words.
fn made_up(target: &Target, random: &mut Rng) -> Vec<u8> {
    let (mut input, changes) = match random.usize(..4) {
        0 => (Vec::new(), random.usize(..60)),
        _ => (random.choice(target.samples).unwrap().as_bytes().to_vec(), random.usize(1..6)),
    };
    for _ in 0..changes {
        let at = random.usize(..=input.len());
        let cut = if random.usize(..4) == 0 { random.usize(..8) } else { 0 };
        input.splice(at..input.len().min(at + cut), random.choice(target.words).unwrap().bytes());
    }
    input
}

fn check(target: &Target, input: &[u8]) {
    let holds = std::panic::catch_unwind(|| (target.check)(input)).is_ok();
    assert!(holds, "{} fails on {:?}", target.name, input.as_bstr());
}

fn run(name: &str, count: usize) {
    let (target, mut random) = (targets::named(name), Rng::with_seed(1));
    target.samples.iter().for_each(|sample| check(&target, sample.as_bytes()));
    (0..count).for_each(|_| check(&target, &made_up(&target, &mut random)));
}

#[test]
fn a_plan_reads_the_same_whole_streamed_and_with_crlf() {
    run("plan_reading", 300);
}

#[test]
fn a_plan_keeps_its_promises_through_export_import_and_edits() {
    run("plan_revising", 200);
}

#[test]
fn no_command_hides_a_write_beside_it_or_inside_it() {
    run("shell", 400);
}

#[test]
fn any_stream_gives_one_safe_reply_however_it_is_split() {
    run("streams", 200);
}

#[test]
fn text_is_either_kept_or_a_call_of_an_offered_tool() {
    run("written_calls", 300);
}

#[test]
fn an_edit_changes_its_one_match_whatever_the_line_ends() {
    run("edits", 200);
}

#[test]
fn a_merge_loses_and_invents_no_line() {
    run("merges", 400);
}

#[test]
fn a_reply_fits_any_width_and_looks_the_same_however_it_was_cut_up() {
    run("markdown", 100);
}
