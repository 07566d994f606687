//! Numbers and times as people read them.

use std::time::Duration;

use chrono::{DateTime, Local, Utc};

use super::{
    text::{Row, span},
    theme::{ACCENT, FAINT},
};

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn millis(time: u64) -> String {
    match time {
        ..1_000 => format!("{time}ms"),
        1_000..10_000 => format!("{:.1}s", time as f64 / 1e3),
        _ => duration(Duration::from_millis(time)),
    }
}

pub fn cost(dollars: f64) -> String {
    if dollars > 0.0 && dollars < 0.005 { "<$0.01".into() } else { format!("${dollars:.2}") }
}

pub fn tokens(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        1_000..1_000_000 => format!("{}k", count / 1_000),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn moment(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%b %-d %H:%M").to_string()
}

pub fn bar(done: u64, total: u64, width: usize) -> Row {
    let filled = (done.min(total) as f64 / total.max(1) as f64 * width as f64) as usize;
    vec![span("━".repeat(filled), ACCENT), span("─".repeat(width - filled), FAINT)]
}

/// How long each frame of the spinner stays.
pub const TICK: Duration = Duration::from_millis(125);

pub fn spinner(elapsed: Duration) -> &'static str {
    const FRAMES: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
    FRAMES[(elapsed.as_millis() / TICK.as_millis()) as usize % FRAMES.len()]
}
