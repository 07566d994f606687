-- For each file in each commit that planwright made of a plan, which of the plan's steps it holds.
CREATE TABLE committed_files (
    id INTEGER PRIMARY KEY,
    plan_id TEXT NOT NULL REFERENCES plans (id),
    commit_id TEXT NOT NULL,
    path TEXT NOT NULL,
    holds TEXT NOT NULL
);
CREATE INDEX committed_files_by_plan ON committed_files (plan_id);

-- How the plan was last run, so that it can go on in the same way.
ALTER TABLE plans ADD COLUMN run_options TEXT;

-- Each file as a session's model last saw it.
CREATE TABLE seen_files (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    hash BLOB NOT NULL,
    PRIMARY KEY (session_id, path)
) WITHOUT ROWID;
