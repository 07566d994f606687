//! A question from the engine: an approval, drift, the model's own questions, trust or set-up.

use std::time::{Duration, Instant};

use ratatui_textarea::Key as Code;

use super::{Flow, Hint, Layer, Room, Sheet, form, hints};
use crate::{
    protocol::{Choice, Command, Event, EventKind, Inquiry, Question, QuestionId, Reply},
    tui::{
        commands::Key,
        composer::Field,
        look::{
            diff,
            text::{Row, fit, paragraph, span, wrap},
            theme::{BOLD, CODE, FAINT, PLAIN, WARNING},
        },
        markdown,
        model::Model,
        pane::GUARD,
    },
};

/// Someone who was typing when the question came is still at it until they pause this long.
const PAUSE: Duration = Duration::from_millis(700);

pub struct QuestionBox {
    id: QuestionId,
    question: Question,
    /// The task that asks.
    from: Option<String>,
    /// It came while the user was typing something else.
    interrupts: bool,
    deaf_until: Instant,
    /// For the inquiries that are answered.
    replies: Vec<Reply>,
    /// The place after the choices is the text.
    selected: usize,
    ticked: Vec<usize>,
    field: Field,
    /// The choice that says no, while the reason is typed.
    declining: Option<usize>,
    /// The subject and the diffs, laid out for a width, and how far they are scrolled.
    body: (usize, Vec<Row>),
    top: usize,
}

impl QuestionBox {
    pub fn new(id: QuestionId, mut question: Question, from: Option<String>, model: &Model) -> Self {
        if question.inquiries.is_empty() {
            question.inquiries.push(Inquiry { free_text: true, ..Inquiry::default() });
        }
        let interrupts = model.typed_at.is_some_and(|at| at.elapsed() < PAUSE);
        // Where there is nothing to choose, an early key can agree to nothing.
        let guard = if question.inquiries[0].choices.is_empty() { Duration::ZERO } else { GUARD };
        let deaf_until = Instant::now() + if interrupts { PAUSE } else { guard };
        let (replies, ticked, field, body) = Default::default();
        Self {
            id,
            question,
            from,
            interrupts,
            deaf_until,
            replies,
            selected: 0,
            ticked,
            field,
            declining: None,
            body,
            top: 0,
        }
    }

    fn inquiry(&self) -> &Inquiry {
        &self.question.inquiries[self.replies.len()]
    }

    fn takes_text(&self) -> bool {
        self.inquiry().free_text || self.inquiry().choices.is_empty()
    }

    fn is_typing(&self) -> bool {
        self.declining.is_some() || self.selected == self.inquiry().choices.len()
    }

    fn declines(&self) -> Option<usize> {
        self.inquiry().choices.iter().position(|choice| choice.declines)
    }

    fn restart(&mut self) {
        (self.selected, self.ticked, self.field, self.declining) = Default::default();
    }

    fn answer(&mut self, picked: Vec<usize>, model: &mut Model) -> Flow {
        let text = Some(self.field.text().trim().to_owned()).filter(|text| !text.is_empty());
        let wanted = self.is_typing() || self.inquiry().multiple;
        self.replies.push(Reply { picked, text: text.filter(|_| wanted) });
        self.restart();
        if self.replies.len() < self.question.inquiries.len() {
            return Flow::Stay;
        }
        model.send(Command::Answer { id: self.id, replies: Some(std::mem::take(&mut self.replies)) });
        Flow::Close
    }

    fn pick(&mut self, choice: usize, model: &mut Model) -> Flow {
        self.selected = choice;
        if !self.inquiry().multiple {
            return self.answer(vec![choice], model);
        }
        match self.ticked.binary_search(&choice) {
            Ok(index) => _ = self.ticked.remove(index),
            Err(index) => self.ticked.insert(index, choice),
        }
        Flow::Stay
    }

    fn enter(&mut self, model: &mut Model) -> Flow {
        match self.declining {
            Some(choice) => self.answer(vec![choice], model),
            None if !self.ticked.is_empty() => self.answer(self.ticked.clone(), model),
            None if !self.is_typing() => self.answer(vec![self.selected], model),
            None if self.field.is_empty() && !self.inquiry().choices.is_empty() => Flow::Stay,
            None => self.answer(Vec::new(), model),
        }
    }

    fn lay_out_body(&mut self, width: usize) {
        if self.body.0 == width {
            return;
        }
        let Question { subject, diffs, .. } = &self.question;
        let repeats = matches!(&diffs[..], [only] if only.path == *subject);
        let mut rows =
            if subject.is_empty() || repeats { Vec::new() } else { paragraph(subject.trim_end(), CODE, width) };
        for file in diffs {
            rows.push(fit(diff::heading(file), width));
            rows.extend(diff::rows(file, usize::MAX, width));
        }
        self.body = (width, rows);
    }

