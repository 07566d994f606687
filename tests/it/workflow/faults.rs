//! Storage and the workspace under faults: a clear error, and nothing lost.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use super::{two_files, worker};
use crate::support::{Hold, Model, Project, Ran, Reply, bash, say};

#[test]
fn eight_instances_start_on_an_empty_home_and_all_write() {
    let model = Model::answering(|request| match request.tool_results().len() {
        20 => super::tagged(&two_files()),
        done => bash(&format!("echo {done}")),
    });
    let project = Project::with(&model);
    let children: Vec<_> = (0..8).map(|_| project.spawn(&["--plan-mode", "greet"])).collect();
    for child in children {
        assert!(!Ran::from(child.wait_with_output().unwrap()).expect(0).stderr.contains("warning: The plan is saved"));
    }
    let sessions = project.run(&["sessions", "--json"]).json();
    assert_eq!(
        sessions.as_array().unwrap().iter().map(|session| &session["messages"]).collect::<Vec<_>>(),
        [&json!(42); 8]
    );
    assert_eq!(fs::read_dir(project.home.join("plans")).unwrap().count(), 8);
}

#[test]
fn eight_instances_run_undo_and_redo_plans_on_one_home() {
    let model = super::writes_both();
    let project = Project::with(&model);
    project.write("plan.md", two_files());
    std::thread::scope(|threads| {
        for instance in 0..8 {
            let (project, folder) = (&project, project.root.join(instance.to_string()));
            threads.spawn(move || {
                fs::create_dir(&folder).unwrap();
                let run = |words: &[&str]| Ran::from(project.command(words).current_dir(&folder).output().unwrap());
                let id = run(&["plan", "import", "../plan.md", "--json"]).expect(0).json()["id"].clone();
                for verb in ["run", "undo", "run", "undo", "redo"] {
                    assert!(!run(&["plan", verb, id.as_str().unwrap()]).expect(0).stderr.contains("warning"));
                    assert_eq!(folder.join("b.txt").exists(), verb != "undo");
                }
            });
        }
    });
}

