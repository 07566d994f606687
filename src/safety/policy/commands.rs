//! Puts a shell command in its row of the table, and matches it against the rules for commands.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
};

use super::{
    Allowance, Policy, Refusal, Request, Row,
    closed::is_installed,
    named::Locator,
    places::Place,
    survey::{Concern, Survey},
    unheld::{MAX_VISITED, entries, first_unheld},
    wording,
};
use crate::{
    config::resolve_or_keep,
    safety::{
        Access, ToolExecutionContext,
        classifier::{self, Effect, Invocation, NamedPath, Reach, Verdict},
    },
};

impl Policy {
    /// The paths that a command visibly writes or removes, with their links resolved.
    pub(super) fn files_written(&self, request: &Request, context: &ToolExecutionContext) -> Vec<PathBuf> {
        let locator = Locator::new(self.places.home(), context, &request.command.folders);
        let located = request.command.written.iter().flat_map(|named| locator.locate(named, true));
        located.map(|path| resolve_or_keep(&path)).collect()
    }
}

impl Survey<'_> {
    pub(super) fn command(&mut self) -> Result<Concern, Refusal> {
        let command = &self.request.command;
        if command.oversized {
            return Err(wording::oversized());
        }
        let deny = &self.policy.deny;
        if let Some(rule) = deny.commands.iter().find(|rule| command.commands.iter().any(|it| it.resembles(rule))) {
            return Err(wording::denied(&format!("`{}`", rule.join(" "))));
        }
        let is_unreadable = |path: &Path| self.policy.denies_read(path, self.context);
        if !deny.rules.read.is_empty()
            && let Some(path) = self.first_inside(command.moved.iter().chain(&command.copied), is_unreadable)
        {
            return Err(wording::denied(&format!("reading {}, which this takes along", self.context.show(&path))));
        }
        if matches!(self.request.access, Access::Experiment { .. }) {
            return Ok(Concern::new(Row::Experiment, ""));
        }
        self.written = self.policy.files_written(self.request, self.context);
        let loss = self.visible_loss()?;
        let is_fixed = |path: &Path| self.matches(path, |target| deny.has_edit(target));
        if !deny.rules.edit.is_empty()
            && let Some(path) = self.first_inside(command.moved.iter().chain(&command.removed), is_fixed)
        {
            return Err(wording::denied(&format!("removing or moving {}", self.context.show(&path))));
        }
        let row = match command.verdict {
            Verdict::ReadOnly => return Ok(Concern::new(Row::ReadOnlyCommand, "")),
            _ if loss.is_some() || command.effect.is_irreversible() => Row::DestructiveCommand,
            Verdict::Unknown => Row::UnknownCommand,
            Verdict::Mutating => Row::MutatingCommand,
        };

        let acting: Vec<&Invocation> =
            command.commands.iter().filter(|it| it.effect != Effect::Reads && !it.inner).collect();
        let reaches = || acting.iter().map(|it| it.effect.reach());
        let reach = reaches().max().unwrap_or(Reach::Workspace);
        // A rule for `git push` must not take the `make` beside it out of the sandbox.
        let rules_can_tell = !command.unattributed && (reach < Reach::Outside || reaches().all(|it| it == reach));
        let must_be_whole = |it: &Invocation| loss.is_some() || it.effect.is_irreversible();
        let open: Vec<_> = acting.iter().filter(|it| !self.is_allowed(it, must_be_whole(it))).collect();
        let prefixes =
            open.iter().map(|it| shlex::try_join(it.prefix(must_be_whole(it))?.iter().map(String::as_str)).ok());
        let lasting = prefixes.collect::<Option<Vec<String>>>().filter(|_| rules_can_tell).map(|mut prefixes| {
            prefixes.dedup();
            let list = prefixes.iter().map(|prefix| format!("`{prefix}`")).collect::<Vec<_>>().join(" or ");
            (format!("commands that start with {list}"), prefixes.into_iter().map(Allowance::Command).collect())
        });
        let is_allowed = rules_can_tell && open.is_empty();
        Ok(Concern {
            row,
            why: loss.unwrap_or_else(|| command.reason.clone()),
            is_allowed,
            lasting,
            reach: Some(reach),
        })
    }

    /// The nearest path that `is_denied` picks, among these and inside them.
    fn first_inside<'a>(
        &self,
        named: impl Iterator<Item = &'a NamedPath>,
        is_denied: impl Fn(&Path) -> bool,
    ) -> Option<PathBuf> {
        let locator = Locator::new(self.policy.places.home(), self.context, &self.request.command.folders);
        // What a link leads to stays where it is.
        let roots = named.flat_map(|named| locator.locate(named, true)).filter(|it| it.exists() && !it.is_symlink());
        let mut pending: VecDeque<_> = roots.map(|path| resolve_or_keep(&path)).collect();
        for _ in 0..MAX_VISITED {
            let path = pending.pop_front()?;
            if is_denied(&path) {
                return Some(path);
            }
            if path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                pending.extend(entries(&path).filter(|entry| !is_installed(entry, &self.context.working_directory)));
            }
        }
        None
    }

    /// A rule covers what cannot be undone only if it says so itself: `git push` does, and `git` does not.
    fn is_allowed(&self, invocation: &Invocation, is_grave: bool) -> bool {
        let says_so = |rule: &[String]| {
            let text = shlex::try_join(rule.iter().map(String::as_str)).unwrap_or_default();
            invocation.equals(rule) || classifier::classify(&text).effect.is_irreversible()
        };
        self.allow.commands.iter().any(|rule| invocation.starts_with(rule) && (!is_grave || says_so(rule)))
    }

    /// What the command's own paths show that undo could not bring back, as a clause.
    fn visible_loss(&self) -> Result<Option<String>, Refusal> {
        let (command, context, places) = (&self.request.command, self.context, &self.policy.places);
        let locator = Locator::new(places.home(), context, &command.folders);
        let mut loss = None;
        for path in &self.written {
            let shown = context.show(path);
            if self.matches(path, |target| self.policy.deny.has_edit(target)) {
                return Err(wording::denied(&format!("editing {shown}")));
            }
            if loss.is_none() && places.of(path, context) == Place::Protected {
                loss = Some(format!("it changes {shown}, which holds history or decides which programs run"));
            }
        }
        let removed = command.removed.iter().flat_map(|named| locator.locate(named, true));
        Ok(loss.or_else(|| {
            let lost = first_unheld(removed, &context.working_directory)?;
            let way = if lost.is_file() { " (delete_file keeps a copy for undo)" } else { "" };
            Some(format!("it removes {}, which snapshots may not hold{way}", context.show(&lost)))
        }))
    }
}
