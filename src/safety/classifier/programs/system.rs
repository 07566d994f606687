//! Programs that show a setting of the machine, or change it, by the form of an operand.

use super::Call;
use crate::safety::classifier::{Effect, shell::Walker, word::Value};

/// `date` sets the clock when its operand is not a format.
pub fn date(walker: &mut Walker, call: &Call<'_>) -> Value {
    let mut times = call.arguments.operands.iter().filter(|word| !word.raw().starts_with('+'));
    if let Some(time) = times.next().filter(|_| !call.arguments.has("-j")) {
        let is_time = time.raw().chars().all(|c| c.is_ascii_digit() || c == '.');
        walker.blame(if is_time { Effect::Administers } else { Effect::Unknown }, format_args!("date {}", time.raw()));
    }
    Value::Any
}

/// `sysctl NAME=VALUE` sets it even without `-w`.
pub fn sysctl(walker: &mut Walker, call: &Call<'_>) -> Value {
    for operand in &call.arguments.operands {
        if operand.raw().contains('=') {
            walker.blame(Effect::Administers, format_args!("sysctl {}", operand.raw()));
        } else if operand.literal().is_none() {
            walker.blame(Effect::Unknown, call.name);
        }
    }
    Value::Any
}
