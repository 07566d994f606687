//! The top row, and the window's title.

use crate::{
    protocol::{AppMode, Permissions},
    tui::{
        commands::When,
        look::{
            format::cost,
            text::{Row, row_width, span, spread},
            theme::{BAD, BOLD, FAINT, MUTED, PLAIN, PLANNING, WARNING, badge},
        },
        model::Model,
    },
};

pub fn row(model: &Model, width: usize) -> Row {
    let state = &model.state;
    let mut left = vec![span("planwright", BOLD)];
    left.extend((!state.title.is_empty()).then(|| span(format!("  {}", state.title), MUTED)));
    if model.session.is_none() {
        return left;
    }
    let mode = match (state.mode, state.permissions) {
        (AppMode::Plan, _) => vec![span(" PLAN ", badge(PLANNING)), span(" read-only", PLANNING)],
        (AppMode::Chat, Permissions::Yolo) => vec![span("Chat ", PLAIN), span("yolo", BAD)],
        (AppMode::Chat, level) => vec![span("Chat ", PLAIN), span(level.to_string(), MUTED)],
    };
    let used = (state.context_used * 100).checked_div(state.context_window).filter(|_| state.context_used > 0);
    let part = |text: String, style| vec![span(text, style)];
    // In the order shown, each with how long it holds on to its place as the window narrows.
    let parts = [
        (3, Some(part(if state.model.is_empty() { "no model yet".into() } else { state.model.clone() }, PLAIN))),
        (0, state.effort.map(|effort| part(format!("{effort:?} effort").to_lowercase(), MUTED))),
        (5, Some(mode)),
        (4, (!state.sandboxed).then(|| part("no sandbox".into(), WARNING))),
        (2, used.map(|used| part(format!("{used}% context"), if used >= 80 { WARNING } else { MUTED }))),
        (1, state.cost.filter(|&spent| spent > 0.0).map(|spent| part(cost(spent), MUTED))),
    ];
    let joined = |least| {
        let kept: Vec<Row> =
            parts.iter().filter(|(rank, _)| *rank >= least).filter_map(|(_, row)| row.clone()).collect();
        kept.join(&span(" · ", FAINT))
    };
    spread(left, (0..5).map(joined).find(|right| row_width(right) <= width).unwrap_or_else(|| joined(5)), width)
}

pub fn window_title(model: &Model) -> String {
    let state = match model.pane.saved() {
        _ if model.status.is_asking() => "Needs you: ".into(),
        Some(view) if model.is_running() => format!("{}/{}: ", view.plan.tasks_done(), view.plan.tasks.len()),
        _ if model.is_busy() => "Working: ".into(),
        _ if When::Pending.holds(model) => "Plan ready: ".into(),
        _ if When::Stopped.holds(model) => "Stopped: ".into(),
        Some(view) if model.pane.is_shown() => format!("{}: ", view.plan.status),
        _ => String::new(),
    };
    format!("{state}{}", if model.state.title.is_empty() { "planwright" } else { &model.state.title })
}
