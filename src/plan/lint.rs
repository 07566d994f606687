//! Finds what is wrong with a plan before anyone reviews it.

use std::collections::HashMap;

use super::{
    FileScope, Finding, FindingLevel, Graph, PlanDocument, PlanTask, TaskType,
    graph::Ancestry,
    parse::{
        fields::Fields,
        inline::words,
        lines::{self, Kind},
        vocabulary,
    },
    scope::{self, WILDCARDS},
};

/// Programs that succeed whatever the task did.
const ALWAYS_PASS: &[&str] = &["true", ":", "echo", "printf", "pwd", "date", "sleep", "cd", "whoami"];

/// Commands that download packages.
const INSTALLS: &[&str] = &[
    "pip install",
    "pip3 install",
    "uv add",
    "uv sync",
    "poetry add",
    "poetry install",
    "npm install",
    "npm i",
    "npm ci",
    "pnpm add",
    "pnpm install",
    "yarn add",
    "yarn install",
    "bun add",
    "bun install",
    "cargo add",
    "cargo install",
    "cargo fetch",
    "go get",
    "go mod download",
    "gem install",
    "bundle install",
    "bundle add",
    "composer require",
    "composer install",
    "apt install",
    "apt-get install",
    "brew install",
    "dotnet add package",
];

/// How many earlier users of a file a task is compared with. It keeps a file that every task names from costing n².
const USERS_COMPARED: usize = 64;

/// Other tools' plans have no checks at all, and a warning for each task would bury the other findings.
const LISTED_SINGLY: usize = 5;

/// Errors first, then warnings, each in the order of the tasks. `exists` takes a path relative to the workspace.
pub fn lint(plan: &PlanDocument, exists: &dyn Fn(&str) -> bool) -> Vec<Finding> {
    let graph = Graph::new(plan);
    let mut lint =
        Lint { plan, ancestry: graph.ancestry(), users: HashMap::new(), globs: Vec::new(), findings: Vec::new() };
    if plan.tasks.is_empty() {
        let message = "The plan has no tasks. List them under a `## Tasks` heading.".into();
        lint.findings.push(Finding { level: FindingLevel::Error, task: None, message });
    }
    for cycle in graph.cycles() {
        let others: Vec<String> = cycle[1..].iter().take(20).map(|&task| plan.tasks[task].order.to_string()).collect();
        let problem = match others.len() {
            0 => "depends on itself, which is a cycle".into(),
            count => {
                format!("is in a dependency cycle with task{} {}", if count > 1 { "s" } else { "" }, others.join(", "))
            }
        };
        lint.report(FindingLevel::Error, cycle[0], &format!("{problem}. Remove a dependency."));
    }
    for (index, task) in plan.tasks.iter().enumerate() {
        lint.errors(index, task);
        lint.note_files(index, task);
    }
    for (index, task) in plan.tasks.iter().enumerate().filter(|(_, task)| !task.status.is_done()) {
        lint.trivial_check(index, task);
        lint.missing_files(index, task, exists);
        lint.shared_files(index, task);
        lint.install(index, task);
    }
    lint.missing_checks();
    lint.findings.extend(untested_claims(plan));
    lint.findings.sort_by_key(|finding| (finding.level, finding.task));
    lint.findings
}

/// Warnings of what the prose beside a check expects and no command tests.
pub fn untested_claims(plan: &PlanDocument) -> Vec<Finding> {
    let warning = |task: Option<u32>, claim: &str| {
        let whose = task.map_or("The validation".into(), |order| format!("Task {order}"));
        let message = format!(
            "{whose} expects \"{claim}\", which no check tests. Write one command that exits 0 only if that holds."
        );
        Finding { level: FindingLevel::Warning, task, message }
    };
    let of_task = |task: &PlanTask| {
        let mut untested = Fields::of(&task.description).untested;
        // A title such as "Add it. Check: `a` prints a list" holds the check too.
        untested.extend(task.title.rfind("Check: ").into_iter().flat_map(|at| Fields::of(&task.title[at..]).untested));
        // A check that was replaced since is no longer the one that the prose is about.
        let holds = |command: &str| {
            let Some(check) = &task.check else { return !command.is_empty() };
            let is_whole = |(at, _): (usize, &str)| !check[at + command.len()..].trim_start().starts_with('|');
            check.match_indices(command).any(is_whole)
        };
        let first = untested.iter().take(USERS_COMPARED).find(|untested| holds(&untested.command))?;
        Some(warning(Some(task.order), &first.claim))
    };
    let mut findings: Vec<Finding> =
        plan.tasks.iter().filter(|task| !task.status.is_done()).filter_map(of_task).take(LISTED_SINGLY).collect();
    let lines = lines::scan(&plan.markdown);
    let mut sections = lines.chunk_by(|_, next| !matches!(next.kind, Kind::Heading(..3)));
    findings.extend(sections.find_map(|section| {
        vocabulary::exactly(section[0].text, &[("validation", ())])?;
        let mut fields = Fields::default();
        fields.read_lines(section, 0..section.len());
        let first = fields.untested.iter().find(|untested| !untested.command.is_empty())?;
        Some(warning(None, &first.claim))
    }));
    findings
}

