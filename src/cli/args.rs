//! The command line's grammar. It also yields the help, the completions and the man page.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};

use crate::{
    config::Overrides,
    protocol::{DriftPolicy, Effort, Permissions, PlanRef, Start},
};

const EXAMPLES: &str = "\
Examples:
  planwright                                  Open the screen; Shift+Tab enters Plan mode
  git diff | planwright \"review this\"         One answer, on standard output
  planwright --plan-mode \"cache the rates\"    Write a plan, and change nothing
  planwright plan run cache-the-rates         Approve it and run it

Exit codes: 0 done, 1 something failed, 2 wrong usage, 3 it needs a person, 130 interrupted.";

/// A terminal coding assistant whose plans are contracts.
#[derive(Debug, Parser)]
#[command(name = "planwright", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Cli {
    /// Answer this and exit; piped input is added to it. With none, the screen opens
    pub prompt: Option<String>,
    /// Plan after a template (see `plan templates`); implies --plan-mode
    #[arg(long, value_name = "NAME", requires = "prompt")]
    pub template: Option<String>,
    #[command(subcommand)]
    pub command: Option<Subcommands>,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// anthropic, openai, openai-compatible, gemini, ollama, local, or a preset such as openrouter
    #[arg(long, global = true, value_name = "NAME")]
    provider: Option<String>,
    /// The provider's address: with /v1 for the two OpenAI formats, without for the rest
    #[arg(long, global = true, value_name = "URL")]
    base_url: Option<String>,
    /// The model's id
    #[arg(long, global = true, value_name = "ID")]
    model: Option<String>,
    /// The model for Plan mode: ID, or PROVIDER:ID
    #[arg(long, global = true, value_name = "ID")]
    plan_model: Option<String>,
    /// The model that runs plans: ID, or PROVIDER:ID
    #[arg(long, global = true, value_name = "ID")]
    execution_model: Option<String>,
    /// The model's context, if planwright cannot know it
    #[arg(long, global = true, value_name = "TOKENS", value_parser = value_parser!(u64).range(256..=1 << 40))]
    context_window: Option<u64>,
    /// How long a reasoning model may think
    #[arg(long, global = true, value_name = "LEVEL")]
    effort: Option<Effort>,
    /// What runs without a question [default: ask; for `plan run`, build]
    #[arg(long, global = true, value_name = "LEVEL")]
    pub permissions: Option<Permissions>,
    /// Start in Plan mode, where nothing can be changed
    #[arg(long, global = true)]
    pub plan_mode: bool,
    /// Go on with this workspace's latest session
    #[arg(long = "continue", global = true, conflicts_with = "resume")]
    continue_latest: bool,
    /// Go on with this session
    #[arg(long, global = true, value_name = "ID")]
    resume: Option<String>,
    /// Stop a turn or a run after this many replies
    #[arg(long, global = true, value_name = "N")]
    max_turns: Option<u32>,
    /// Stop a turn or a run once it has cost this much
    #[arg(long, global = true, value_name = "DOLLARS", value_parser = dollars)]
    max_cost: Option<f64>,
    /// Print JSON; for a turn or a run, one event a line
    #[arg(long, global = true)]
    pub json: bool,
    /// Agree to downloads
    #[arg(long, global = true)]
    pub yes: bool,
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0).ok_or("give an amount, such as 2.50")
}

impl Global {
    pub fn overrides(&self) -> Overrides {
        Overrides {
            provider: self.provider.clone(),
            base_url: self.base_url.clone(),
            model: self.model.clone(),
            plan_model: self.plan_model.clone(),
            execution_model: self.execution_model.clone(),
            context_window: self.context_window,
            effort: self.effort,
            permissions: self.permissions,
            max_turns: self.max_turns,
            max_cost: self.max_cost,
        }
    }

    pub fn start(&self) -> Start {
        match &self.resume {
            Some(id) => Start::Resume(id.clone()),
            None if self.continue_latest => Start::Continue,
            None => Start::New,
        }
    }
}

#[derive(Debug, Subcommand)]
pub enum Subcommands {
    /// List, review, run and undo plans
    #[command(subcommand)]
    Plan(PlanCommand),
    /// List this workspace's sessions
    Sessions {
        /// Only those that hold this text
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
        /// Print this session as Markdown
        #[arg(long, value_name = "ID", conflicts_with = "search")]
        export: Option<String>,
    },
    /// Say whether a shell command is read-only, mutating or unknown, and why
    CheckCommand {
        #[arg(allow_hyphen_values = true)]
        command: String,
    },
    /// Try each protection, and say which are in force on this machine
    Doctor,
    /// Show this project's own settings, and trust them
    Trust {
        /// Trust them without a question
        #[arg(long)]
        accept: bool,
    },
    /// Add, list and remove MCP servers
    Mcp(super::mcp::McpArgs),
    /// Serve an editor over the Agent Client Protocol, on standard input and output
    Acp,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Print the JSON Schema of the events that --json prints
    Schema,
}

