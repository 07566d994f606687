//! Reading, linting and comparing plans.

mod commands;
mod expectations;
mod fields;
mod forms;
mod limits;
mod lint;
mod properties;
mod replies;
mod revisions;
mod samples;
mod scope;

use planwright::plan::{self, PlanContent, PlanDocument, PlanStream, PlanTask, StreamedPlan};
use serde_json::{Value, json};

const RATES: &str = "\
# Cache the exchange rates

Fetch each rate at most once an hour.

## Context
- `rates.py` calls the API on every conversion.

## Risks
- (high) A stale rate after midnight.

## Analysis
A file cache was considered and dropped.

## Tasks

### 1. Add a TTL cache
A small class with an injected clock.
- Type: Create
- Complexity: 2
- Depends on: none
- Files: `cache.py`, `tests/test_cache.py`
- Check: `python3 -m unittest tests.test_cache`

### 2. Use it for rates
- Type: Edit
- Depends on: 1
- Files: `rates.py`, `tests/**`
- Check: `python3 -m unittest tests.test_rates`
- Network: yes
- Timeout: 20m

### 3. Describe the cache
- Type: Documentation
- Files: `README.md`
- Check: `grep -q cache README.md`

## Validation
- Check: `python3 -m unittest`
";

fn parse(text: &str) -> PlanContent {
    plan::parse(text).unwrap()
}

fn document(text: &str) -> PlanDocument {
    PlanDocument::new(parse(text), "/project".into(), None, String::new(), chrono::Utc::now())
}

fn titles(tasks: &[PlanTask]) -> Vec<&str> {
    tasks.iter().map(|task| task.title.as_str()).collect()
}

/// Each task's dependencies, as task numbers.
fn dependencies(tasks: &[PlanTask]) -> Vec<Vec<u32>> {
    let order = |id| tasks.iter().find(|task| task.id == id).unwrap().order;
    tasks.iter().map(|task| task.dependencies.iter().copied().map(order).collect()).collect()
}

/// What the tasks say, without their random ids.
fn task_fields(tasks: &[PlanTask]) -> Value {
    let fields = |(task, after): (&PlanTask, Vec<u32>)| {
        let PlanTask { title, description, task_type, complexity, files, check, network, timeout, status, .. } = task;
        json!([
            title,
            description,
            task_type,
            complexity,
            after,
            task.unknown_dependencies,
            files,
            check,
            network,
            timeout,
            status
        ])
    };
    tasks.iter().zip(dependencies(tasks)).map(fields).collect()
}

fn all_fields(plan: &PlanContent) -> Value {
    json!([plan.title, plan.description, plan.context, plan.risks, plan.validation, task_fields(&plan.tasks)])
}

fn stream<'a>(deltas: impl IntoIterator<Item = &'a str>, revising: bool) -> Option<StreamedPlan> {
    let mut stream = PlanStream::new(revising);
    for delta in deltas {
        stream.push(delta);
    }
    stream.finish().unwrap()
}
