//! Chat, planning and running, through the engine and the command line.

mod whole_job;

/// A plan whose tasks are each a title and its bullets, with `;;` between them.
fn plan(tasks: &[&str]) -> String {
    let tasks = (1..).zip(tasks).map(|(number, task)| format!("### {number}. {}\n\n", task.replace(" ;; ", "\n- ")));
    format!("# Greet the world\n\nSay hello.\n\n## Tasks\n\n{}", tasks.collect::<String>())
}

/// Two tasks that each make one file; the second depends on the first.
fn two_files() -> String {
    plan(&[
        "Write a ;; Files: `a.txt` ;; Check: `grep -q alpha a.txt`",
        "Write b ;; Files: `b.txt` ;; Check: `grep -q beta b.txt`",
    ])
}

fn tagged(plan: &str) -> crate::support::Reply {
    crate::support::say(&format!("Here it is.\n<plan>\n{plan}</plan>\n"))
}
