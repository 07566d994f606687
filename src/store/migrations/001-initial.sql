CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    title TEXT NOT NULL,
    mode TEXT NOT NULL,
    plan_id TEXT,
    context_used INTEGER NOT NULL,
    cost REAL,
    -- After compaction the model gets `summary`, then the messages from `context_from` on.
    summary TEXT,
    context_from INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);
CREATE INDEX sessions_by_workspace ON sessions (workspace);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    -- What was said, in lower case, for search.
    words TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX messages_by_session ON messages (session_id);

CREATE TABLE plans (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The name without case or punctuation, as the command line matches it.
    name_key TEXT NOT NULL,
    session_id TEXT,
    status TEXT NOT NULL,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    approved_at TEXT,
    mirror TEXT,
    -- The hash of what planwright last wrote to the mirror, or read from it.
    mirror_hash TEXT,
    -- A tool call has changed the mirror, so its text is not known to be the user's.
    mirror_touched INTEGER NOT NULL DEFAULT 0,
    -- A call of this plan has begun and its changes are not recorded yet.
    call_in_flight INTEGER NOT NULL DEFAULT 0,
    title TEXT NOT NULL,
    user_request TEXT NOT NULL,
    description TEXT NOT NULL,
    context TEXT NOT NULL,
    validation TEXT NOT NULL,
    UNIQUE (workspace, name_key)
);
CREATE INDEX plans_by_time ON plans (workspace, updated_at);
CREATE INDEX plans_by_mirror ON plans (mirror);

CREATE TABLE plan_revisions (
    plan_id TEXT NOT NULL REFERENCES plans (id),
    revision INTEGER NOT NULL,
    source TEXT NOT NULL,
    created_at TEXT NOT NULL,
    markdown TEXT NOT NULL,
    -- The plan as it was read then, without its Markdown. Task ids match tasks across revisions.
    document TEXT NOT NULL,
    PRIMARY KEY (plan_id, revision)
);

CREATE TABLE plan_tasks (
    id TEXT PRIMARY KEY,
    plan_id TEXT NOT NULL REFERENCES plans (id),
    position INTEGER NOT NULL,
    status TEXT NOT NULL,
    evidence TEXT NOT NULL,
    completed_at TEXT,
    notes TEXT,
    title TEXT NOT NULL,
    description TEXT NOT NULL,
    task_type TEXT NOT NULL,
    complexity INTEGER NOT NULL,
    files TEXT NOT NULL,
    check_command TEXT,
    network INTEGER NOT NULL,
    timeout INTEGER,
    unknown_dependencies TEXT NOT NULL
);
CREATE INDEX tasks_by_plan ON plan_tasks (plan_id, position, status);

CREATE TABLE task_dependencies (
    plan_id TEXT NOT NULL REFERENCES plans (id),
    position INTEGER NOT NULL,
    task_id TEXT NOT NULL,
    depends_on TEXT NOT NULL,
    PRIMARY KEY (plan_id, position)
) WITHOUT ROWID;

CREATE TABLE plan_risks (
    plan_id TEXT NOT NULL REFERENCES plans (id),
    position INTEGER NOT NULL,
    description TEXT NOT NULL,
    severity TEXT NOT NULL,
    PRIMARY KEY (plan_id, position)
) WITHOUT ROWID;

CREATE TABLE task_runs (
    plan_id TEXT NOT NULL REFERENCES plans (id),
    task_id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (plan_id, task_id)
);

-- The files that a plan read or names, as it knows them. A null hash is a file that does not exist.
CREATE TABLE plan_files (
    plan_id TEXT NOT NULL REFERENCES plans (id),
    path TEXT NOT NULL,
    hash TEXT,
    PRIMARY KEY (plan_id, path)
) WITHOUT ROWID;

-- How a rehearsal ended, until it is applied or dropped.
CREATE TABLE rehearsals (
    plan_id TEXT PRIMARY KEY REFERENCES plans (id),
    body TEXT NOT NULL
);

-- Each change to files, in order. The files' contents are in the snapshot store.
CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    session_id TEXT NOT NULL,
    turn_id TEXT,
    plan_id TEXT,
    task_id TEXT,
    kind TEXT NOT NULL,
    place TEXT NOT NULL,
    undone_by INTEGER,
    -- Recorded ahead of the writing, which a crash may have cut short.
    unwritten INTEGER NOT NULL,
    changes TEXT NOT NULL,
    -- For an undo, the progress that redo puts back.
    progress TEXT
);
CREATE INDEX steps_by_plan ON steps (plan_id, task_id);
CREATE INDEX steps_by_session ON steps (session_id) WHERE plan_id IS NULL;
CREATE INDEX unwritten_steps ON steps (workspace) WHERE unwritten;
