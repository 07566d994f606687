//! Runs the target that `FUZZ_TARGET` names under libFuzzer, and goes on past faults. `run` builds and starts it.

#![no_main]

mod seeds;
#[path = "../it/fuzz/targets/mod.rs"]
mod targets;

use std::{
    cell::RefCell,
    collections::HashMap,
    fs, panic,
    sync::LazyLock,
    time::{Duration, Instant},
};

use bstr::ByteSlice;
use targets::Target;

/// Well within libFuzzer's time limit for one input.
const SHRINKING: Duration = Duration::from_secs(3);

static TARGET: LazyLock<Target> = LazyLock::new(|| targets::named(&std::env::var("FUZZ_TARGET").unwrap()));

struct Fault {
    /// The file and line of the panic.
    place: String,
    message: String,
}

thread_local! {
    static LATEST: RefCell<Option<Fault>> = const { RefCell::new(None) };
    /// For each place, the length of the shortest input that the fuzzer has reached it with.
    static SHORTEST: RefCell<HashMap<String, usize>> = RefCell::default();
}

libfuzzer_sys::fuzz_target!(init: start(), |input: &[u8]| try_input(input));

fn start() {
    seeds::write(&TARGET);
    // The hook that libfuzzer-sys sets would end the run at the first fault.
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!("{}-{}", place.file(), place.line())).unwrap_or_default();
        LATEST.set(Some(Fault { place, message: panic.to_string() }));
    }));
}

fn fault_of(input: &[u8]) -> Option<Fault> {
    panic::catch_unwind(|| (TARGET.check)(input)).err().and_then(|_| LATEST.take())
}

fn try_input(input: &[u8]) {
    let Some(fault) = fault_of(input) else { return };
    if SHORTEST.with_borrow(|known| known.get(&fault.place).is_some_and(|&shortest| shortest <= input.len())) {
        return;
    }
    SHORTEST.with_borrow_mut(|known| known.insert(fault.place.clone(), input.len()));
    let (small, fault) = shrink(input.to_vec(), fault);
    eprintln!("FAULT on {:?}\n{}", small.as_bstr(), fault.message);
    fs::write(format!("findings/{}-{}", fault.place.rsplit('/').next().unwrap(), input.len()), small).unwrap();
}

/// Cuts ever smaller pieces out of the input for as long as it fails in the same place.
fn shrink(mut input: Vec<u8>, mut fault: Fault) -> (Vec<u8>, Fault) {
    let deadline = Instant::now() + SHRINKING;
    for size in [256, 64, 16, 8, 4, 3, 2, 1, 1] {
        let mut at = 0;
        while at + size <= input.len() && Instant::now() < deadline {
            let shorter = [&input[..at], &input[at + size..]].concat();
            match fault_of(&shorter).filter(|other| other.place == fault.place) {
                Some(same) => (input, fault) = (shorter, same),
                None => at += size.div_ceil(2),
            }
        }
    }
    (input, fault)
}
