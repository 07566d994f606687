//! The table of commands. Where two share a key, the earlier one that applies has it.

use super::{Spec, When, When::*, general, review, running, session};
use crate::{
    protocol::{Command, PlanRef, Start},
    tui::{
        layers::{lists, settings},
        model::{Model, Request},
    },
};

/// `usage` is the name, and after a space what may follow it.
const fn command(usage: &'static str, help: &'static str, run: fn(&mut Model, &str)) -> Spec {
    let mut length = 0;
    while length < usage.len() && usage.as_bytes()[length] != b' ' {
        length += 1;
    }
    let (name, argument) = usage.split_at(length);
    Spec {
        name,
        aliases: &[],
        argument: argument.trim_ascii(),
        keys: &[],
        only_when_empty: false,
        anywhere: false,
        when: Always,
        help,
        run,
    }
}

impl Spec {
    const fn keys(self, keys: &'static [&'static str]) -> Self {
        Self { keys, ..self }
    }

    const fn also(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn when(self, when: When) -> Self {
        Self { when, ..self }
    }

    const fn if_empty(self) -> Self {
        Self { only_when_empty: true, ..self }
    }

    const fn anywhere(self) -> Self {
        Self { anywhere: true, ..self }
    }
}

pub static GROUPS: [(&str, &[Spec]); 6] = [
    ("Planning", PLANNING),
    ("Reviewing a plan", REVIEWING),
    ("Running a plan", RUNNING),
    ("Sessions and models", SESSIONS),
    ("Conversation", CONVERSATION),
    ("Program", PROGRAM),
];

const PLANNING: &[Spec] = &[
    command("plan [on|off|run ID|REQUEST]", "Switch Plan mode on or off, or run a saved plan", review::plan)
        .keys(&["ctrl+p"])
        .anywhere(),
    command("mode", "Switch between Chat and Plan, unless a plan is pending", review::mode).keys(&["shift+tab"]),
    command("approve", "Approve the plan and run it, with edits allowed", running::approve)
        .keys(&["ctrl+a"])
        .if_empty()
        .when(Pending),
    command("options", "Choose how the plan runs, and run it", running::options).keys(&["a"]).when(Runnable),
    command("reject [FEEDBACK]", "Say what to change, and have the model revise the plan", review::revise)
        .keys(&["ctrl+r", "r"])
        .when(Undecided),
    command("cancel", "Cancel the plan and return to Chat", review::cancel).when(AtRest),
    command("template [NAME REQUEST]", "Plan from a template", review::template),
    command("plans", "Search this project's plans", |model, _| lists::plans(model)),
    command("import FILE", "Open a plan from a Markdown or JSON file", review::import),
    command("export-plan [FILE]", "Save the plan as Markdown", review::export).when(Plan),
];

const REVIEWING: &[Spec] = &[
    command("focus", "Move between the message and the plan pane", review::focus).keys(&["tab"]).when(Plan),
    command("pane", "Show or hide the plan pane", review::toggle_pane).when(Plan),
    command("expand", "Show or fold the plan's details", |model, _| model.pane.toggle_details())
        .keys(&["e"])
        .when(Plan),
    command("task [N]", "Open a task: its details, or its work once it has begun", review::open_task)
        .keys(&["enter"])
        .when(Plan),
    command("graph", "Show or hide the dependency graph", |model, _| model.pane.toggle_graph()).keys(&["g"]).when(Plan),
    command("comment [N] [TEXT]", "Comment on a task; comments are sent together when you revise", review::comment)
        .keys(&["c"])
        .when(AtRest),
    command("diff", "Show what the last revision changed, or after a run what the tasks did", review::diff)
        .keys(&["d"])
        .when(Plan),
    command("revisions", "Compare with an earlier revision, or go back to it", |model, _| lists::revisions(model))
        .keys(&["h"])
        .when(Plan),
    command("edit-plan", "Edit the plan in $EDITOR", review::edit).keys(&["ctrl+g"]).when(AtRest),
    command("check [N] [COMMAND]", "Change a task's check", review::check).keys(&["t"]).when(AtRest),
    command("split [N]", "Have the model break a task down", review::split).keys(&["b"]).when(AtRest),
    command("skip [N]", "Skip a task, or take it up again", review::skip).keys(&["s"]).when(Plan),
    command("remove [N]", "Remove a task", review::remove).keys(&["x"]).when(AtRest),
    command("earlier [N]", "Move a task up", |model, task| review::shift(model, task, -1)).keys(&["K"]).when(AtRest),
    command("later [N]", "Move a task down", |model, task| review::shift(model, task, 1)).keys(&["J"]).when(AtRest),
];

