//! Commands for the message, the conversation and the program itself.

use super::{When, manual, run};
use crate::{
    protocol::{AppMode, Command},
    tui::{
        layers::{Reader, Search},
        model::{Edit, Model, Request},
    },
};

pub fn back(model: &mut Model, _: &str) {
    if model.pane.focused {
        model.pane.focused = false;
    } else if model.can_interrupt() {
        model.send(Command::Interrupt);
    } else if !model.conversation.is_following() {
        model.conversation.go_to(None);
    } else if When::Undecided.holds(model) || When::Stopped.holds(model) {
        run(model, "cancel", "");
    } else if model.state.mode == AppMode::Plan {
        model.flash(format!("{} returns to Chat", model.label("mode")));
    }
}

pub fn stop(model: &mut Model, _: &str) {
    if !model.composer.field.is_empty() {
        model.composer.take();
    } else if model.status.quitting {
        model.request(Request::Quit);
    } else {
        if model.can_interrupt() {
            model.send(Command::Interrupt);
        }
        model.status.offer_quit(format!("{} again quits", model.label("stop")));
    }
}

pub fn editor(model: &mut Model, _: &str) {
    model.request(Request::Edit(Edit::Message, model.composer.text()));
}

pub fn unqueue(model: &mut Model, _: &str) {
    let mut messages = std::mem::take(&mut model.queued);
    messages.push(model.composer.text());
    model.composer.set(messages.join("\n").trim_end());
    model.send(Command::ClearQueue);
}

pub fn details(model: &mut Model, _: &str) {
    let shown = model.conversation.toggle_details();
    model.flash(if shown { "Tool output and reasoning are shown in full" } else { "Details are folded" });
}

pub fn search(model: &mut Model, text: &str) {
    let search = Search::new(text, model);
    model.open(search);
}

pub fn page(model: &mut Model, pages: isize) {
    if model.pane.focused { model.pane.scroll_pages(pages) } else { model.conversation.scroll_pages(pages) }
}

pub fn help(model: &mut Model, _: &str) {
    model.open(Reader::markdown("Help", manual(&model.keymap)));
}

pub fn mouse(model: &mut Model, _: &str) {
    model.settings.ui.mouse ^= true;
    let given = format!("The terminal has the mouse: drag to select. {} takes it back.", model.label("mouse"));
    model.flash(if model.settings.ui.mouse { "The mouse scrolls and expands again".into() } else { given });
}
