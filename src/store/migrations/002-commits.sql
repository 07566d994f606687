-- For each file in each commit that planwright made of a plan, which of the plan's steps it holds.
CREATE TABLE committed_files (
    id INTEGER PRIMARY KEY,
    plan_id TEXT NOT NULL REFERENCES plans (id),
    commit_id TEXT NOT NULL,
    path TEXT NOT NULL,
    holds TEXT NOT NULL
);
CREATE INDEX committed_files_by_plan ON committed_files (plan_id);
