//! Rows of choices with one of them selected: what menus, questions, lists and forms have in common.

use ratatui_textarea::Key as Code;

use crate::tui::{
    commands::Key,
    look::{
        text::{Row, fit, hang, padded, row_width, span, width},
        theme::{HEADING, MUTED, PLAIN},
    },
};

/// Moves a selection among `count` choices, round the ends. Returns whether the key was one for that.
pub fn navigate(selected: &mut usize, count: usize, key: Key) -> bool {
    let count = count.max(1);
    *selected = match key.plain() {
        Some(Code::Up) => (*selected + count - 1) % count,
        Some(Code::Down) => (*selected + 1) % count,
        _ => return false,
    };
    true
}

/// The choice that a digit stands for.
pub fn numbered(key: Key, count: usize) -> Option<usize> {
    (key.character()?.to_digit(10)? as usize).checked_sub(1).filter(|&index| index < count)
}

/// Each choice as a label and what follows from it, in two columns, cut down to `height` rows around the selected one.
/// With `wrapped` every choice is shown in full; otherwise only the selected one is.
pub fn choices(items: &[(String, String)], selected: usize, wrapped: bool, room: super::Room) -> Vec<Row> {
    let first = (selected + 1).saturating_sub(room.height);
    let shown = || items.iter().enumerate().skip(first).take(room.height);
    let column = shown().map(|(_, (label, _))| width(label)).filter(|&width| width < room.width * 3 / 5).max();
    let (mut rows, mut end) = (Vec::new(), 0);
    for (index, (label, detail)) in shown() {
        let (mark, style) = if index == selected { ("› ", HEADING) } else { ("  ", PLAIN) };
        let lead = vec![span(mark, HEADING), span(padded(label, column.unwrap_or(0)) + "  ", style)];
        let detail = span(detail.clone(), MUTED);
        if !wrapped && index != selected {
            rows.push(fit([lead, vec![detail]].concat(), room.width));
        } else if row_width(&lead) <= column.unwrap_or(0) + 4 {
            rows.extend(hang(lead, &[detail], room.width));
        } else {
            rows.extend(hang(lead[..1].to_vec(), &[lead[1].clone(), detail], room.width));
        }
        end = if index == selected { rows.len() } else { end };
    }
    rows.into_iter().skip(end.saturating_sub(room.height)).take(room.height).collect()
}

/// A setting as a choice: its name, and its value between arrows if Left and Right change it.
pub fn setting(name: &str, value: &str, arrows: bool, consequence: &str) -> (String, String) {
    let value = if arrows { format!("‹ {value} ›") } else { format!("  {value}") };
    (format!("{} {value}", padded(name, 15)), consequence.to_owned())
}

/// The value `by` places on from `current`, round the ends.
pub fn cycle<T: PartialEq + Copy>(values: &[T], current: T, by: isize) -> T {
    let index = values.iter().position(|value| *value == current).unwrap_or(0) as isize;
    values[(index + by).rem_euclid(values.len() as isize) as usize]
}

/// Which way a key turns a setting.
pub fn turn(key: Key) -> Option<isize> {
    match key.plain()? {
        Code::Left => Some(-1),
        Code::Right | Code::Char(' ') => Some(1),
        _ => None,
    }
}
