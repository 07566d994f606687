//! Completes `/commands` and `@paths`. Files are listed and matched on a thread of their own.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Field, mention};
use crate::{tui::worker, workspace};

const MOST_FILES: usize = 200_000;
const MOST_MATCHES: usize = 50;
/// After a pause this long, the files are listed again.
const FRESH_FOR: Duration = Duration::from_secs(5);

/// The positions of the texts that match, best first.
pub fn fuzzy<'a>(needle: &str, texts: impl IntoIterator<Item = &'a str>, config: Config) -> Vec<usize> {
    let pattern = Pattern::new(needle, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let (mut matcher, mut buffer) = (Matcher::new(config), Vec::new());
    let score = |(index, text)| Some((index, pattern.score(Utf32Str::new(text, &mut buffer), &mut matcher)?));
    let mut scored: Vec<_> = texts.into_iter().enumerate().filter_map(score).collect();
    scored.sort_by_key(|&(_, score)| std::cmp::Reverse(score));
    scored.into_iter().map(|(index, _)| index).collect()
}

pub struct Completer {
    /// The word that is being completed, with its `/` or `@`.
    word: Option<String>,
    dismissed: bool,
    pub selected: usize,
    /// What would replace the word, and what it is. The thread fills this in for files.
    found: Arc<Mutex<Found>>,
    workspace: PathBuf,
    searches: Option<mpsc::Sender<String>>,
    redraw: Arc<Notify>,
}

#[derive(Default)]
struct Found {
    /// The word that is waited for, so that a late answer for an earlier one is dropped.
    word: String,
    choices: Vec<(String, String)>,
}

impl Completer {
    pub fn new(workspace: PathBuf, redraw: Arc<Notify>) -> Self {
        Self { word: None, dismissed: false, selected: 0, found: Arc::default(), workspace, searches: None, redraw }
    }

    /// The word at the cursor, if it is one to complete and is not the same as before.
    pub fn follow(&mut self, field: &Field) -> Option<String> {
        let before = field.around_cursor().0;
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        let word = (word.starts_with('@') || (word.starts_with('/') && field.text() == word)).then(|| word.to_owned());
        if word == self.word {
            return None;
        }
        let mut found = self.found.lock();
        // The last files stay until the next are found, so that the list does not flicker.
        if !(found.word.starts_with('@') && word.as_ref().is_some_and(|word| word.starts_with('@'))) {
            found.choices.clear();
        }
        found.word = word.clone().unwrap_or_default();
        (self.word, self.dismissed, self.selected) = (word.clone(), false, 0);
        word
    }

    pub fn offer(&mut self, choices: Vec<(String, String)>) {
        self.found.lock().choices = choices;
    }

    pub fn find_files(&mut self, word: String) {
        let searches = self.searches.get_or_insert_with(|| {
            let (root, found, redraw) = (self.workspace.clone(), self.found.clone(), self.redraw.clone());
            worker::spawn("complete", move |searches| search_files(&searches, &root, &found, &redraw))
        });
        // Without its thread there are no suggestions, and a path can still be typed.
        let _ = searches.send(word);
    }

    pub fn choices(&self) -> Vec<(String, String)> {
        if self.word.is_none() || self.dismissed { Vec::new() } else { self.found.lock().choices.clone() }
    }

    pub fn dismiss(&mut self) {
        self.dismissed = true;
    }

    pub fn is_command(&self) -> bool {
        self.word.as_ref().is_some_and(|word| word.starts_with('/'))
    }

    /// Whether the word is one of the choices already.
    pub fn is_whole(&self) -> bool {
        self.selected == 0 && self.choices().iter().any(|(choice, _)| Some(choice) == self.word.as_ref())
    }

    pub fn accept(&mut self, field: &mut Field) {
        let (Some(word), Some((choice, _))) = (&self.word, self.choices().into_iter().nth(self.selected)) else {
            return;
        };
        let text = choice.strip_prefix('@').map_or_else(|| format!("{choice} "), mention);
        field.replace_before(word.chars().count(), &text);
    }
}

fn search_files(searches: &mpsc::Receiver<String>, root: &Path, found: &Mutex<Found>, redraw: &Notify) {
    let (mut files, mut used) = (Vec::new(), None::<Instant>);
    while let Ok(word) = searches.recv() {
        if used.is_none_or(|used| used.elapsed() > FRESH_FOR) {
            files = workspace::list_files(root, MOST_FILES);
            // Among equal matches, the shorter path is the likelier one.
            files.sort_by_key(String::len);
        }
        let word = searches.try_iter().last().unwrap_or(word);
        let best = fuzzy(&word[1..], files.iter().map(String::as_str), Config::DEFAULT.match_paths());
        let mut found = found.lock();
        if found.word == word {
            let choice = |&index: &usize| (format!("@{}", files[index]), String::new());
            found.choices = best.iter().take(MOST_MATCHES).map(choice).collect();
            redraw.notify_one();
        }
        used = Some(Instant::now());
    }
}
