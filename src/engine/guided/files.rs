//! Picks the files that a guided model is shown, and reads them through the gate.

use std::{cmp::Reverse, collections::HashMap, io::Read, path::Path};

use crate::{
    config::resolve,
    engine::{keywords::keywords, turn::Turn},
    plan,
    safety::{Access, secrets},
    tools::Host,
    workspace,
};

const CONSIDERED: usize = 5_000;
/// How many files are searched for the request's words, and how much of each.
const SEARCHED_FILES: usize = 1_000;
const SEARCHED_BYTES: u64 = 32 * 1024;
const LISTED: usize = 60;
const SHOWN: usize = 4;

// What a file scores.
const NAMED: usize = 1_000;
const WORD_IN_NAME: usize = 100;
const WORD_IN_TEXT: usize = 20;

pub struct Project<'a> {
    turn: &'a Turn,
    /// Relative, and without secrets.
    pub files: Vec<String>,
}

impl<'a> Project<'a> {
    pub async fn read(turn: &'a Turn) -> Self {
        let (root, user) = (turn.site.root.clone(), turn.session.project.options.home.user.clone());
        let list = move || {
            let mut files = workspace::list_files(&root, CONSIDERED);
            files.retain(|file| {
                let path = root.join(file);
                !plan::is_cache(file) && !path.is_symlink() && !secrets::is_secret_file(&path, user.as_deref())
            });
            files
        };
        Self { turn, files: tokio::task::spawn_blocking(list).await.unwrap_or_default() }
    }

    /// The file's text, or why the model cannot have it. `room` is in bytes.
    pub async fn text_of(&self, file: &str, room: usize) -> Result<String, &'static str> {
        let path = resolve(&self.turn.site.root.join(file)).map_err(|_| "it cannot be read")?;
        let gate = &self.turn.kit.gate;
        gate.admit("read_file", &Access::Read(path.clone()), self.turn).await.map_err(|_| "it may not be read")?;
        let bytes = start_of(&path, room as u64 + 1).map_err(|_| "it cannot be read")?;
        if bytes.len() > room {
            return Err("it is too large for this model");
        }
        let hash = blake3::hash(&bytes);
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or("it is not UTF-8 text")?;
        // Masking it would not do: the masks would be written back in place of the values.
        if gate.mask(&text) != text {
            return Err("it holds a secret");
        }
        self.turn.seen().record(&path, hash);
        Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    /// The list of files, and those that have most to do with `about`, within `room` bytes.
    pub async fn overview(&self, about: &str, except: Option<&str>, room: usize) -> String {
        self.overview_of(&self.ranked(about).await, except, room).await
    }

    /// The same for files that are ranked already.
    pub async fn overview_of(&self, ranked: &[(usize, String)], except: Option<&str>, room: usize) -> String {
        let listed: Vec<_> = ranked.iter().take(LISTED).map(|(_, file)| file.as_str()).collect();
        let mut out = match listed.is_empty() {
            true => "The project has no files yet.\n".to_owned(),
            false => format!("The project's files: {}\n", listed.join(", ")),
        };
        let wanted =
            ranked.iter().filter(|(score, file)| (*score > 0 || ranked.len() <= SHOWN) && Some(&**file) != except);
        let mut shown = 0;
        for (_, file) in wanted.take(SHOWN * 3) {
            if shown < SHOWN
                && let Ok(text) = self.text_of(file, room.saturating_sub(out.len())).await
            {
                out += &show(file, &text);
                shown += 1;
            }
        }
        out
    }

    /// The files with their scores, those that have most to do with `about` first.
    pub async fn ranked(&self, about: &str) -> Vec<(usize, String)> {
        let (root, files, words) = (self.turn.site.root.clone(), self.files.clone(), about.to_owned());
        tokio::task::spawn_blocking(move || rank(&root, files, &words)).await.unwrap_or_default()
    }

    /// For planwright's own eyes: it does not pass the gate.
    pub fn start_of(&self, file: &str) -> Option<String> {
        let bytes = start_of(&self.turn.site.root.join(file), SEARCHED_BYTES).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

pub fn show(file: &str, text: &str) -> String {
    format!("\n{file}:\n{}", plan::fenced("", text))
}

pub fn name_of(file: &str) -> &str {
    file.rsplit('/').next().unwrap_or(file)
}

pub fn is_test(file: &str) -> bool {
    let mut words = file.split(['/', '_', '.', '-']);
    words.any(|word| ["test", "tests", "spec", "specs"].iter().any(|mark| word.eq_ignore_ascii_case(mark)))
}

fn start_of(path: &Path, length: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    workspace::open_regular(path)?.0.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The files with their scores, best first. A file scores by being named, and by holding the words of `about`: the
/// fewer files hold a word, the more it counts.
fn rank(root: &Path, files: Vec<String>, about: &str) -> Vec<(usize, String)> {
    let asked = keywords(about);
    let by_name = |file: &str| {
        let stem = name_of(file).split('.').next().unwrap_or_default();
        if about.contains(file) { NAMED } else { WORD_IN_NAME * keywords(stem).intersection(&asked).count() }
    };
    let mut ranked: Vec<_> = files.into_iter().map(|file| (by_name(&file), file)).collect();
    ranked.sort_by_key(|(score, _)| Reverse(*score));
    let mut holders = HashMap::<&str, Vec<usize>>::new();
    for (index, (_, file)) in ranked.iter().enumerate().take(SEARCHED_FILES) {
        let start = start_of(&root.join(file), SEARCHED_BYTES).unwrap_or_default();
        for word in keywords(&String::from_utf8_lossy(&start)).iter().filter_map(|word| asked.get(word)) {
            holders.entry(word).or_default().push(index);
        }
    }
    for files in holders.values() {
        files.iter().for_each(|&file| ranked[file].0 += WORD_IN_TEXT / files.len());
    }
    ranked.sort_by_key(|(score, _)| Reverse(*score));
    ranked
}
