//! What happens to each kind of call, in each mode and at each level.

use crate::protocol::{AppMode, Permissions};

/// A kind of call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Row {
    /// Reads, lists or searches files or the web, or touches only planwright's own state.
    Read,
    SecretRead,
    Edit,
    /// An edit outside the workspace, or of a file that makes programs run.
    SensitiveEdit,
    ReadOnlyCommand,
    UnknownCommand,
    MutatingCommand,
    /// Visibly destroys what no snapshot holds, or visibly writes a file that makes programs run.
    DestructiveCommand,
    Experiment,
    Code,
    /// A GET of a host that the user named or allowed.
    KnownHost,
    OtherHost,
    OtherMethod,
    ReadOnlyMcp,
    Mcp,
    WritingAgent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Run,
    ReadOnlySandbox,
    WorkspaceSandbox,
    Ask,
    Refuse,
}

impl Row {
    /// In Plan mode, and in Chat under `ask`, `build` and `yolo`.
    pub const fn actions(self) -> [Action; 4] {
        use Action::{Ask, ReadOnlySandbox, Refuse, Run, WorkspaceSandbox};
        match self {
            Self::Read | Self::KnownHost => [Run, Run, Run, Run],
            Self::SecretRead | Self::OtherHost => [Ask, Ask, Ask, Run],
            Self::Edit => [Refuse, Ask, Run, Run],
            Self::SensitiveEdit | Self::DestructiveCommand | Self::OtherMethod | Self::Mcp => [Refuse, Ask, Ask, Run],
            Self::ReadOnlyCommand => [ReadOnlySandbox, ReadOnlySandbox, ReadOnlySandbox, Run],
            Self::UnknownCommand => [ReadOnlySandbox, Ask, WorkspaceSandbox, Run],
            Self::MutatingCommand | Self::Code => [Refuse, Ask, WorkspaceSandbox, Run],
            Self::Experiment => [WorkspaceSandbox; 4],
            Self::ReadOnlyMcp => [Run, Ask, Ask, Run],
            Self::WritingAgent => [Refuse, Run, Run, Run],
        }
    }

    /// The table's answer, tightened where it counts on a sandbox that is not there or a copy has to stay apart.
    pub fn action(self, situation: Situation) -> Action {
        let Situation { mode, level, has_sandbox, in_copy } = situation;
        let column = if mode == AppMode::Plan { 0 } else { 1 + level as usize };
        let runs_code =
            matches!(self, Self::UnknownCommand | Self::MutatingCommand | Self::DestructiveCommand | Self::Code);
        match self.actions()[column] {
            // An MCP server works in the original.
            _ if in_copy && self == Self::Mcp => Action::Refuse,
            _ if !has_sandbox && (self == Self::Experiment || (in_copy && runs_code)) => Action::Refuse,
            _ if !has_sandbox && self == Self::ReadOnlyCommand => Action::Run,
            Action::ReadOnlySandbox if !has_sandbox => Action::Refuse,
            Action::WorkspaceSandbox if !has_sandbox => Action::Ask,
            Action::Run if in_copy && runs_code => Action::WorkspaceSandbox,
            Action::Run if in_copy && self == Self::ReadOnlyCommand => Action::ReadOnlySandbox,
            action => action,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Situation {
    pub mode: AppMode,
    pub level: Permissions,
    pub has_sandbox: bool,
    pub in_copy: bool,
}
