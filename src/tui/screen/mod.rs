//! Puts the parts of the screen in their places.

mod header;
mod keys;
mod status;
mod welcome;

pub use header::window_title;
use ratatui::{
    layout::{Constraint, Layout, Margin, Rect},
    style::Modifier,
};
pub use status::Status;

use super::{
    commands::When,
    layers::{Layer, Room, Sheet, form},
    look::{
        canvas::Canvas,
        text::{Row, first_line, fit, row_text, span, width},
        theme::{ACCENT, BOLD, FAINT, MUTED, PLANNING, WARNING},
    },
    model::Model,
};
use crate::protocol::AppMode;

/// From this width on, the plan is beside the conversation; below it, above.
const WIDE: u16 = 110;
/// Longer lines are hard to read.
const LONGEST_LINE: usize = 132;
/// Below this height there is no room for frames.
const LOW: u16 = 10;
/// Above this height there is room for empty rows around the body.
const TALL: u16 = 25;
/// A plan above the conversation leaves it this many rows before it takes any for its descriptions.
const LAST_WORDS: u16 = 4;
const COMPLETIONS: usize = 8;

/// Where things were drawn, for the mouse.
#[derive(Default)]
pub struct Regions {
    pub conversation: Rect,
    pub pane: Rect,
}

pub fn draw(canvas: &mut Canvas, model: &mut Model, layer: Option<&mut (dyn Layer + 'static)>) -> Regions {
    let screen = canvas.buffer.area;
    let edge = u16::from(screen.height >= LOW);
    let margin = Margin::new(1, 0);
    let text_width = usize::from(screen.inner(margin).width);
    let room = Room {
        width: screen.width.saturating_sub(2 + 2 * edge).into(),
        height: screen.height.saturating_sub(2 + 2 * edge).max(1).into(),
    };
    let composing = layer.is_none();
    let sheet = match layer {
        Some(layer) => layer.sheet(model, room),
        None => composer(model, room),
    };
    let sheet_height = sheet.rows.len().min(room.height) as u16 + 2 * edge;
    let spare = screen.height.saturating_sub(2 + sheet_height);
    let room_for_notes = Room { width: text_width, height: usize::from(spare) / 2 };
    let mut notes = notes_for(model, composing, room_for_notes);
    notes.truncate(if edge == 0 && !model.is_busy() { 0 } else { spare.into() });
    let heights = [1, spare - notes.len() as u16, notes.len() as u16, sheet_height, 1].map(Constraint::Length);
    let [top, body, between, bottom, last] = screen.layout(&Layout::vertical(heights));

    canvas.put(top.inner(margin), 0, &header::row(model, text_width));
    // Where there is room, a row is left free under the header and another above the status line.
    let body = match body.height > LOW {
        true if screen.height > TALL => body.inner(Margin::new(0, 1)),
        true if !model.pane.is_shown() => Rect { y: body.y + 1, height: body.height - 1, ..body },
        _ => body,
    };
    let regions = split(model, body, composing);
    if !regions.pane.is_empty() {
        model.pane.draw(canvas, regions.pane);
    }
    let was_following = model.conversation.is_following();
    conversation(canvas, model, regions.conversation.inner(margin));
    // The status line says whether the view is at the end, which only drawing it has settled.
    if model.conversation.is_following() != was_following && !notes.is_empty() {
        notes = notes_for(model, composing, room_for_notes);
    }
    canvas.put_rows(between.inner(margin), &notes);

    let style = match model.state.mode {
        _ if sheet.urgent => WARNING,
        _ if !composing => ACCENT,
        AppMode::Plan if !model.pane.focused => PLANNING,
        _ => FAINT,
    };
    let label = |text: &str, style| Row::from_iter((!text.is_empty()).then(|| span(text.to_owned(), style)));
    let inside = match edge {
        0 => bottom.inner(margin),
        _ => canvas.frame(bottom, style, label(&sheet.title, BOLD), label(&sheet.note, MUTED)),
    };
    canvas.put_rows(inside, &sheet.rows);
    if let Some(cursor) = sheet.cursor {
        canvas.point(inside, cursor);
    }
    if body.is_empty() {
        canvas.scrolling = inside.y..inside.bottom();
    }
    // With no room for the status line, what it would have said takes the place of the keys.
    let unsaid = model.status.flash.clone().filter(|_| notes.is_empty());
    let keys = unsaid.map_or_else(|| keys::row(&sheet.hints, text_width), |text| vec![span(text, WARNING)]);
    canvas.put(last.inner(margin), 0, &keys);
    regions
}

fn composer(model: &mut Model, room: Room) -> Sheet {
    let (mut rows, cursor) = model.composer.field.view(room.width, (room.height / 3).clamp(1, 12));
    if model.composer.field.is_empty() {
        let invitation = match model.state.mode {
            _ if model.pane.focused => "The plan has the keys: ↑↓ choose a task, Esc comes back here",
            _ if model.composer.memory.has_unsent => "Up brings back the message that you had not sent",
            _ if model.is_busy() => "Type to steer; it is sent at the next step",
            AppMode::Plan if When::Undecided.holds(model) => "Ask about the plan, or say what to change",
            AppMode::Plan => "Describe the work to plan",
            AppMode::Chat => "Ask, or say what to do",
        };
        rows[0].push(span(invitation, FAINT));
    }
    Sheet { rows, cursor: (!model.pane.focused).then_some(cursor), hints: keys::hints(model), ..Sheet::default() }
}

/// What lies between the conversation and the composer: the status, queued messages and completions.
fn notes_for(model: &Model, composing: bool, room: Room) -> Vec<Row> {
    let mut rows = model.status.rows(model, room.width);
    if composing {
        let queued =
            |text: &String| fit(vec![span("queued  ", ACCENT), span(first_line(text).to_owned(), MUTED)], room.width);
        rows.extend(model.queued.iter().rev().take(3).rev().map(queued));
        let completer = &model.composer.completer;
        let room = Room { height: room.height.clamp(1, COMPLETIONS), ..room };
        rows.extend(form::choices(&completer.choices(), completer.selected, false, room));
    }
    rows
}

fn split(model: &mut Model, body: Rect, composing: bool) -> Regions {
    if !model.pane.is_shown() || body.height < 3 {
        return Regions { conversation: body, pane: Rect::ZERO };
    }
    if body.width >= WIDE {
        let widths = [Constraint::Fill(1), Constraint::Length((body.width / 2).min(96))];
        let [conversation, pane] = body.layout(&Layout::horizontal(widths));
        model.pane.height(pane.width, pane.height);
        return Regions { conversation, pane };
    }
    // A plan that is being decided on gets most of the room, unless there is an answer about it to read.
    let deciding = model.pane.saved().is_none() || (When::Undecided.holds(model) && !model.pane.discussed);
    let most = match body.height {
        height if model.pane.focused || (deciding && !composing) => height,
        height if deciding => height.saturating_sub(2).max(3),
        height if model.is_running() => (height * 2 / 3).max(3),
        height => (height / 2).max(3),
    };
    let room = if deciding { body.height.saturating_sub(LAST_WORDS) } else { 0 };
    let height = model.pane.height(body.width, room).min(most.into()) as u16;
    let [pane, conversation] = body.layout(&Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]));
    Regions { conversation, pane }
}

fn conversation(canvas: &mut Canvas, model: &mut Model, area: Rect) {
    if area.is_empty() {
        return;
    }
    if model.conversation.is_empty() && !model.pane.is_shown() {
        return welcome::draw(canvas, model, area);
    }
    let text_width = usize::from(area.width).min(LONGEST_LINE);
    let rows = model.conversation.window(text_width, area.height.into(), &mut model.highlighter);
    canvas.put_rows(area, rows.iter().copied());
    canvas.scrolling = area.y..area.bottom();

    let Some((needle, place)) = &model.found else { return };
    let texts: Vec<String> = rows.iter().map(|row| row_text(row).to_lowercase()).collect();
    let current = model.conversation.line_of(*place);
    for (line, text) in texts.iter().enumerate() {
        for (start, _) in text.match_indices(needle) {
            let cells = Rect::new(area.x + width(&text[..start]) as u16, area.y + line as u16, width(needle) as u16, 1);
            let mark = if current == Some(line) { Modifier::REVERSED } else { Modifier::UNDERLINED };
            canvas.buffer.set_style(cells, WARNING.add_modifier(mark));
        }
    }
}
