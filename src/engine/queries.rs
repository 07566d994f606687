//! Answers queries. None of them changes a file of the workspace.

use std::sync::Arc;

use super::{
    changes,
    error::{EngineError, Result},
    plans::{self, report},
    session::Session,
    transcript,
};
use crate::{
    plan,
    protocol::{Answer, CustomCommand, MessageId, Query, SessionId},
};

/// Messages take several times the memory of their text, so only so many are read at once.
const TRANSCRIPT_PAGE: u32 = 200;

pub async fn answer(session: &Arc<Session>, query: Query) -> Result<Answer> {
    let (project, store) = (&session.project, &session.project.store);
    let workspace = project.workspace();
    Ok(match query {
        Query::Sessions { search } => Answer::Sessions(store.read(|tables| tables.sessions(workspace, &search))?),
        Query::Transcript(id) => Answer::Text(transcript_of(session, id)?),
        Query::Messages { ids, at_most } => {
            Answer::Messages { end: ids.end, messages: store.read(|tables| tables.messages(session.id, ids, at_most))? }
        }
        Query::Plans { search } => Answer::Plans(store.read(|tables| tables.plan_summaries(workspace, &search))?),
        Query::PlanDocuments => Answer::PlanDocuments(store.read(|tables| {
            let summaries = tables.plan_summaries(workspace, "")?;
            summaries.iter().filter_map(|summary| tables.plan(summary.id).transpose()).collect()
        })?),
        Query::Plan(plan) => Answer::Plan(plans::view(project, &plans::find_latest(session, &plan)?)?),
        Query::Revisions(plan) => {
            let id = plans::find_latest(session, &plan)?.id;
            Answer::Revisions(store.read(|tables| tables.revisions(id))?)
        }
        Query::RevisionDiff { plan, from, to } => {
            let plan = plans::find_latest(session, &plan)?;
            let to = to.unwrap_or(plan.revision);
            let from = from.unwrap_or(to.saturating_sub(1).max(1));
            Answer::RevisionDiff(plan::diff(
                &plans::revision(project, &plan, from)?,
                &plans::revision(project, &plan, to)?,
            ))
        }
        Query::Changes(plan) => {
            let (combined, tasks) = changes::of_plan(project, &plans::find(session, &plan)?).await?;
            Answer::Changes { combined, tasks }
        }
        Query::Export(plan) => Answer::Text(plans::find_latest(session, &plan)?.export()),
        Query::Report(plan) => Answer::Text(report::render(project, plans::find(session, &plan)?).await?),
        Query::Models => Answer::Models(session.setup().models.list().await),
        Query::Templates => Answer::Templates(
            (session.setup().library.templates.iter())
                .map(|template| CustomCommand {
                    name: template.name.clone(),
                    description: template.description.clone(),
                })
                .collect(),
        ),
    })
}

pub fn transcript_of(session: &Session, id: SessionId) -> Result<String> {
    let transcript = session.project.store.read(|tables| {
        let Some(record) = tables.session(id)? else { return Ok(None) };
        let (mut text, mut from) = (format!("# {}\n\n", record.title), MessageId::START);
        loop {
            let page = tables.messages(id, from..MessageId::END, TRANSCRIPT_PAGE)?;
            let Some(last) = page.last() else { return Ok(Some(text)) };
            from = last.id.next();
            text += &transcript::render(page.iter().map(|stored| &stored.message), usize::MAX);
        }
    })?;
    transcript.ok_or_else(|| EngineError::Usage("that session has no messages yet".into()))
}