const RUNNING: &[Spec] = &[
    command("continue", "Go on with the run, and try failed tasks again", running::resume)
        .keys(&["ctrl+n", "n"])
        .when(Stopped),
    command("replan [FEEDBACK]", "Have the model re-plan what remains", review::revise)
        .keys(&["ctrl+r", "r"])
        .when(Stopped),
    command("retry [N]", "Make a failed or blocked task pending again", running::retry).keys(&["R"]).when(Begun),
    command("changes", "Show the plan's changes, combined and for each task", running::changes)
        .keys(&["ctrl+t"])
        .when(Begun),
    command("undo [N|plan|turn]", "Undo a task, the plan or the last turn, after a preview", running::undo)
        .keys(&["u"])
        .also(&["rewind"]),
    command("redo [N|plan|turn]", "Reverse the last undo", running::redo).keys(&["U"]),
    command("commit", "Commit the plan's changes, as one commit or one a task", running::commit)
        .keys(&["C"])
        .when(Begun),
    command("report", "Show what was planned against what happened", running::report).keys(&["p"]).when(Begun),
    command("apply", "Merge the rehearsal into your files", running::apply).when(Rehearsed),
    command("drop", "Throw the rehearsal away", |model, _| model.send(Command::DropRehearsal(PlanRef::Current)))
        .when(Rehearsed),
];

const SESSIONS: &[Spec] = &[
    command("new", "Start a new session", |model, _| model.send(Command::OpenSession(Start::New))).also(&["clear"]),
    command("status", "Show the session, its model, context and cost", session::status)
        .also(&["context", "cost", "usage"]),
    command("sessions", "Search, resume, rename, fork, export or delete sessions", |model, _| lists::sessions(model)),
    command("resume [ID]", "Resume a session", session::resume),
    command("rename [TITLE]", "Rename this session", session::rename),
    command("fork", "Go on in a copy of this session", session::fork),
    command("export [FILE]", "Save this session as Markdown", session::export),
    command("compact [WHAT TO KEEP]", "Summarise the conversation to free context", session::compact),
    command("model [ID]", "Change the model", session::model).also(&["models"]),
    command("effort [LEVEL]", "Set how long the model may think", session::effort),
    command("permissions [LEVEL]", "Set what runs without a question in Chat mode", session::permissions)
        .also(&["approvals"]),
    command("setup", "Choose a provider and enter its key", |model, _| model.send(Command::SetUp))
        .also(&["login", "connect"]),
    command("init", "Have the model draft AGENTS.md", |model, _| model.send(Command::Init)),
];

const CONVERSATION: &[Spec] = &[
    command("back", "Close what is open, else interrupt, else offer to cancel the plan", general::back).keys(&["esc"]),
    command("stop", "Clear the message, else interrupt; twice to quit", general::stop).keys(&["ctrl+c"]),
    command("newline", "Start a new line in the message", |model, _| model.composer.field.insert("\n")).keys(&[
        "ctrl+j",
        "shift+enter",
        "alt+enter",
    ]),
    command("editor", "Write the message in $EDITOR", general::editor).keys(&["ctrl+g"]),
    command("history", "Search your earlier messages", |model, _| lists::history(model)).keys(&["ctrl+r"]),
    command("unqueue", "Take the queued messages back to edit them", general::unqueue).keys(&["alt+up"]).when(Queued),
    command("details", "Expand or fold tool output and reasoning", general::details).keys(&["ctrl+o"]),
    command("search [TEXT]", "Search the conversation", general::search).keys(&["ctrl+s"]),
    command("copy", "Copy an answer or a code block", |model, _| lists::copyable(model)).keys(&["ctrl+x"]),
    command("pager", "Read the transcript in $PAGER", session::pager),
    command("up", "Scroll up a page", |model, _| general::page(model, -1)).keys(&["pageup"]),
    command("down", "Scroll down a page", |model, _| general::page(model, 1)).keys(&["pagedown"]),
    command("top", "Go to the start", |model, _| model.conversation.go_to_start()).keys(&["ctrl+home"]),
    command("bottom", "Go to the end, and follow it", |model, _| model.conversation.go_to(None))
        .keys(&["end", "ctrl+end"])
        .if_empty(),
];

const PROGRAM: &[Spec] = &[
    command("help", "Show the keys and commands", general::help).keys(&["f1", "?"]),
    command("palette", "Search the commands that apply now", |model, _| lists::palette(model))
        .keys(&["ctrl+k"])
        .if_empty(),
    command("settings", "Change the settings", |model, _| settings::open(model)).also(&["config", "theme"]),
    command("reload", "Read the settings and instruction files again", |model, _| model.reload_settings()),
    command("mouse", "Free the mouse to select text, or take it back", general::mouse).keys(&["f2"]).anywhere(),
    command("redraw", "Draw the screen afresh", |model, _| model.request(Request::Repaint))
        .keys(&["ctrl+l"])
        .anywhere(),
    command("suspend", "Go to the shell; fg comes back", |model, _| model.request(Request::Suspend))
        .keys(&["ctrl+z"])
        .anywhere(),
    command("quit", "Leave planwright", |model, _| model.request(Request::Quit))
        .keys(&["ctrl+d"])
        .if_empty()
        .also(&["exit"]),
];
