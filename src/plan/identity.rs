//! Recognises the tasks of one revision in the next.

use std::collections::{HashMap, HashSet, VecDeque};

use super::{
    PlanTask,
    parse::{inline::words, vocabulary::is_unspaced},
};

/// How alike a reworded task must be to keep its identity, from 0 to 1.
const ALIKE: f64 = 0.5;
/// The same for a finished task. Mistaking new work for it would leave that work undone.
const ALIKE_WHEN_DONE: f64 = 0.85;
/// A word that more tasks than this have says little about which is which, and following it would take quadratic time.
const COMMON: usize = 24;
const WORDS_COMPARED: usize = 64;

/// For each new task, the index of the old task that it is a revision of.
pub(super) fn match_tasks(old: &[PlanTask], new: &[PlanTask]) -> Vec<Option<usize>> {
    let mut matching = Matching { old, new, found: vec![None; new.len()], taken: vec![false; old.len()] };
    if !old.is_empty() {
        let title = |task: &PlanTask| task.title.to_lowercase();
        matching.by_key(|task| task.id);
        matching.by_key(|task| (title(task), task.description.clone(), task.files.clone(), task.check.clone()));
        matching.by_key(title);
        matching.by_similarity();
    }
    matching.found
}

struct Matching<'a> {
    old: &'a [PlanTask],
    new: &'a [PlanTask],
    found: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl Matching<'_> {
    fn by_key<K: std::hash::Hash + Eq>(&mut self, key: impl Fn(&PlanTask) -> K) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (index, task) in self.old.iter().enumerate().filter(|(index, _)| !self.taken[*index]) {
            waiting.entry(key(task)).or_default().push_back(index);
        }
        for (task, found) in self.new.iter().zip(&mut self.found).filter(|(_, found)| found.is_none()) {
            *found = waiting.get_mut(&key(task)).and_then(VecDeque::pop_front);
            found.inspect(|&index| self.taken[index] = true);
        }
    }

    fn by_similarity(&mut self) {
        let left: HashMap<usize, Terms> = (0..self.old.len())
            .filter(|&index| !self.taken[index])
            .map(|index| (index, Terms::of(&self.old[index])))
            .collect();
        let mut having: HashMap<&String, Vec<usize>> = HashMap::new();
        for (&index, terms) in &left {
            terms.all().for_each(|term| having.entry(term).or_default().push(index));
        }
        let mut pairs = Vec::new();
        for index in (0..self.new.len()).filter(|&index| self.found[index].is_none()) {
            let terms = Terms::of(&self.new[index]);
            let telling = terms.all().filter_map(|term| having.get(term)).filter(|tasks| tasks.len() <= COMMON);
            let candidates: HashSet<usize> = telling.flatten().copied().take(COMMON * 4).chain([index]).collect();
            for (old, other) in candidates.into_iter().filter_map(|old| Some((old, left.get(&old)?))) {
                let likeness = terms.likeness(other);
                if likeness >= if self.old[old].status.is_done() { ALIKE_WHEN_DONE } else { ALIKE } {
                    pairs.push((likeness, old.abs_diff(index), old, index));
                }
            }
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2, a.3).cmp(&(b.1, b.2, b.3))));
        for (_, _, old, new) in pairs {
            if !self.taken[old] && self.found[new].is_none() {
                (self.taken[old], self.found[new]) = (true, Some(old));
            }
        }
    }
}

struct Terms {
    title: HashSet<String>,
    /// The description's words, the files and the check.
    body: HashSet<String>,
}

impl Terms {
    fn of(task: &PlanTask) -> Self {
        let body =
            terms(&task.description).chain(task.files.iter().take(WORDS_COMPARED).cloned()).chain(task.check.clone());
        Self { title: terms(&task.title).collect(), body: body.collect() }
    }

    fn all(&self) -> impl Iterator<Item = &String> {
        self.title.iter().chain(&self.body)
    }

    fn likeness(&self, other: &Self) -> f64 {
        let dice = |a: &HashSet<String>, b: &HashSet<String>| {
            2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
        };
        let (title, body) = (dice(&self.title, &other.title), dice(&self.body, &other.body));
        match self.body.len().min(other.body.len()) {
            0 => title,
            // A shared test command is weak evidence; a whole body that stayed the same is strong.
            1 | 2 => 0.6 * title + 0.4 * body,
            _ => (0.6 * title + 0.4 * body).max(0.2 * title + 0.8 * body),
        }
    }
}

/// Words, or single characters in scripts that do not space their words.
fn terms(text: &str) -> impl Iterator<Item = String> {
    let split =
        |word: String| if word.contains(is_unspaced) { word.chars().map(String::from).collect() } else { vec![word] };
    words(text).flat_map(split).filter(|word| !matches!(word.as_str(), "a" | "an" | "the")).take(WORDS_COMPARED)
}
