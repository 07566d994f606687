//! Commits that hold a plan's changes and nothing else.

use super::{plan, worker};
use crate::support::{Model, Project, Ran, bash};

#[test]
fn the_users_own_work_stays_uncommitted_even_in_the_same_file() {
    for (flags, subjects) in [(&[][..], "Greet the world\nStart\n"), (&["--per-task"], "Add a script\nShout\nStart\n")]
    {
        let model = worker(|task| {
            bash(if task == 1 {
                "sed -i s/one/ONE/ list.txt; rm old"
            } else {
                "echo hi > 'a b.sh'; chmod +x 'a b.sh'; touch x.log"
            })
        });
        let project = Project::with(&model);
        project
            .write("app/list.txt", "one\ntwo\nthree\nfour\n")
            .write("app/old", "")
            .write(".gitignore", "*.log\n")
            .commit_all();
        project.write("app/list.txt", "one\ntwo\nthree\nmine\n").write("app/staged", "").write("app/untracked", "");
        project.git(&["add", "app/staged"]);
        project.write("plan.md", plan(&["Shout", "Add a script"]));
        let in_app = |arguments: &[&str]| {
            Ran::from(project.command(arguments).current_dir(project.root.join("app")).output().unwrap())
        };
        in_app(&["plan", "import", "../plan.md"]).expect(0);
        in_app(&["plan", "run", "greet the world"]).expect(0);
        in_app(&[&["plan", "commit", "greet the world"], flags].concat()).expect(0).says("Committed");

        assert_eq!(project.git(&["log", "--format=%s"]), subjects);
        assert_eq!(project.git(&["show", "HEAD:app/list.txt"]), "ONE\ntwo\nthree\nfour\n");
        assert_eq!(
            project.git(&["ls-tree", "-r", "--format=%(objectmode) %(path)", "HEAD", "app"]),
            "100755 app/a b.sh\n100644 app/list.txt\n"
        );
        assert_eq!(
            project.git(&["status", "--porcelain", "app"]),
            " M app/list.txt\nA  app/staged\n?? app/untracked\n"
        );
        in_app(&["plan", "commit", "greet the world"]).expect(0).says("no changes");
    }
}

#[test]
fn links_line_ends_and_a_file_that_becomes_a_folder_are_committed_as_git_would() {
    let model =
        worker(|_| bash("sed -i s/one/ONE/ dos.txt; ln -sf dos.txt link; rm was; mkdir was; echo new > was/file"));
    let project = Project::with(&model);
    project.write(".gitattributes", "/dos.txt eol=crlf\n").write("dos.txt", "one\r\ntwo\r\n").write("was", "a file");
    std::os::unix::fs::symlink("was", project.root.join("link")).unwrap();
    project.commit_all();
    let id = project.import(&plan(&["Rearrange"]));
    project.run(&["plan", "run", &id]).expect(0);
    project.run(&["plan", "commit", &id]).expect(0);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_eq!(project.git(&["show", "HEAD:dos.txt", "HEAD:was/file", "HEAD:link"]), "ONE\ntwo\nnew\ndos.txt");
}

#[test]
fn outside_git_it_says_so() {
    let project = Project::new();
    project.run(&["plan", "commit", &project.import(&plan(&["Think"]))]).expect(1).says("not a git repository");
}

#[test]
fn it_never_ends_a_merge_or_swallows_a_nested_repository() {
    let model = worker(|_| bash("touch inner/file"));
    let project = Project::with(&model);
    project.commit_all().git(&["init", "-q", "inner"]);
    let id = project.import(&plan(&["Add a file"]));
    project.run(&["plan", "run", &id]).expect(0);
    project.run(&["plan", "commit", &id]).expect(1).says("inner, which is a repository of its own");
    project.write(".git/MERGE_HEAD", project.git(&["rev-parse", "HEAD"]));
    project.run(&["plan", "commit", &id]).expect(1).says("a merge is in progress");
    assert_eq!(project.git(&["log", "--format=%s"]), "Start\n");
}

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\nlast\n";

/// A repository with the file `f`, and a plan with a task for each command. With `dirty`, the user has an edit in `f`.
fn repository(commands: &'static [&str], tasks: usize, dirty: bool) -> (Model, Project, String) {
    let mut next = commands.iter();
    let model = worker(move |_| bash(next.next().unwrap()));
    let project = Project::with(&model);
    project.write("f", LINES).commit_all();
    if dirty {
        project.write("f", LINES.replace("last", "mine"));
    }
    let id = project.import(&plan(&["One", "Two", "Three"][..tasks]));
    (model, project, id)
}

/// All is committed but the user's own edit, and committing again does nothing.
#[track_caller]
fn commits_all(project: &Project, id: &str, flags: &[&str]) {
    project.run(&[&["plan", "commit", id], flags].concat()).expect(0);
    assert_eq!(project.git(&["show", "HEAD:f"]), project.read("f").replace("mine", "last"));
    assert_eq!(project.git(&["status", "--porcelain"]), if project.read("f").contains("mine") { " M f\n" } else { "" });
    project.run(&[&["plan", "commit", id], flags].concat()).expect(0).says("no changes");
}

fn in_every_way(story: impl Fn(bool, &[&str])) {
    for (dirty, flags) in [(false, &[][..]), (true, &[]), (true, &["--per-task"])] {
        story(dirty, flags);
    }
}

