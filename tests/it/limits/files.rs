//! Settings, instructions and skills, which a cloned repository can bring along.

use super::*;

const FILE: &str = "A settings, skill or instruction file";

#[test]
fn the_users_settings_are_read_up_to_the_limit() {
    let (_model, project) = talking();
    run(project.configure(&"#".repeat(stated(FILE))), &["hello"]).expect(0);
    let refused = run(project.configure(&"#".repeat(stated(FILE) + 1)), &["hello"]).says(&mib(stated(FILE)));
    assert_ne!(refused.code, Some(0));
}

#[test]
fn a_projects_huge_files_are_left_out() {
    let (_model, project) = talking();
    let names = ["AGENTS.md", ".mcp.json", ".planwright/config.toml", ".claude/skills/a/SKILL.md"];
    names.iter().for_each(|name| sparse(&project.root.join(name), 1 << 32));
    let warnings = run(&project, &["hello"]).expect(0).stderr;
    for name in names {
        assert!(warnings.lines().any(|line| line.contains(name) && line.contains(&mib(stated(FILE)))), "{warnings}");
    }
}

#[test]
fn a_projects_deeply_nested_files_overflow_nothing() {
    let (_model, project) = talking();
    let aliases = numbered(12, |level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
    project
        .write(".claude/skills/deep/SKILL.md", format!("---\nx:\n  {}a\n---\nText", "- ".repeat(DEEP)))
        .write(".claude/skills/wide/SKILL.md", format!("---\na0: &a0 [x]\n{aliases}---\nText"))
        .write(".planwright/config.toml", format!("jobs = {}", "[".repeat(DEEP)))
        .write(".mcp.json", format!("{{\"mcpServers\": {{\"a\": {}", "[".repeat(DEEP)))
        .write("AGENTS.md", format!("{}@a.md", ">".repeat(DEEP)));
    run(&project, &["hello"]).expect(0).says("config.toml, line 1").says(".mcp.json, line 1");
}

#[test]
fn instructions_are_cut_by_file_and_in_all() {
    let ((model, project), each, all) = (talking(), stated("Instructions in one file"), stated("All instructions"));
    project.write("AGENTS.md", numbered(5, |number| format!("@{number}.md\n")));
    (1..=5).for_each(|number| _ = project.write(&format!("{number}.md"), "~".repeat(each * 2)));
    run(&project, &["hello"]).expect(0).says(&format!("{} KiB a file and {} KiB in all", each >> 10, all >> 10));
    assert!((all - 100..all + 100).contains(&model.last_request().text().matches('~').count()));
}

#[test]
fn includes_and_skills_are_counted() {
    let ((model, project), levels) = (talking(), stated("Includes in instructions"));
    project.write("AGENTS.md", "@1.md");
    (1..10).for_each(|level| _ = project.write(&format!("{level}.md"), format!("Included. @{}.md", level + 1)));
    let skills = stated("Skills, commands or templates");
    (0..=skills).for_each(|number| _ = project.write(&format!(".claude/skills/s{number}/SKILL.md"), "A skill"));
    run(&project, &["hello"]).expect(0).says(&format!("first {skills} "));
    assert_eq!(model.last_request().text().matches("Included.").count(), levels);
}

#[test]
fn a_list_of_too_many_servers_starts_none() {
    let ((_model, project), limit) = (talking(), stated("Servers in one `mcp.json`"));
    let servers = numbered(limit, |number| format!(r#""s{number}": {{"command": "true"}},"#));
    project.write(".mcp.json", format!(r#"{{"mcpServers": {{{servers} "last": {{"command": "true"}}}}}}"#));
    run(&project, &["hello"]).expect(0).says(&format!("limit of {limit}"));
}

#[test]
fn a_custom_command_cannot_multiply_its_arguments_without_end() {
    let ((model, project), limit) = (talking(), stated("A custom command, filled in"));
    project.write(".claude/commands/many.md", "$1".repeat(50_000));
    run(&project, &[&format!("/many {}", "x".repeat(50_000))]).expect(0);
    assert!((limit..limit + limit / 10).contains(&model.last_request().latest().len()));
}

#[test]
fn the_manual_states_what_snapshots_hold() {
    let limits = planwright::workspace::Limits::default();
    for (what, figure) in [
        ("A file in a snapshot", limits.file_bytes),
        ("An ignored file in a snapshot", limits.ignored_file_bytes),
        ("New bytes in one snapshot", limits.snapshot_bytes),
        ("Files and folders in a workspace", limits.files as u64),
        ("Earlier versions of a workspace", limits.history_bytes),
    ] {
        assert_eq!(stated(what) as u64, figure, "{what}");
    }
}