struct Lint<'a> {
    plan: &'a PlanDocument,
    ancestry: Ancestry,
    /// The tasks that name each path or glob.
    users: HashMap<String, Vec<usize>>,
    /// The first few globs and folders, which a path can fall under.
    globs: Vec<(usize, FileScope)>,
    findings: Vec<Finding>,
}

impl Lint<'_> {
    fn report(&mut self, level: FindingLevel, task: usize, problem: &str) {
        let order = self.plan.tasks[task].order;
        self.findings.push(Finding { level, task: Some(order), message: format!("Task {order} {problem}") });
    }

    fn errors(&mut self, index: usize, task: &PlanTask) {
        for unknown in &task.unknown_dependencies {
            self.report(
                FindingLevel::Error,
                index,
                &format!("has an unknown dependency: no task is \"{unknown}\". Correct or remove it."),
            );
        }
        for file in task.files.iter().filter(|file| scope::inside(file).is_none()) {
            self.report(
                FindingLevel::Error,
                index,
                &format!("names `{file}`, which is outside the workspace. Use a path inside it."),
            );
        }
    }

    fn note_files(&mut self, index: usize, task: &PlanTask) {
        for file in &task.files {
            if (file.contains(WILDCARDS) || file.ends_with('/')) && self.globs.len() < USERS_COMPARED {
                self.globs.push((index, FileScope::new(std::slice::from_ref(file))));
            }
            if let Some(path) = scope::inside(file) {
                self.users.entry(path).or_default().push(index);
            }
        }
    }

    /// Other tasks that may change this path: the nearest that name it, and those with a glob for it.
    fn others_with(&self, index: usize, path: &str) -> Vec<usize> {
        let named = self.users.get(path).map_or(&[][..], Vec::as_slice);
        let place = named.partition_point(|&other| other < index);
        let near = &named[place.saturating_sub(USERS_COMPARED)..named.len().min(place + USERS_COMPARED)];
        let covering = self.globs.iter().filter(|(_, scope)| scope.allows(path)).map(|(task, _)| task);
        near.iter().chain(covering).copied().filter(|&other| other != index).collect()
    }

    fn missing_checks(&mut self) {
        let lacks_one =
            |task: &PlanTask| task.check.is_none() && task.task_type != TaskType::Research && !task.status.is_done();
        let lacking: Vec<usize> =
            (0..self.plan.tasks.len()).filter(|&index| lacks_one(&self.plan.tasks[index])).collect();
        if lacking.len() > LISTED_SINGLY {
            let others = lacking.len() - 1;
            let problem = format!("has no check, nor have {others} others, so nothing will show that they are done.");
            return self.report(FindingLevel::Warning, lacking[0], &problem);
        }
        for index in lacking {
            self.report(FindingLevel::Warning, index, "has no check, so nothing will show that it is done.");
        }
    }

    fn trivial_check(&mut self, index: usize, task: &PlanTask) {
        if let Some(check) = task.check.as_deref().filter(|check| is_trivial(check)) {
            self.report(
                FindingLevel::Warning,
                index,
                &format!("has a trivial check: `{check}` passes whatever the task does."),
            );
        }
    }

    fn missing_files(&mut self, index: usize, task: &PlanTask, exists: &dyn Fn(&str) -> bool) {
        // `Edit` is also the type of a task that states none, and "Add…" most likely makes its files.
        let adds = words(&task.title).next().is_some_and(|word| matches!(word.as_str(), "add" | "write" | "create"));
        if !matches!(task.task_type, TaskType::Edit | TaskType::Refactor | TaskType::Delete)
            || adds && task.task_type == TaskType::Edit
        {
            return;
        }
        for path in task.files.iter().filter(|file| !file.contains(WILDCARDS)).filter_map(|file| scope::inside(file)) {
            if path.is_empty() || exists(&path) && task.task_type == TaskType::Delete {
                continue;
            }
            let before: Vec<usize> = self
                .others_with(index, &path)
                .into_iter()
                .filter(|&other| self.ancestry.waits_for(index, other))
                .collect();
            let problem = match before.iter().max().map(|&last| &self.plan.tasks[last]) {
                Some(last) if last.task_type == TaskType::Delete && last.files.len() == 1 && last.files[0] == path => {
                    format!("task {} deletes it first", last.order)
                }
                None if !exists(&path) => "it does not exist and no task before it creates it".into(),
                _ => continue,
            };
            self.report(FindingLevel::Warning, index, &format!("is to change `{path}`, but {problem}."));
        }
    }

    fn shared_files(&mut self, index: usize, task: &PlanTask) {
        let is_independent = |&other: &usize| {
            !self.plan.tasks[other].status.is_done()
                && !self.ancestry.waits_for(index, other)
                && !self.ancestry.waits_for(other, index)
        };
        let shared = task.files.iter().filter_map(|file| scope::inside(file)).find_map(|path| {
            // Of two tasks that both name it, the later one reports.
            let names_it =
                |other: &usize| self.users.get(&path).is_some_and(|users| users.binary_search(other).is_ok());
            let other = self
                .others_with(index, &path)
                .into_iter()
                .filter(|other| *other < index || !names_it(other))
                .find(is_independent)?;
            Some((self.plan.tasks[other].order, path))
        });
        if let Some((other, path)) = shared {
            self.report(
                FindingLevel::Warning,
                index,
                &format!("and task {other} both change `{path}`, but neither depends on the other."),
            );
        }
    }

    fn install(&mut self, index: usize, task: &PlanTask) {
        if task.network {
            return;
        }
        let texts = [task.title.as_str(), &task.description, task.check.as_deref().unwrap_or_default()];
        let is_in = |install: &str, text: &str| {
            text.match_indices(install).any(|(at, _)| {
                let (before, after) = (&text[..at], &text[at + install.len()..]);
                let options = after[..after.floor_char_boundary(200)].lines().next().unwrap_or_default();
                // "go get the file" is a command only at the start of a line or a code span.
                let starts = if install.starts_with("go ") {
                    before.is_empty() || before.ends_with(['`', '\n'])
                } else {
                    !before.ends_with(char::is_alphanumeric)
                };
                starts
                    && !after.starts_with(char::is_alphanumeric)
                    && !options.contains("--offline")
                    && !options.contains("--no-index")
            })
        };
        let found = INSTALLS.iter().find(|install| texts.iter().any(|text| is_in(install, text)));
        if let Some(install) = found {
            self.report(
                FindingLevel::Warning,
                index,
                &format!("runs `{install}` but has no network. Add `Network: yes` to it."),
            );
        }
    }
}

fn is_trivial(check: &str) -> bool {
    let always_passes = |command: &str| {
        let command = command.trim();
        let program = command.split_whitespace().next().unwrap_or_default();
        matches!(command, "exit 0" | "ls" | "ls -la" | "git status" | "git diff")
            || ALWAYS_PASS.contains(&program.trim_start_matches("/bin/")) && !command.contains('|')
    };
    // What follows the last `||` or `;` decides the exit status, unless it is quoted or closes a block.
    let unquoted: String = check.split(['"', '\'']).step_by(2).collect();
    let last = unquoted.trim_end_matches([';', ' ']).rsplit([';', '\n']).next().unwrap_or_default();
    let stops_early = unquoted.contains("set -e") || unquoted.contains("exit 1");
    !stops_early && last.rsplit("||").next().unwrap_or_default().split("&&").all(always_passes)
}
