//! What snapshots hold of large files and deep folders, and what undo says of the rest.

use super::*;
use crate::support::bash;

const PLAN: &str = "# Change\n\n## Tasks\n\n### 1. Change\n";

/// Runs a plan whose one task is this command, and gives the plan's id.
fn carry_out(project: &mut Project, command: &str) -> String {
    let model = Model::scripted([bash(command), say("Done.")]);
    project.use_model(&model);
    let id = project.import(PLAN);
    run(project, &["plan", "run", &id, "--permissions", "yolo"]).expect(0);
    id
}

fn all_said(ran: Ran) -> String {
    ran.stdout + &ran.stderr
}

fn size(project: &Project, file: &str) -> usize {
    project.root.join(file).metadata().unwrap().len() as usize
}

#[test]
fn a_file_is_restored_up_to_its_limit_and_named_past_it() {
    let (mut project, limit, ignored) =
        (Project::new(), stated("A file in a snapshot"), stated("An ignored file in a snapshot"));
    project.write(".gitignore", "*.log\n").commit_all();
    let files = [("within", limit), ("past", limit + 1), ("within.log", ignored), ("past.log", ignored + 1)];
    files.iter().for_each(|(file, size)| sparse(&project.root.join(file), *size));
    let id = carry_out(&mut project, "ls | xargs truncate -s 1");
    let said = all_said(run(&project, &["plan", "undo", &id]).expect(0));
    assert_eq!(files.map(|(file, _)| size(&project, file)), [limit, 1, ignored, 1]);
    assert!(said.contains("past:") && said.contains("past.log:"), "{said}");
}

#[test]
fn only_so_many_ignored_files_are_kept_for_a_command_that_names_them() {
    let (mut project, limit) = (Project::new(), stated("Ignored files that are kept because a command names them"));
    project.write(".gitignore", "out\n").commit_all();
    (0..=limit).for_each(|number| _ = project.write(&format!("out/{number}"), "old"));
    let id = carry_out(&mut project, "sed -i s/old/newer/ out/*");
    let said = all_said(run(&project, &["plan", "undo", &id]).expect(0));
    let lost: Vec<_> =
        (0..=limit).map(|number| format!("out/{number}")).filter(|file| project.read(file) != "old").collect();
    assert!(lost.len() == 1 && said.contains("out/"), "{lost:?}: {said}");
}

#[test]
fn folders_are_held_down_to_their_limit_and_no_deeper_ones_are_copied() {
    let (mut project, limit) = (Project::new(), stated("Depth of folders"));
    let [within, past] = [limit, 1000].map(|depth| "d/".repeat(depth) + "file");
    project.write(&within, "old").write(&past, "old");
    let id = carry_out(&mut project, "find . -name file | xargs truncate -s 0");
    run(&project, &["plan", "undo", &id]).expect(0);
    assert_eq!([project.read(&within), project.read(&past)], ["old", ""]);
    run(&project, &["plan", "run", &id, "--rehearse"]).expect(1).says(&format!("limit of {limit}"));
}

#[test]
fn a_file_too_large_to_compare_is_restored_only_if_unchanged_since() {
    let (mut project, limit) = (Project::new(), stated("A file to compare"));
    sparse(&project.root.join("large"), limit + 1);
    let id = carry_out(&mut project, "echo more >>large; seq 1000001 >long; seq 200000 >shown");
    let diff = run(&project, &["plan", "diff", &id]).expect(0).prints("Too long to compare").prints("too long to show");
    assert!(diff.stdout.len() < stated("One file's diff, as shown") + 2000);
    let changed = std::fs::read(project.root.join("large")).unwrap();
    project.write("large", [b"mine\n", &changed[..]].concat());
    assert!(all_said(run(&project, &["plan", "undo", &id]).expect(1)).contains("large"));
    project.write("large", changed);
    run(&project, &["plan", "undo", &id]).expect(0);
    assert_eq!(size(&project, "large"), limit + 1);
}
