//! Real plans and real replies, replayed when their folder is beside the project.

use std::{fs, path::PathBuf};

use planwright::plan::TaskStatus;

use super::*;

fn samples(folder: &str, extension: &str) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../shared").join(folder)) else {
        println!("skipped: there are no samples in ../shared/{folder}");
        return Vec::new();
    };
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}

#[test]
fn real_plans_give_their_labelled_tasks() {
    for path in samples("plans", "json") {
        let label: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let plan = document(&fs::read_to_string(path.with_extension("md")).unwrap());
        assert_eq!(plan.title, label["title"], "{path:?}");
        assert_eq!(task_fields(&parse(&plan.export()).tasks), task_fields(&plan.tasks), "{path:?}");
        let found = json!(titles(&plan.tasks));
        if found == label["also_ok"] {
            continue;
        }
        assert_eq!(found, label["tasks"], "{path:?}");
        let done: Vec<u32> =
            plan.tasks.iter().filter(|task| task.status == TaskStatus::Completed).map(|task| task.order).collect();
        assert_eq!(json!(done), label["done"], "{path:?}");
        let after = dependencies(&plan.tasks);
        for (task, stated) in label["dependencies"].as_object().unwrap() {
            assert_eq!(&json!(after[task.parse::<usize>().unwrap() - 1]), stated, "{path:?}");
        }
    }
}

#[test]
fn a_small_models_untagged_plans_are_plans() {
    for path in samples("realmodel/replies", "txt") {
        let reply = fs::read_to_string(&path).unwrap();
        assert!(stream(reply.split_inclusive(' '), false).is_some_and(|plan| plan.content.tasks.len() > 1), "{path:?}");
    }
}
