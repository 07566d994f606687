//! Follows a script as bash would run it, and gathers what its parts do.

mod conditions;
mod expansions;
mod redirections;
mod statements;
mod syntax;
mod text;
mod variables;

use variables::Variables;

use super::{
    Classification, Effect, Invocation, MAX_BYTES, MAX_DEPTH, NamedPath, paths_in_source,
    rules::environment::TEMP_FOLDER,
    word::{Value, Word, mark},
};

/// Bounds the work on loops, nested scripts and variables that are used many times. A unit is about one byte.
const BUDGET: usize = 32 * MAX_BYTES;
/// Each wrapper keeps a copy of the words after it, and even a short one takes this much memory.
const WORD_COST: usize = 32;

pub(super) struct Walker {
    pub found: Classification,
    variables: Variables,
    /// The place in `found.commands` of the program that is being judged.
    current: Option<usize>,
    depth: usize,
    budget: usize,
}

impl Walker {
    pub fn judge(command: &str) -> Classification {
        let found = Classification::default();
        let mut walker = Self { found, variables: Variables::default(), current: None, depth: 0, budget: BUDGET };
        if command.len() > MAX_BYTES {
            walker.give_up();
        } else if command.contains(|c| c == '\0' || mark::is_mark(c)) {
            walker.doubt("it holds characters that are not text");
            walker.script(&command.replace(|c| c == '\0' || mark::is_mark(c), "_"), &Value::Any);
        } else {
            walker.script(command, &Value::Any);
        }
        let mut found = walker.found;
        found.verdict = found.effect.verdict();
        if found.effect == Effect::Reads {
            found.reason = "every command in it only reads".into();
        }
        found.mentioned.sort_unstable();
        found.mentioned.dedup();
        found
    }

    /// Follows a script in the present shell, and returns what it prints.
    pub fn script(&mut self, text: &str, input: &Value) -> Value {
        if !self.spend(4 * text.len()) {
            return Value::Any;
        }
        let Some(tree) = syntax::parse(text) else {
            self.give_up();
            return Value::Any;
        };
        let outer = self.current.take();
        let root = syntax::Node::root(&tree, text);
        if root.has_error() {
            self.doubt("its syntax was not understood");
        }
        if root.is_misread() {
            self.misread();
        }
        let output = self.statement(root, input, &[]);
        self.current = outer;
        output
    }

    /// Follows a script in a new shell, whose positional parameters are all like `arguments`.
    pub fn child_script(&mut self, text: &str, arguments: Value, input: &Value) -> Value {
        let outer = std::mem::replace(&mut self.variables, Variables::with_arguments(arguments));
        let output = self.script(text, input);
        self.variables = outer;
        output
    }

    /// Runs `judge` with a new entry in `found.commands` as the program that effects are charged to.
    pub fn invoke(&mut self, words: &[Word], judge: impl FnOnce(&mut Self) -> Value) -> Value {
        if !self.spend(words.iter().map(|word| word.raw().len() + WORD_COST).sum()) {
            return Value::Any;
        }
        self.found.reads_unnamed |= words.iter().any(|word| word.raw().contains(mark::NAME));
        let at = self.found.commands.len();
        let (subcommands, effect) = (Vec::new(), Effect::Reads);
        let invocation = Invocation { words: words.to_vec(), subcommands, runs_operand: false, effect, inner: false };
        self.found.commands.push(invocation);
        let outer = self.current.replace(at);
        let output = self.nested(judge).unwrap_or(Value::Any);
        self.current = outer;
        if let [this, started @ ..] = &mut self.found.commands[at..]
            && this.effect != Effect::Reads
        {
            for inner in started {
                inner.inner = true;
                this.effect = this.effect.max(inner.effect);
            }
        }
        output
    }

    pub fn invocation(&mut self) -> Option<&mut Invocation> {
        self.found.commands.get_mut(self.current?)
    }

    /// Notes an effect of the program that is being judged, or else of the shell itself.
    pub fn raise(&mut self, effect: Effect, reason: impl FnOnce() -> String) {
        match self.invocation() {
            Some(invocation) => invocation.effect = invocation.effect.max(effect),
            None => self.found.unattributed |= effect != Effect::Reads,
        }
        if effect > self.found.effect {
            self.found.effect = effect;
            self.found.reason = reason().replace(mark::is_hole, "…").replace(mark::is_mark, "").replace("……", "…");
        }
    }

    pub fn doubt(&mut self, reason: &str) {
        self.raise(Effect::Unknown, || reason.to_owned());
    }

    /// Notes that a file is written or removed. Whether one in the temp folder counts is left to the sandbox.
    pub fn write_to(&mut self, file: &Word, reason: impl FnOnce() -> String) {
        let is_temporary =
            file.raw().strip_prefix(TEMP_FOLDER).is_some_and(|it| it.starts_with('/') && !it.contains(".."));
        self.raise(if is_temporary { Effect::Unknown } else { Effect::Writes }, reason);
        self.found.written.extend(file.path());
    }

    fn misread(&mut self) {
        self.doubt("bash may read it in another way than the parser did");
    }

    /// Notes the files that a word may name: all of it, and what follows `=`, `:` or `@`, as in `HEAD:.env`.
    fn mention(&mut self, word: &Word) {
        if word.raw().starts_with("--exclude") {
            return;
        }
        let is_glob = word.raw().contains(mark::GLOB);
        let tail = word.raw().rsplit(mark::is_hole).next().unwrap_or_default();
        let whole = if tail.len() < word.raw().len() { tail.trim_start_matches('/') } else { tail };
        let last = whole.rsplit_once(['=', ':', '@']).map(|(_, last)| last);
        for text in [whole].into_iter().chain(last).filter(|text| !text.is_empty() && !text.starts_with('-')) {
            self.found.mentioned.push(NamedPath { text: text.replace(mark::GLOB, ""), is_glob });
        }
    }

    /// Notes the files that a script in another language may name.
    pub fn mention_source(&mut self, source: &str) {
        self.found.mentioned.extend(paths_in_source(source));
    }

    fn nested<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= 2 * MAX_DEPTH || !self.spend(1) {
            self.give_up();
            return None;
        }
        self.depth += 1;
        let result = walk(self);
        self.depth -= 1;
        Some(result)
    }

    fn spend(&mut self, units: usize) -> bool {
        self.budget = self.budget.saturating_sub(units);
        if self.budget == 0 {
            self.give_up();
        }
        self.budget > 0
    }

    fn give_up(&mut self) {
        self.found.oversized = true;
        self.found.unattributed = true;
        self.raise(Effect::Unknown, || "it is too long or nests too deeply to be judged".into());
    }
}