#[test]
fn data_is_for_its_owner_alone_even_in_a_home_that_others_can_enter() {
    let model = super::writes_both();
    let project = Project::with(&model);
    fs::create_dir(&project.home).unwrap();
    project.run(&["plan", "run", &project.import(&two_files()), "--clear"]).expect(0);
    for entry in fs::read_dir(&project.home).unwrap().map(Result::unwrap) {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
}

#[test]
fn a_newer_or_damaged_database_is_refused_and_left_as_it_is() {
    let project = Project::new();
    project.import(&two_files());
    let file = project.home.join("planwright.db");
    rusqlite::Connection::open(&file).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let newer = fs::read(&file).unwrap();
    let mut mangled = newer.clone();
    mangled[63] = 1;
    mangled[4096..].fill(0xAA);
    for (bytes, cause) in [
        (newer, "newer planwright"),
        (b"not a database, but long enough to look at".repeat(200), "damaged"),
        (mangled, "damaged"),
    ] {
        for leftover in ["planwright.db-wal", "planwright.db-shm"] {
            let _ = fs::remove_file(project.home.join(leftover));
        }
        fs::write(&file, &bytes).unwrap();
        project.run_with_input(&["plan", "import", "-"], two_files()).expect(1).says(cause).says("planwright.db");
        assert!(fs::read(&file).unwrap() == bytes);
    }
}

#[test]
fn a_home_that_cannot_be_made_is_named() {
    let project = Project::new();
    fs::write(&project.home, "a file").unwrap();
    project.run(&["plan", "list"]).expect(1).says("PLANWRIGHT_HOME");
    project.run(&["check-command", "ls"]).expect(0).prints("read-only\n");
}

/// Root may write anywhere, so it first gives that right up.
fn obeying_modes(project: &Project, arguments: &[&str]) -> Ran {
    if !rustix::process::geteuid().is_root() {
        return project.run(arguments);
    }
    let mut modest = project.program("setpriv");
    modest.args(["--bounding-set=-dac_override", Project::BINARY]).args(project.model_arguments()).args(arguments);
    modest.output().unwrap().into()
}

#[test]
fn a_read_only_home_is_named_before_anything_runs_and_loses_nothing() {
    let model = super::writes_both();
    let project = Project::with(&model);
    let id = project.import(&two_files());
    let chmod = |mode| Ran::from(project.program("chmod").args(["-R", mode]).arg(&project.home).output().unwrap());
    chmod("a-w").expect(0);
    for arguments in [&["plan", "run", &id][..], &["hello"]] {
        obeying_modes(&project, arguments).expect(1).says("writable").says("PLANWRIGHT_HOME");
    }
    assert!(model.requests().is_empty() && !project.has("a.txt"));
    chmod("u+w").expect(0);
    project.run(&["plan", "run", &id]).expect(0);
}

#[test]
fn a_missing_home_is_made_where_the_platform_keeps_data() {
    let project = Project::new();
    let user = project.user.join("not/yet/made");
    let mut command = project.command(&["plan", "list"]);
    Ran::from(command.env_remove("PLANWRIGHT_HOME").env("HOME", &user).output().unwrap()).expect(0);
    assert!(user.join(".local/share/planwright/planwright.db").exists());
}

#[test]
fn a_database_that_vanishes_mid_run_stops_it_before_a_change_that_could_not_be_undone() {
    let hold = Hold::default();
    let held = hold.clone();
    let model = worker(move |_| Reply::default().hold(&held).call("bash", json!({ "command": "echo alpha > a.txt" })));
    let mut project = Project::with(&model);
    let id = project.import(&two_files());
    let child = project.spawn(&["plan", "run", &id]);
    hold.wait_until_reached();
    fs::rename(project.home.join("planwright.db"), project.user.join("moved")).unwrap();
    hold.release();
    Ran::from(child.wait_with_output().unwrap()).expect(1).says("planwright.db is gone");
    assert!(!project.has("a.txt"));
    fs::rename(project.user.join("moved"), project.home.join("planwright.db")).unwrap();
    let model = super::writes_both();
    project.use_model(&model);
    project.run(&["plan", "run", &id]).expect(0).prints("2 proved");
}

/// A limit on the size of files stands in for a full disk, which would need a mount.
fn with_small_disk(project: &Project, kibibytes: u32, arguments: &[&str]) -> Ran {
    let script = format!("trap '' XFSZ; ulimit -f {kibibytes}; exec \"$@\"");
    let mut limited = project.program("bash");
    limited.args(["-c", &script, "bash", Project::BINARY]).args(project.model_arguments()).args(arguments);
    limited.output().unwrap().into()
}

#[test]
fn when_the_disk_is_full_what_was_saved_stays() {
    let model = Model::answering(|_| say(&"A long answer. ".repeat(100_000)));
    let project = Project::with(&model);
    let id = project.import(&two_files());
    with_small_disk(&project, 600, &["the question"]).expect(1).says("full");
    assert_eq!(project.tasks(&id, "title"), ["Write a", "Write b"]);
    project.run(&["sessions"]).expect(0).prints("the question");
}

#[test]
fn a_workspace_that_vanishes_mid_run_stops_it_and_is_not_made_again() {
    let hold = Hold::default();
    let held = hold.clone();
    let model = worker(move |_| {
        Reply::default().hold(&held).call("write_file", json!({ "path": "a.txt", "content": "alpha" }))
    });
    let project = Project::with(&model);
    let id = project.import(&two_files());
    let child = project.spawn(&["plan", "run", &id]);
    hold.wait_until_reached();
    fs::rename(&project.root, project.user.join("moved")).unwrap();
    hold.release();
    Ran::from(child.wait_with_output().unwrap()).expect(1).says("is gone");
    fs::rename(project.user.join("moved"), &project.root).unwrap();
    assert_eq!(project.tasks(&id, "status"), ["Pending", "Pending"]);
}

#[test]
fn an_undo_that_cannot_be_written_has_not_happened() {
    let model = worker(|_| bash("rm big; touch small"));
    let project = Project::with(&model);
    project.write("big", "x".repeat(3 << 20));
    let id = project.import(&super::plan(&["Delete it"]));
    project.run(&["plan", "run", &id]).expect(0);
    with_small_disk(&project, 2_000, &["plan", "undo", &id]).expect(1).says("big");
    assert_eq!((project.has("small"), project.plan(&id)["status"].as_str()), (true, Some("Completed")));
    project.run(&["plan", "undo", &id]).expect(0);
    assert_eq!((project.read("big").len(), project.has("small")), (3 << 20, false));
}

#[test]
fn a_moved_projects_session_can_be_resumed() {
    let model = Model::answering(|_| say("Fine."));
    let mut project = Project::with(&model);
    let id = project.run(&["--json", "first words"]).expect(0).events("finished")[0]["session"].clone();
    let moved = project.root.with_file_name("moved");
    fs::rename(std::mem::replace(&mut project.root, moved.clone()), moved).unwrap();
    project.run(&["--resume", id.as_str().unwrap(), "second words"]).expect(0);
    project.run(&["--continue", "third words"]).expect(0);
    assert!(model.last_request().text().contains("first words"));
}

#[test]
fn a_long_answer_gets_through_a_pipe_that_does_not_block() {
    let model = Model::answering(|_| say(&"word ".repeat(200_000)));
    let project = Project::with(&model);
    let (reader, writer) = std::io::pipe().unwrap();
    rustix::io::ioctl_fionbio(&writer, true).unwrap();
    let mut child = project.command(&["talk"]).stdout(writer).spawn().unwrap();
    crate::support::wait_until("the pipe is full", || rustix::io::ioctl_fionread(&reader).unwrap() >= 16_384);
    assert_eq!(std::io::read_to_string(reader).unwrap().len(), 1_000_000);
    assert!(child.wait().unwrap().success());
}