#[test]
fn a_committed_task_that_is_undone_and_done_otherwise_is_replaced() {
    in_every_way(|dirty, flags| {
        let (_model, project, id) = repository(&["sed -i 1aold f; touch old", "sed -i 5anew f"], 1, dirty);
        project.run(&["plan", "run", &id]).expect(0);
        commits_all(&project, &id, flags);
        project.run(&["plan", "undo", &id]).expect(0);
        project.run(&["plan", "run", &id]).expect(0);
        commits_all(&project, &id, flags);
    });
}

#[test]
fn each_commit_takes_up_where_the_last_left_off() {
    in_every_way(|dirty, flags| {
        let commands = &["sed -i 1ax f; echo a > a", "sed -i 5ay f; echo b >> a", "sed -i /y/d f; rm a"];
        let (_model, project, id) = repository(commands, 3, dirty);
        for code in [3, 3, 0] {
            project.run(&["plan", "run", &id, "--step"]).expect(code);
            commits_all(&project, &id, flags);
        }
    });
}

#[test]
fn changes_that_cancel_out_hide_none_before_them() {
    in_every_way(|dirty, flags| {
        let (_model, project, id) = repository(&["sed -i 1ax f", "sed -i 5ay f", "sed -i /y/d f"], 3, dirty);
        project.run(&["plan", "run", &id]).expect(0);
        commits_all(&project, &id, flags);
    });
}

#[test]
fn commits_and_resets_by_hand_are_followed() {
    in_every_way(|dirty, flags| {
        let (_model, project, id) = repository(&["sed -i 1ax f; touch a", "sed -i 5ay f"], 2, dirty);
        project.run(&["plan", "run", &id, "--step"]).expect(3);
        commits_all(&project, &id, flags);
        project.git(&["reset", "-q", "HEAD~"]);
        commits_all(&project, &id, flags);
        project.git(&["commit", "-q", "--amend", "-m", "Reworded"]);
        project.run(&["plan", "run", &id]).expect(0);
        commits_all(&project, &id, flags);
        project.git(&["reset", "-q", "--hard", "HEAD~2"]);
        project.run(&["plan", "commit", &id]).expect(0).says("no changes");
    });
}

#[test]
fn a_line_beside_the_users_own_is_committed_once() {
    let (_model, project, id) = repository(&["echo A >> f", "touch a"], 2, false);
    project.write("f", format!("{LINES}mine\n"));
    for code in [3, 0] {
        project.run(&["plan", "run", &id, "--step"]).expect(code);
        project.run(&["plan", "commit", &id]).expect(0);
        assert_eq!(project.git(&["show", "HEAD:f"]), format!("{LINES}A\n"));
    }
    project.git(&["reset", "-q", "--soft", "HEAD~2"]);
    project.git(&["commit", "-q", "-m", "Squashed"]);
    project.run(&["plan", "commit", &id]).expect(0).says("Left out");
    assert_eq!(project.git(&["log", "--format=%s"]), "Squashed\nStart\n");
}

#[test]
fn undoing_a_task_that_removed_the_users_work_does_not_commit_that_work() {
    for is_committed in [false, true] {
        let (_model, project, id) = repository(&["rm notes; sed -i -e /mine/d -e 1ax f; chmod +x f"], 1, false);
        project.write("notes", "private").write("f", format!("{LINES}mine\n"));
        project.run(&["plan", "run", &id]).expect(0);
        if is_committed {
            project.run(&["plan", "commit", &id, "--per-task"]).expect(0);
            assert_eq!(project.git(&["log", "--format=%s"]), "One\nStart\n");
        }
        project.run(&["plan", "undo", &id]).expect(0);
        project.run(&["plan", "commit", &id]).expect(0);
        assert_eq!(project.git(&["diff", ":/Start", "HEAD"]), "");
    }
}

#[test]
fn the_users_index_never_reverts_the_commit() {
    let (_model, project, id) = repository(&["sed -i 1aA f; echo raw > g", "sed -i s/A/B/ f"], 2, true);
    project.write(".git/hooks/pre-commit", "#!/bin/sh\necho formatted > g; git add g\n");
    project.program("chmod").args(["+x", ".git/hooks/pre-commit"]).status().unwrap();
    project.run(&["plan", "run", &id, "--step"]).expect(3);
    project.git(&["add", "f"]);
    project.run(&["plan", "run", &id]).expect(0);
    project.run(&["plan", "commit", &id]).expect(0);
    assert_eq!(project.git(&["status", "--porcelain"]), "M  f\n");
    assert_eq!(project.git(&["show", "HEAD:f"]), project.read("f").replace("mine", "last"));
}

#[test]
fn an_edit_of_the_plans_own_lines_stays_uncommitted_with_a_warning() {
    let (_model, project, id) = repository(&["seq 5 > new"], 1, false);
    project.run(&["plan", "run", &id]).expect(0);
    project
        .write("new", "1\n2\n4\n5\n")
        .run(&["plan", "commit", &id])
        .expect(0)
        .says("lines in new have been changed since");
    assert_eq!(project.git(&["show", "HEAD:new"]), "1\n2\n3\n4\n5\n");
}

#[test]
fn a_completed_task_is_committed_whole_though_a_failed_one_changed_its_lines() {
    let model = worker(|task| bash(if task == 1 { "echo A >> f; echo x > x" } else { "sed -i s/A/A2/ f" }));
    let project = Project::with(&model);
    let id = project.write("f", LINES).commit_all().import(&plan(&["One", "Two ;; Check: `false`"]));
    project.run(&["plan", "run", &id]).expect(1);
    project.git(&["add", "-N", "x"]);
    project.run(&["plan", "commit", &id]).expect(0);
    assert_eq!(
        (project.git(&["show", "HEAD:f"]), project.git(&["status", "-s"])),
        (format!("{LINES}A\n"), " M f\n".into())
    );
}