    /// The prompt, the choices and the text, with the cursor if that is being typed.
    fn form(&mut self, room: Room) -> (Vec<Row>, Option<(usize, usize)>) {
        let inquiry = self.inquiry();
        let style = if self.body.1.is_empty() { BOLD } else { PLAIN };
        // What is asked about needs the rows more than the consequences of the choices that are not selected.
        let roomy = self.body.1.len() + 2 * inquiry.choices.len() + 3 <= room.height;
        let mut rows = if inquiry.prompt.is_empty() {
            Vec::new()
        } else {
            wrap(&markdown::inline(&inquiry.prompt, style), room.width)
        };
        let item = |(index, choice): (usize, &Choice)| {
            let tick = match (inquiry.multiple, self.ticked.contains(&index)) {
                (false, _) => "",
                (true, false) => "[ ] ",
                (true, true) => "[x] ",
            };
            (format!("{} {tick}{}", index + 1, choice.label), choice.detail.clone())
        };
        let items: Vec<_> = inquiry.choices.iter().enumerate().map(item).collect();
        let height = room.height.saturating_sub(rows.len() + usize::from(self.takes_text())).max(1);
        rows.extend(form::choices(&items, self.selected, roomy, Room { height, ..room }));
        if !self.takes_text() && self.declining.is_none() {
            return (rows, None);
        }
        let placeholder = match self.declining {
            Some(_) => "Why not, or what to do instead",
            None if items.is_empty() => "",
            None => "Or type your own answer",
        };
        let (mut text, (column, row)) = match inquiry.secret {
            true => Field::new(&"•".repeat(self.field.text().chars().count())).view(room.width, 1),
            false => self.field.view(room.width, 4),
        };
        text[0].extend(self.field.is_empty().then(|| span(placeholder, FAINT)));
        if !self.is_typing() {
            text[0][0] = span("  ", FAINT);
        }
        let cursor = self.is_typing().then_some((column, rows.len() + row));
        rows.extend(text);
        (rows, cursor)
    }

    fn hints(&self) -> Vec<Hint> {
        let choosing = self.declining.is_none() && !self.inquiry().choices.is_empty();
        let all = [
            (true, ("Enter", if self.is_typing() || self.inquiry().multiple { "answer" } else { "choose" })),
            (choosing, ("↑↓", "move")),
            (choosing && self.inquiry().multiple, ("Space", "tick")),
            (choosing && self.declines().is_some(), ("Tab", "no, with a reason")),
            (!self.replies.is_empty(), ("Shift+Tab", "previous")),
            (true, ("Esc", if self.declining.is_some() { "back" } else { "dismiss" })),
        ];
        all.into_iter().filter(|(applies, _)| *applies).flat_map(|(_, hint)| hints([hint])).collect()
    }
}

impl Layer for QuestionBox {
    fn sheet(&mut self, _: &mut Model, room: Room) -> Sheet {
        self.lay_out_body(room.width);
        let (form, cursor) = self.form(room);
        let (body, free) = (&self.body.1, room.height.saturating_sub(form.len() + 1));
        self.top = self.top.min(body.len().saturating_sub(free));
        let mut rows: Vec<Row> = body.iter().skip(self.top).take(free).cloned().collect();
        if body.len() > free {
            let text =
                format!("Lines {} to {} of {}: PageUp and PageDown scroll", self.top + 1, self.top + free, body.len());
            rows.push(vec![span(text, WARNING)]);
        } else if !body.is_empty() {
            rows.push(Row::new());
        }
        let cursor = cursor.map(|(column, row)| (column, row + rows.len()));
        rows.extend(form);
        let all = self.question.inquiries.len();
        let step = (all > 1).then(|| format!("{} of {all}", self.replies.len() + 1));
        let note = [self.from.clone(), step].into_iter().flatten().collect::<Vec<_>>().join(" · ");
        Sheet { title: self.question.title.clone(), note, rows, cursor, hints: self.hints(), urgent: true }
    }

    fn is_listening(&mut self, key: Key) -> bool {
        let now = Instant::now();
        let deaf = now < self.deaf_until;
        if deaf && self.interrupts && key.is_typed() {
            self.deaf_until = now + PAUSE;
        }
        !deaf
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Flow {
        let count = self.inquiry().choices.len();
        let places = count + usize::from(self.takes_text());
        let shortcut = match key.character() {
            _ if self.is_typing() => None,
            Some(' ') if self.inquiry().multiple => Some(self.selected),
            // Only ever for this once.
            Some('y') if !self.takes_text() && self.declines().is_some() => {
                self.inquiry().choices.iter().position(|choice| !choice.declines && !choice.lasting)
            }
            Some('n') if !self.takes_text() => self.declines(),
            _ => form::numbered(key, count),
        };
        match (key.plain(), shortcut) {
            (_, Some(choice)) => return self.pick(choice, model),
            (Some(Code::Enter), _) => return self.enter(model),
            (Some(Code::PageUp), _) => _ = self.scroll(-8, model),
            (Some(Code::PageDown), _) => _ = self.scroll(8, model),
            (Some(Code::Tab), _) => {
                self.declining = self.declines();
                self.selected = self.declining.unwrap_or(self.selected);
            }
            _ if key.is("shift+tab") && self.replies.pop().is_some() => self.restart(),
            _ if self.declining.is_none() && form::navigate(&mut self.selected, places, key) => {}
            _ if self.is_typing() => _ = self.field.key(key),
            (Some(Code::Char(character)), _) => self.paste(&character.to_string(), model),
            _ => {}
        }
        Flow::Stay
    }

    fn escape(&mut self, model: &mut Model) -> Flow {
        if self.declining.take().is_some() {
            return Flow::Stay;
        }
        model.send(Command::Answer { id: self.id, replies: None });
        Flow::Close
    }

    fn paste(&mut self, text: &str, _: &mut Model) {
        if self.declining.is_none() && self.takes_text() {
            self.selected = self.inquiry().choices.len();
        }
        if self.is_typing() {
            self.field.insert(text);
        }
    }

    fn scroll(&mut self, rows: isize, _: &mut Model) -> bool {
        self.top = self.top.saturating_add_signed(rows);
        !self.body.1.is_empty()
    }

    fn event(&mut self, event: &Event, _: &mut Model) -> Flow {
        if event.kind == (EventKind::QuestionClosed { id: self.id }) { Flow::Close } else { Flow::Stay }
    }
}
