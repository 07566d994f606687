//! In real projects, a check in a copy tests the copy, whether or not it can be mounted over the original.

use std::{ffi::OsString, process::Command};

use planwright::safety::sandbox;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::desk::{picture, sh};
use crate::support::{Model, Project, Ran, say, write};

/// A project, and two independent tasks whose checks fail until their files are written.
struct Case {
    needs: &'static str,
    setup: &'static str,
    /// The file, its new content and the check.
    tasks: [(&'static str, &'static str, &'static str); 2],
    /// Why there can be no copy at a path of its own.
    refusal: Option<&'static str>,
}

/// The test of `data` has the project's path built in, and is not rebuilt for a change of that file.
const CARGO: Case = Case {
    needs: "cargo --version",
    setup: r#"mkdir src; echo old > data; echo 'pub const VALUE: u8 = 0;' > src/value.rs
        printf '[package]\nname = "sample"\nedition = "2021"\n[lib]\ndoctest = false\n' > Cargo.toml
        echo 'pub mod value;
            #[test] fn code() { assert_eq!(value::VALUE, 1); }
            #[test] fn data() { assert_eq!(std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/data")).unwrap(), b"new"); }' > src/lib.rs
        env -u CARGO_TARGET_DIR cargo test -q --offline --no-run"#,
    tasks: [
        ("data", "new", "cargo test --offline data"),
        ("src/value.rs", "pub const VALUE: u8 = 1;\n", "cargo test --offline code"),
    ],
    refusal: None,
};

/// The `.pth` file is what `pip install -e .` writes for this layout.
const PYTHON: Case = Case {
    needs: "python3 -m venv --help",
    setup: "mkdir -p src/sample; echo 'VALUE = 0' | tee src/sample/a.py src/sample/b.py; python3 -m venv --without-pip .venv
        echo $PWD/src > $(echo .venv/lib/*/site-packages)/__editable__.sample-1.0.pth",
    tasks: [
        ("src/sample/a.py", "VALUE = 1\n", ".venv/bin/python -c 'import sample.a; assert sample.a.VALUE'"),
        ("src/sample/b.py", "VALUE = 1\n", ".venv/bin/python -c 'import sample.b; assert sample.b.VALUE'"),
    ],
    refusal: Some("cannot mount a copy"),
};

/// npm links a workspace's packages relatively, and `npm link` absolutely.
const NODE: Case = Case {
    needs: "node --version",
    setup: "mkdir -p packages/a packages/b node_modules; echo {} > package.json
        echo 'module.exports = 1' | tee packages/a/index.js packages/b/index.js
        ln -s ../packages/a node_modules/a; ln -s $PWD/packages/b node_modules/b",
    tasks: [
        ("packages/a/index.js", "module.exports = 0\n", r#"node -e 'process.exit(require("a"))'"#),
        ("packages/b/index.js", "module.exports = 0\n", r#"node -e 'process.exit(require("b"))'"#),
    ],
    refusal: None,
};

impl Case {
    fn holds(&self) {
        if !Command::new("sh").args(["-c", self.needs]).output().unwrap().status.success() {
            return println!("skipped: `{}` fails", self.needs);
        }
        for mounts in [true, false] {
            if mounts && !sandbox::can_mount() {
                println!("skipped in part: this system has no user namespaces");
                continue;
            }
            self.is_rehearsed_and_run(mounts);
        }
    }

    fn is_rehearsed_and_run(&self, mounts: bool) {
        let tasks = self.tasks;
        let model = Model::answering(move |request| match request.new_task() {
            Some(number) => write(tasks[number as usize - 1].0, tasks[number as usize - 1].1),
            None => say("Done."),
        });
        let project = Project::with(&model);
        sh(&project.root, self.setup);
        let describe = |number: usize| {
            let (file, _, check) = tasks[number - 1];
            format!("### {number}. Change {file}\n- Depends on: none\n- Files: `{file}`\n- Check: `{check}`\n")
        };
        let plan = format!("# Two changes\n\n## Tasks\n\n{}\n{}", describe(1), describe(2));
        let refusal = self.refusal.filter(|_| !mounts);

        let before = picture(&project.root);
        let rehearsal = run(&project, &["plan", "run", &project.import(&plan), "--rehearse"], mounts);
        match refusal {
            Some(reason) => rehearsal.expect(1).says(reason),
            None => rehearsal.expect(0),
        };
        assert!(picture(&project.root) == before, "the rehearsal changed the workspace");

        let (id, asked) = (project.import(&plan), model.requests().len());
        let ran = run(&project, &["plan", "run", &id, "--jobs", "2"], mounts).expect(0);
        assert_eq!(ran.stderr.contains("wrong code"), refusal.is_some(), "{}", ran.stderr);
        assert_eq!(project.tasks(&id, "evidence"), ["proved", "proved"]);
        assert_eq!(model.requests().len() - asked, 4, "a task was repaired or run again:\n{}", ran.stderr);
        assert!(picture(&project.home.join("copies")).is_empty());
    }
}

fn run(project: &Project, arguments: &[&str], mounts: bool) -> Ran {
    let mut command = project.command(arguments);
    // The toolchain stays where it is, though the test has a home of its own.
    let default = || std::env::home_dir().map(|home| OsString::from(home.join(".rustup")));
    command.envs(std::env::var_os("RUSTUP_HOME").or_else(default).map(|home| ("RUSTUP_HOME", home)));
    command.envs(std::env::var_os("RUSTUP_TOOLCHAIN").map(|name| ("RUSTUP_TOOLCHAIN", name)));
    // A filter stays with the thread that takes it on, and with what that thread starts.
    let start = move || {
        if !mounts {
            let (rules, refuse) = ([(libc::SYS_unshare, Vec::new())].into(), SeccompAction::Errno(libc::EPERM as u32));
            let filter =
                SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into().unwrap());
            seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        }
        command.output().unwrap().into()
    };
    std::thread::spawn(start).join().unwrap()
}

#[test]
fn cargo_with_a_warm_target_folder() {
    CARGO.holds();
}

#[test]
fn python_with_an_editable_install() {
    PYTHON.holds();
}

#[test]
fn node_with_linked_packages() {
    NODE.holds();
}
