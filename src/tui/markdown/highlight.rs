//! Colours code on a thread of its own, which starts with the first block that is shown. Code is drawn plain at once.

use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use ratatui::style::Style;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};
use tokio::sync::Notify;

use crate::tui::{
    look::theme::{ADDED, CODE, FUNCTION, HEADING, KEYWORD, LITERAL, MUTED, PLAIN, QUOTED, REMOVED},
    worker,
};

/// The innermost scope that starts with one of these decides; among them, the first.
const STYLES: [(&str, Style); 17] = [
    ("comment", MUTED),
    ("string", QUOTED),
    ("constant", LITERAL),
    ("keyword.operator.logical.python", KEYWORD),
    ("keyword.operator", PLAIN),
    ("keyword", KEYWORD),
    ("storage", KEYWORD),
    ("entity.name.function", FUNCTION),
    ("support.function", FUNCTION),
    ("support.macro", FUNCTION),
    ("entity.name", CODE),
    ("entity.other", CODE),
    ("support.type", CODE),
    ("support.class", CODE),
    ("markup.inserted", ADDED),
    ("markup.deleted", REMOVED),
    ("markup.heading", HEADING),
];
/// Names that models write and the grammars do not know.
const ALIASES: [(&str, &str); 5] =
    [("shell", "sh"), ("console", "sh"), ("jsx", "tsx"), ("jsonc", "json"), ("golang", "go")];
/// Grammars can take very long over minified code, so a longer line stays plain.
const LONGEST: usize = 1_000;

/// Where each run of one style ends in a line.
type Runs = Vec<(usize, Style)>;

/// What a block shares with the highlighter.
pub struct Colouring {
    language: String,
    pub lines: Mutex<Vec<Runs>>,
    state: Mutex<Option<(ParseState, ScopeStack)>>,
}

impl Colouring {
    pub fn new(language: &str) -> Self {
        let alias = ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(language));
        let language = alias.map_or(language, |(_, name)| name).to_owned();
        Self { language, lines: Mutex::default(), state: Mutex::default() }
    }
}

type Job = (Arc<Colouring>, Vec<String>);

pub struct Highlighter {
    jobs: Option<mpsc::Sender<Job>>,
    redraw: Arc<Notify>,
}

impl Highlighter {
    pub fn new(redraw: Arc<Notify>) -> Self {
        Self { jobs: None, redraw }
    }

    /// Has the block's next lines coloured.
    pub(super) fn colour(&mut self, block: &Arc<Colouring>, lines: Vec<String>) {
        let jobs = self.jobs.get_or_insert_with(|| {
            let redraw = self.redraw.clone();
            worker::spawn("highlight", move |jobs| work(&jobs, &redraw))
        });
        // Without its thread, code stays plain.
        let _ = jobs.send((block.clone(), lines));
    }
}

fn work(jobs: &mpsc::Receiver<Job>, redraw: &Notify) {
    let grammars = two_face::syntax::extra_newlines();
    let styles: Vec<_> = STYLES.iter().filter_map(|&(scope, style)| Some((Scope::new(scope).ok()?, style))).collect();
    for (block, lines) in jobs {
        let Some(grammar) = grammars.find_syntax_by_token(&block.language) else { continue };
        let mut state = block.state.lock();
        let (parser, scopes) = state.get_or_insert_with(|| (ParseState::new(grammar), ScopeStack::new()));
        let runs: Vec<_> = lines.iter().map(|line| runs(line, parser, scopes, &grammars, &styles)).collect();
        block.lines.lock().extend(runs);
        redraw.notify_one();
    }
}

fn runs(
    line: &str,
    parser: &mut ParseState,
    scopes: &mut ScopeStack,
    grammars: &SyntaxSet,
    styles: &[(Scope, Style)],
) -> Runs {
    let mut runs = Runs::new();
    if line.len() > LONGEST {
        return runs;
    }
    let mut run_to = |end: usize, scopes: &ScopeStack| {
        let known = |scope: &Scope| styles.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        let style = scopes.as_slice().iter().rev().find_map(known).map_or(PLAIN, |&(_, style)| style);
        match runs.last_mut() {
            Some(last) if last.0 >= end => {}
            Some(last) if last.1 == style => last.0 = end,
            _ => runs.push((end, style)),
        }
    };
    for (offset, change) in parser.parse_line(line, grammars).unwrap_or_default() {
        run_to(offset, scopes);
        if scopes.apply(&change).is_err() {
            break;
        }
    }
    run_to(line.len(), scopes);
    runs
}