#[derive(Debug, Subcommand)]
pub enum PlanCommand {
    /// List this workspace's plans
    List {
        /// Only those that hold this text
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
    },
    /// Print a plan, with its tasks' state and what lint finds
    Show(PlanName),
    /// Print a plan as Markdown that `plan import` reads
    Export(PlanName),
    /// Save a Markdown or JSON file as a plan; `-` is standard input
    Import { file: PathBuf },
    /// Approve a plan and run what is left of it
    Run(RunArgs),
    /// Print what a plan's tasks changed
    Diff(PlanOrTask),
    /// Print what was planned beside what happened, as Markdown
    Report(PlanName),
    /// Take a plan's changes out of the files, and keep everyone else's
    Undo(PlanOrTask),
    /// Reverse the last undo
    Redo(PlanOrTask),
    /// Merge a rehearsal into the files, and run its checks there
    Apply(PlanName),
    /// Forget a rehearsal
    Drop(PlanName),
    /// Commit a plan's changes, and no others
    Commit {
        #[command(flatten)]
        plan: PlanName,
        /// One commit for each task
        #[arg(long)]
        per_task: bool,
    },
    /// Have the model revise a plan, or re-plan what remains of it
    Revise {
        #[command(flatten)]
        plan: PlanName,
        /// What to change
        #[arg(long, short, value_name = "TEXT")]
        message: Option<String>,
        /// A comment on one task; may be repeated
        #[arg(long, value_name = "N:TEXT", value_parser = comment)]
        comment: Vec<(u32, String)>,
        /// Split this task into smaller ones
        #[arg(long, value_name = "N", conflicts_with_all = ["message", "comment"])]
        break_down: Option<u32>,
    },
    /// Edit a plan in $VISUAL or $EDITOR
    Edit(PlanName),
    /// Skip a task, or take a skip back
    Skip {
        #[command(flatten)]
        plan: PlanName,
        /// The task's number
        #[arg(long, value_name = "N")]
        task: u32,
    },
    /// List a plan's revisions
    Revisions(PlanName),
    /// Print what changed between two revisions, by default the last two
    Compare {
        #[command(flatten)]
        plan: PlanName,
        /// The older revision
        #[arg(long, value_name = "N")]
        from: Option<u32>,
        /// The newer revision
        #[arg(long, value_name = "N")]
        to: Option<u32>,
    },
    /// Make an earlier revision the latest
    Restore {
        #[command(flatten)]
        plan: PlanName,
        /// Its number
        #[arg(long, value_name = "N")]
        revision: u32,
    },
    /// Cancel a plan
    Cancel(PlanName),
    /// List the templates
    Templates,
}

fn comment(text: &str) -> Result<(u32, String), &'static str> {
    let parsed =
        text.split_once(':').and_then(|(task, text)| Some((task.trim().parse().ok()?, text.trim().to_owned())));
    parsed.ok_or("give the task's number, a colon and the comment, such as `2:use a trait`")
}

#[derive(Debug, Args)]
pub struct PlanName {
    /// The plan's UUID, a unique prefix of it, or its name
    #[arg(required = true, value_name = "ID")]
    words: Vec<String>,
}

impl PlanName {
    pub fn reference(&self) -> PlanRef {
        PlanRef::Named(self.words.join(" "))
    }
}

#[derive(Debug, Args)]
pub struct PlanOrTask {
    #[command(flatten)]
    pub plan: PlanName,
    /// Only the task with this number
    #[arg(long, value_name = "N")]
    pub task: Option<u32>,
}

#[derive(Debug, Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub plan: PlanName,
    /// Run up to N independent tasks side by side, each in a copy
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    pub jobs: Option<u16>,
    /// Run in a new session that holds only the plan and the path of the planning transcript
    #[arg(long)]
    pub clear: bool,
    /// Ask before each next task
    #[arg(long)]
    pub step: bool,
    /// Run in a copy; `plan apply` or `plan drop` follows
    #[arg(long)]
    pub rehearse: bool,
    /// Run even if files that the plan rests on have changed
    #[arg(long)]
    pub allow_stale: bool,
    /// What to do when a task changes a file that it did not declare
    #[arg(long, value_name = "ACTION", default_value = "stop")]
    pub on_drift: DriftPolicy,
    /// More instructions for the model
    #[arg(long, value_name = "TEXT")]
    pub instructions: Option<String>,
    /// Run only if this is still the plan's latest revision
    #[arg(long, value_name = "N")]
    pub revision: Option<u32>,
}
