//! Sessions and their messages.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use blake3::Hash;
use chrono::Utc;
use rusqlite::{Result, Row, params};

use super::{
    Tables,
    columns::{Json, json, path, text},
};
use crate::protocol::{AppMode, Message, MessageId, PlanId, SessionId, SessionSummary, StoredMessage};

#[derive(Debug, Clone, PartialEq)]
pub struct SessionRecord {
    pub id: SessionId,
    pub workspace: PathBuf,
    pub title: String,
    pub mode: AppMode,
    pub plan: Option<PlanId>,
    pub context_used: u64,
    pub cost: Option<f64>,
}

fn record(row: &Row<'_>) -> Result<SessionRecord> {
    Ok(SessionRecord {
        id: row.get("id")?,
        workspace: path(row, "workspace")?,
        title: row.get("title")?,
        mode: json(row, "mode")?,
        plan: row.get("plan_id")?,
        context_used: row.get::<_, i64>("context_used")? as u64,
        cost: row.get("cost")?,
    })
}

impl Tables<'_> {
    pub fn save_session(&self, session: &SessionRecord) -> Result<()> {
        self.execute(
            "INSERT INTO sessions (id, workspace, title, mode, plan_id, context_used, cost, created_at, updated_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8)
             ON CONFLICT (id) DO UPDATE
             SET workspace = ?2, title = ?3, mode = ?4, plan_id = ?5, context_used = ?6, cost = ?7, updated_at = ?8",
            params![
                session.id,
                text(&session.workspace),
                session.title,
                Json(session.mode),
                session.plan,
                session.context_used as i64,
                session.cost,
                Utc::now()
            ],
        )
    }

    pub fn session(&self, id: SessionId) -> Result<Option<SessionRecord>> {
        self.row("SELECT * FROM sessions WHERE id = ?", [id], record)
    }

    pub fn latest_session(&self, workspace: &Path) -> Result<Option<SessionRecord>> {
        self.row(
            "SELECT * FROM sessions WHERE workspace = ? ORDER BY updated_at DESC LIMIT 1",
            [text(workspace)],
            record,
        )
    }

    /// The session that last worked on the plan.
    pub fn session_of_plan(&self, workspace: &Path, plan: PlanId) -> Result<Option<SessionRecord>> {
        self.row(
            "SELECT * FROM sessions WHERE workspace = ? AND plan_id = ? ORDER BY updated_at DESC LIMIT 1",
            params![text(workspace), plan],
            record,
        )
    }

    /// Sessions whose id starts with `name`, and this workspace's with that title.
    pub fn sessions_named(&self, workspace: &Path, name: &str) -> Result<Vec<SessionRecord>> {
        self.rows(
            "SELECT * FROM sessions
             WHERE ?2 <> '' AND (instr(id, ?2) = 1 OR (workspace = ?1 AND lowercase(title) = ?2))",
            params![text(workspace), name.to_lowercase()],
            record,
        )
    }

    pub fn sessions(&self, workspace: &Path, search: &str) -> Result<Vec<SessionSummary>> {
        self.rows(
            "SELECT *, (SELECT count(*) FROM messages WHERE session_id = sessions.id) AS messages FROM sessions
             WHERE workspace = ?1 AND (?2 = '' OR instr(lowercase(title), ?2)
                 OR EXISTS (SELECT 1 FROM messages WHERE session_id = sessions.id AND instr(words, ?2)))
             ORDER BY updated_at DESC",
            params![text(workspace), search.to_lowercase()],
            |row| {
                let SessionRecord { id, workspace, title, mode, .. } = record(row)?;
                let (messages, updated_at) = (row.get("messages")?, row.get("updated_at")?);
                Ok(SessionSummary { id, title, workspace, mode, messages, updated_at })
            },
        )
    }

    pub fn rename_session(&self, id: SessionId, title: &str) -> Result<()> {
        self.execute("UPDATE sessions SET title = ? WHERE id = ?", params![title, id])
    }

    /// Its plans stay, as part of the project's history.
    pub fn delete_session(&self, id: SessionId) -> Result<()> {
        self.execute("DELETE FROM sessions WHERE id = ?", [id])
    }

    /// Saves `fork` with a copy of the messages and the summary of `original`.
    pub fn fork_session(&self, original: SessionId, fork: &SessionRecord) -> Result<()> {
        self.save_session(fork)?;
        self.execute(
            "INSERT INTO messages (session_id, words, body)
             SELECT ?, words, body FROM messages WHERE session_id = ? ORDER BY id",
            [fork.id, original],
        )?;
        self.execute(
            "INSERT INTO seen_files SELECT ?, path, hash FROM seen_files WHERE session_id = ?",
            [fork.id, original],
        )?;
        let Some((summary, from)) = self.summary(original)? else { return Ok(()) };
        // The copies have ids of their own, so the summary's end is found by counting.
        let last_summarised = self.row(
            "SELECT max(id) FROM (SELECT id FROM messages WHERE session_id = ?1 ORDER BY id
                 LIMIT (SELECT count(*) FROM messages WHERE session_id = ?2 AND id < ?3))",
            params![fork.id, original, from.0],
            |row| row.get::<_, Option<i64>>(0),
        )?;
        self.save_summary(
            fork.id,
            &summary,
            last_summarised.flatten().map_or(MessageId::START, |id| MessageId(id).next()),
        )
    }

    pub fn add_message(&self, session: SessionId, message: &Message) -> Result<MessageId> {
        self.execute(
            "INSERT INTO messages (session_id, words, body) VALUES (?, ?, ?)",
            params![session, message.text().to_lowercase(), Json(message)],
        )?;
        Ok(MessageId(self.0.last_insert_rowid()))
    }

    /// The first `at_most` of the session's messages with these ids.
    pub fn messages(&self, session: SessionId, ids: Range<MessageId>, at_most: u32) -> Result<Vec<StoredMessage>> {
        self.rows(
            "SELECT id, body FROM messages WHERE session_id = ? AND id >= ? AND id < ? ORDER BY id LIMIT ?",
            params![session, ids.start.0, ids.end.0, at_most],
            |row| Ok(StoredMessage { id: MessageId(row.get(0)?), message: row.get::<_, Json<_>>(1)?.0 }),
        )
    }

    /// The message before the session's latest `count`, if it has more than that.
    pub fn message_before_latest(&self, session: SessionId, count: u32) -> Result<Option<MessageId>> {
        self.row(
            "SELECT id FROM messages WHERE session_id = ? ORDER BY id DESC LIMIT 1 OFFSET ?",
            params![session, count],
            |row| row.get(0).map(MessageId),
        )
    }

    /// Records a file as the model has seen it, or with no hash forgets it.
    pub fn save_seen(&self, session: SessionId, file: &Path, hash: Option<Hash>) -> Result<()> {
        match hash {
            Some(hash) => self.execute(
                "INSERT OR REPLACE INTO seen_files VALUES (?, ?, ?)",
                params![session, text(file), hash.as_bytes()],
            ),
            None => {
                self.execute("DELETE FROM seen_files WHERE session_id = ? AND path = ?", params![session, text(file)])
            }
        }
    }

    /// Forgets these files in the sessions that work on the plan.
    pub fn forget_seen(&self, workspace: &Path, plan: PlanId, mut files: impl Iterator<Item = PathBuf>) -> Result<()> {
        let sql = "SELECT id FROM sessions WHERE workspace = ? AND plan_id = ?";
        let sessions: Vec<SessionId> = self.rows(sql, params![text(workspace), plan], |row| row.get(0))?;
        files.try_for_each(|file| sessions.iter().try_for_each(|session| self.save_seen(*session, &file, None)))
    }

    pub fn seen(&self, session: SessionId) -> Result<Vec<(PathBuf, Hash)>> {
        self.rows("SELECT * FROM seen_files WHERE session_id = ?", [session], |row| {
            Ok((path(row, "path")?, Hash::from_bytes(row.get("hash")?)))
        })
    }

    /// Records that `summary` stands for the messages before `from`. They are kept, for the transcript.
    pub fn save_summary(&self, session: SessionId, summary: &Message, from: MessageId) -> Result<()> {
        self.execute(
            "UPDATE sessions SET summary = ?, context_from = ? WHERE id = ?",
            params![Json(summary), from.0, session],
        )
    }

    pub fn summary(&self, session: SessionId) -> Result<Option<(Message, MessageId)>> {
        self.row("SELECT summary, context_from FROM sessions WHERE id = ? AND summary NOT NULL", [session], |row| {
            Ok((json(row, "summary")?, MessageId(row.get("context_from")?)))
        })
    }
}
