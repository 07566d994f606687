//! Asks the user what to do when the sandbox has stopped a command, or has put one of its changes aside.

use super::{
    Asks,
    process::{Ran, Script},
};
use crate::{
    protocol::{AppMode, Choice, Question, QuestionKind, Reply},
    safety::{Confinement, Grants, sandbox::SetAside},
    tools::{
        Call,
        registry::{Gate, Yes},
    },
};

/// The most of one protected file that is shown.
const MAX_SHOWN: u64 = 64 << 10;

enum Remedy {
    Grant { grants: Grants, lasts: Yes },
    Outside,
}

/// The ways to let a stopped command through.
pub struct Offer {
    what: String,
    confinement: Confinement,
    remedies: Vec<(Choice, Remedy)>,
}

impl Offer {
    pub fn new(ran: &Ran, confinement: &Confinement, call: &Call, asks: Asks) -> Option<Self> {
        let denial = ran.denial.as_ref().filter(|_| asks != Asks::Never && !ran.timed_out && may_ask(call))?;
        let builds = matches!(confinement, Confinement::Workspace(_));
        // A search that merely passes a credential folder is no reason to ask.
        if ran.status.success() && (asks == Asks::OnFailure || denial.is_hidden) || denial.is_hidden && !builds {
            return None;
        }
        let mut remedies = Vec::new();
        if let (Confinement::Workspace(held), Some(grants)) = (confinement, &denial.grant)
            && merged(held, grants) != *held
            && !grants.writable.iter().any(|path| call.context.opens_original(path))
        {
            let what = grants.writable.first().map_or("the network".into(), |path| path.display().to_string());
            let choices = [
                (Choice::new(format!("Allow {what} once"), "The command runs again, in the sandbox."), Yes::Once),
                (Choice::new("Allow it for this session", "Every command gets it.").lasting(), Yes::Session),
                (Choice::new("Always allow it in this project", "Later sessions get it too.").lasting(), Yes::Always),
            ];
            remedies.extend(choices.map(|(choice, lasts)| (choice, Remedy::Grant { grants: grants.clone(), lasts })));
        }
        // Outside the sandbox nothing would keep a copy's command from its original.
        if call.context.original.is_none() {
            let detail = "The command runs again, with all of your rights.";
            remedies.push((Choice::new("Run it once outside the sandbox", detail), Remedy::Outside));
        }
        (!remedies.is_empty()).then(|| Self { what: denial.what.clone(), confinement: confinement.clone(), remedies })
    }

    /// The confinement to run it in again, or else what to tell the model.
    pub async fn put(self, script: &Script, call: &Call, gate: &Gate) -> Result<Confinement, String> {
        let (mut choices, remedies): (Vec<_>, Vec<_>) = self.remedies.into_iter().unzip();
        choices.push(Choice::new("No", "The model is told that it was stopped.").declining());
        let prompt = format!("It was stopped from {}. What it did before that stays done.", self.what);
        let question = Question::choose(QuestionKind::Approval, "The sandbox stopped a command", prompt, choices);
        let reply = ask(call, question.about(&script.source)).await;
        match (reply.picked.first().and_then(|picked| remedies.into_iter().nth(*picked)), self.confinement) {
            (Some(Remedy::Grant { grants, lasts }), Confinement::Workspace(held)) => {
                if lasts != Yes::Once {
                    gate.grant(grants.clone(), lasts == Yes::Always);
                }
                Ok(Confinement::Workspace(merged(&held, &grants)))
            }
            (Some(Remedy::Outside), _) => Ok(Confinement::None),
            _ => Err(with_reason("The user did not allow it", reply)),
        }
    }
}

/// Offers to make the changes that were put aside, and says what became of them.
pub async fn review(changes: &[SetAside], call: &Call) -> Option<String> {
    let first = changes.first()?;
    let names = changes.iter().map(|change| call.context.show(&change.path)).collect::<Vec<_>>().join(", ");
    if let Some(failure) = changes.iter().find_map(|change| change.failure.as_ref()) {
        let warning =
            format!("A command changed {names}, and taking that back failed: {failure}. Look before running git.");
        call.host.warn(warning.clone());
        return Some(warning);
    }
    let mut reply = Reply::default();
    if may_ask(call) {
        let choices = vec![
            Choice::new("Accept the change", "What these files name can run later, outside the sandbox."),
            Choice::new("Leave it aside", "The files stay as they were.").declining(),
        ];
        let prompt = "The change was taken back. These files decide what git and planwright run.";
        let question = Question::choose(QuestionKind::Approval, "A command changed protected files", prompt, choices);
        let shown: Vec<_> = changes.iter().map(|change| describe(change, call)).collect();
        reply = ask(call, question.about(shown.join("\n"))).await;
    }
    if reply.picked == [0] {
        return Some(match changes.iter().try_for_each(SetAside::accept) {
            Ok(()) => format!("The user accepted the change to {names}."),
            Err(error) => format!("The user accepted the change to {names}, but it could not be made: {error}."),
        });
    }
    let kept = changes.iter().find_map(|change| change.kept.as_ref()?.parent());
    let kept = kept.map(|folder| format!(" It is kept in {}.", folder.display())).unwrap_or_default();
    let others = if changes.len() > 1 { " and other protected files" } else { "" };
    call.host.warn(format!("A command's change to {}{others} was taken back.{kept}", call.context.show(&first.path)));
    Some(with_reason(&format!("Its change to {names} was taken back: only the user may change these"), reply))
}

fn describe(change: &SetAside, call: &Call) -> String {
    let name = call.context.show(&change.path);
    let Some(kept) = &change.kept else { return format!("{name} is deleted") };
    if let Ok(target) = kept.read_link() {
        return format!("{name} becomes a link to {}", target.display());
    }
    let small = kept.metadata().is_ok_and(|metadata| metadata.len() <= MAX_SHOWN);
    match small.then(|| std::fs::read(kept)) {
        Some(Ok(bytes)) => format!("{name} becomes:\n{}", String::from_utf8_lossy(&bytes)),
        _ => format!("{name} becomes the file {}", kept.display()),
    }
}

/// Nothing is offered in Plan mode.
fn may_ask(call: &Call) -> bool {
    call.host.attended() && call.host.context().app_mode == AppMode::Chat && !call.host.cancellation().is_cancelled()
}

/// An answer counts only if the question could still be asked: the user may have entered Plan mode meanwhile.
async fn ask(call: &Call, question: Question) -> Reply {
    let replies = call.host.ask(Some(&call.id), question).await.filter(|_| may_ask(call));
    replies.and_then(|replies| replies.into_iter().next()).unwrap_or_default()
}

fn with_reason(refusal: &str, reply: Reply) -> String {
    reply.text.map_or_else(|| format!("{refusal}."), |reason| format!("{refusal}. The user says: {reason}"))
}

fn merged(held: &Grants, more: &Grants) -> Grants {
    let mut all = Grants { network: held.network || more.network, ..held.clone() };
    all.writable.extend(more.writable.iter().filter(|path| !held.writable.contains(path)).cloned());
    all
}
