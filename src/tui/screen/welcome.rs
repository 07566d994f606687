//! What an empty conversation shows. It needs nothing from the engine or the disk.

use ratatui::layout::{Constraint, Rect};

use crate::tui::{
    look::{
        canvas::Canvas,
        text::{Row, padded, row_width, span},
        theme::{ACCENT, HEADING, MUTED, PLAIN},
    },
    model::Model,
};

pub fn draw(canvas: &mut Canvas, model: &Model, area: Rect) {
    let inside_home = model.home.user.as_ref().and_then(|user| model.workspace.strip_prefix(user).ok());
    let folder =
        inside_home.map_or_else(|| model.workspace.display().to_string(), |rest| format!("~/{}", rest.display()));
    let tips = [
        (model.label("mode"), "Plan first: review it, then run it task by task"),
        ("@path".into(), "Attach a file or an image"),
        ("!command".into(), "Run a shell command"),
        (model.label("sessions"), "Pick up earlier work"),
        (model.label("help"), "All keys and commands"),
    ];
    let mut rows = vec![vec![span("planwright", HEADING), span(concat!(" ", env!("CARGO_PKG_VERSION")), MUTED)]];
    rows.extend([vec![span(folder, MUTED)], Row::new()]);
    rows.extend(tips.map(|(key, does)| vec![span(padded(&key, 12), ACCENT), span(does, PLAIN)]));
    if rows.len() > area.height.into() {
        return;
    }
    let width = rows.iter().map(|row| row_width(row)).max().unwrap_or(0);
    canvas.put_rows(area.centered(Constraint::Length(width as u16), Constraint::Length(rows.len() as u16)), &rows);
}
