//! Picks the files that a guided model is shown, and reads them through the gate.

use std::{cmp::Reverse, collections::HashSet, io::Read, path::Path};

use crate::{
    engine::{transcript, turn::Turn},
    plan,
    safety::{Access, secrets},
    tools::Host,
    workspace,
};

const CONSIDERED: usize = 5_000;
/// How many files are searched for the request's words, and how much of each.
const SEARCHED: (usize, u64) = (1_000, 32 * 1024);
const LISTED: usize = 60;
const SHOWN: usize = 4;
/// A file that marks a kind of project, and the command that runs such a project's tests.
const TEST_COMMANDS: &[(&str, &str)] = &[
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("package.json", "npm test"),
    ("pytest.ini", "python3 -m pytest"),
    ("conftest.py", "python3 -m pytest"),
];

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
        let path = workspace::resolve(&self.turn.site.root.join(file)).map_err(|_| "it cannot be read")?;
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
        let (root, files, words) = (self.turn.site.root.clone(), self.files.clone(), about.to_owned());
        let ranked = tokio::task::spawn_blocking(move || rank(&root, files, &words)).await.unwrap_or_default();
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

    /// How the project's tests are probably run.
    pub fn test_command(&self) -> Option<&'static str> {
        let marked = TEST_COMMANDS.iter().find(|(mark, _)| self.files.iter().any(|file| file == mark));
        marked.map(|(_, command)| *command).or_else(|| {
            let test = self.files.iter().find(|file| file.ends_with(".py") && name_of(file).starts_with("test"))?;
            let start = start_of(&self.turn.site.root.join(test), SEARCHED.1).ok()?;
            let is_found_from_root = !test.contains('/') || self.files.iter().any(|file| file == "tests/__init__.py");
            Some(match (String::from_utf8_lossy(&start).contains("unittest"), is_found_from_root) {
                (true, true) => "python3 -m unittest",
                (true, false) => "python3 -m unittest discover -s tests",
                (false, _) => "python3 -m pytest",
            })
        })
    }
}

pub fn show(file: &str, text: &str) -> String {
    format!("\n{file}:\n{}\n", transcript::fenced(text))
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

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_').filter(|word| word.len() >= 3)
}

/// The files with their scores, best first. A file scores by being named, and by holding the words of `about`: the
/// fewer files hold a word, the more it counts.
fn rank(root: &Path, files: Vec<String>, about: &str) -> Vec<(usize, String)> {
    let asked: HashSet<&str> = words_of(about).collect();
    let named = |file: &str| {
        let stem = name_of(file).split('.').next().unwrap_or_default();
        if about.contains(file) { 1000 } else { 300 * usize::from(asked.contains(stem)) }
    };
    let mut ranked: Vec<_> = files.into_iter().map(|file| (named(&file), file)).collect();
    ranked.sort_by_key(|(score, _)| Reverse(*score));
    let held = ranked.iter().take(SEARCHED.0).map(|(_, file)| {
        let start = start_of(&root.join(file), SEARCHED.1).unwrap_or_default();
        words_of(&String::from_utf8_lossy(&start)).filter_map(|word| asked.get(word).copied()).collect::<HashSet<_>>()
    });
    let held: Vec<_> = held.collect();
    for word in &asked {
        let holders: Vec<_> = (0..held.len()).filter(|&file| held[file].contains(word)).collect();
        holders.iter().for_each(|&file| ranked[file].0 += 20 / holders.len());
    }
    ranked.sort_by_key(|(score, _)| Reverse(*score));
    ranked
}
