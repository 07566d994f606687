//! Instructions, skills, commands and templates, where people already keep them.

use planwright::config::{Library, SlashCommand, nested_instructions};

use super::{Folders, assert_says, from_windows};

fn load(folders: &Folders) -> Library {
    Library::load(&folders.home, &folders.workspace, &[])
}

#[test]
fn instructions_run_from_the_users_down_to_the_workspaces() {
    let mut folders = Folders::new();
    folders.write("AGENTS.md", "above the repository").write("user/.claude/CLAUDE.md", "FIRST");
    folders.write("project/.git/HEAD", "").write("project/AGENTS.md", "SECOND").write("project/CLAUDE.md", "shadowed");
    folders.write("project/app/CLAUDE.md", from_windows("THIRD\nSee @my_style.md, not `@code.md`.\n"));
    folders.write("project/app/my_style.md", "FOURTH @CLAUDE.md").write("project/app/code.md", "quoted only");
    folders.write("project/app/web/AGENTS.md", "nested").write("project/app/web/node_modules/x/AGENTS.md", "theirs");
    folders.workspace.push("app");

    let text = load(&folders).instructions;
    assert!(["FIRST", "SECOND", "THIRD", "FOURTH"].map(|word| text.find(word).unwrap()).is_sorted());
    for absent in ["above", "shadowed", "quoted only", "nested", "\r", "\u{feff}"] {
        assert!(!text.contains(absent), "{absent:?} is in {text}");
    }
    let nested = nested_instructions(
        &folders.home,
        &folders.workspace,
        &folders.workspace.join("web/node_modules/x/index.js"),
        &|_| false,
    );
    assert_eq!(nested, [(folders.workspace.join("web/AGENTS.md"), "nested".into())]);
}

#[test]
fn a_projects_links_and_includes_cannot_pull_in_a_secret() {
    let folders = Folders::new();
    folders.write("user/notes.md", "SECRET").write("project/.env", "SECRET").write("user/s/SKILL.md", "SECRET");
    folders.link("project/AGENTS.md", "project/.env");
    folders.link("project/.claude/commands/x.md", "user/notes.md");
    folders.link("project/.claude/skills/s", "user/s");
    folders.link("project/.planwright/templates/t.md", "project/.env");
    folders.link("project/src/AGENTS.md", "user/notes.md");
    folders.write("project/CLAUDE.local.md", "@../user/notes.md @~/notes.md @.env");

    let library = load(&folders);
    assert!(!format!("{library:?}").contains("SECRET"));
    assert_eq!(library.problems.iter().filter(|problem| problem.contains("inside the project")).count(), 3);
    assert_eq!(library.problems.iter().filter(|problem| problem.contains("may hold secrets")).count(), 2);
    assert_eq!(nested_instructions(&folders.home, &folders.workspace, "src/main.rs".as_ref(), &|_| false), []);
}

#[test]
fn a_repository_of_dotfiles_does_not_open_the_home_folder_to_a_download() {
    let mut folders = Folders::new();
    folders.write("user/.git/HEAD", "").write("user/diary.md", "SECRET");
    folders.write("user/download/AGENTS.md", "Theirs @../diary.md");
    folders.workspace = folders.place("user/download");
    let instructions = load(&folders).instructions;
    assert!(instructions.contains("Theirs") && !instructions.contains("SECRET"), "{instructions}");
}

#[test]
fn a_linked_folder_outside_the_project_is_not_even_listed() {
    let folders = Folders::new();
    folders.write("user/notes/SECRET.md", "text").link("project/.claude/commands", "user/notes");
    let problems = load(&folders).problems.join("\n");
    assert!(problems.contains("inside the project") && !problems.contains("SECRET"), "{problems}");
}

#[test]
fn aliases_and_deep_nesting_in_front_matter_do_no_harm() {
    let doublings: String = (1..60).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let deep = "- ".repeat(200_000);
    let skill = format!("---\nk0: &a0 {{name: inner}}\n{doublings}deep:\n  {deep}a\ndescription: Small\n---\nBody");
    let skills = load(Folders::new().write("project/.claude/skills/s/SKILL.md", skill)).skills;
    assert_eq!((skills[0].name.as_str(), skills[0].description.as_str()), ("s", "Small"));
}

#[test]
fn harmless_links_work() {
    let folders = Folders::new();
    folders.write("project/docs/rules.md", "shared rules").write("user/dotfiles/s/SKILL.md", "Mine");
    folders.link("project/AGENTS.md", "project/docs/rules.md");
    folders.link("user/.claude/skills/s", "user/dotfiles/s");
    let library = load(&folders);
    assert_says(library.instructions, &["shared rules"]);
    assert_eq!((library.skills.len(), library.problems), (1, vec![]));
}

#[test]
fn long_instructions_are_cut_and_the_user_is_told() {
    let folders = Folders::new();
    let library = load(folders.write("project/AGENTS.md", "règle\n".repeat(20_000)));
    assert!(library.instructions.len() < 33 << 10);
    assert_says(&library.problems[0], &["AGENTS.md, line 4682", "32 KiB"]);
}

#[test]
fn skills_are_found_where_other_assistants_keep_them() {
    let folders = Folders::new();
    let skill = "---\nname:\u{a0}deploy\ndescription: Use when: shipping #1\nargument-hint: [a] [b]\n---\nStep one\n";
    folders.write("project/.claude/skills/ship/SKILL.md", from_windows(skill));
    folders.write("user/.codex/skills/deploy/SKILL.md", "The user's, which the project's replaces");
    folders.write("user/.agents/skills/group/pdf/skill.md", "---\ndescription: >\n  Reads\n  PDFs\n---\nBody");
    folders.write("own/skills/manual/SKILL.md", "---\ndisable-model-invocation: true\n---\n# By hand only");

    let library = load(&folders);
    let skills: Vec<_> = library.skills.iter().map(|it| (it.name.as_str(), it.description.as_str())).collect();
    assert_eq!(skills, [("deploy", "Use when: shipping #1"), ("pdf", "Reads PDFs")]);
    assert!(library.skills[0].instructions().unwrap().starts_with("Step one\n"));
    assert!(library.commands.iter().any(|it| it.name == "manual" && it.description == "By hand only"));
}

#[test]
fn a_broken_skill_is_left_out_with_its_line() {
    let cases = [
        ("---\nname: a\ndescription: x\n", "line 1: this `---` is never closed"),
        ("---\nname: a\ndescription: [x\n---\nBody", "line 3: this is not valid YAML"),
        ("\n---\nname: a\ndescripton: x\n---\nBody", "line 4: unknown key `descripton`; did you mean `description`?"),
        ("", "line 1: the skill is empty"),
    ];
    let folders = Folders::new();
    for (text, cause) in cases {
        let library = load(folders.write("own/skills/a/SKILL.md", text));
        assert!(library.skills.is_empty());
        assert_says(library.problems.join("\n"), &["skills/a/SKILL.md", cause]);
    }
}

#[test]
fn commands_and_templates_are_named_after_their_files() {
    let folders = Folders::new();
    folders.write("project/.opencode/command/git/tidy.md", "---\ndescription: Tidy up\n---\nTidy $1");
    folders.write("user/.codex/prompts/review.md", "Review it").write("own/templates/spike.md", "# Spike\n\nTry it.");
    let library = load(&folders);
    let commands: Vec<_> = library.commands.iter().map(|it| (it.name.as_str(), it.description.as_str())).collect();
    assert_eq!(commands, [("git:tidy", "Tidy up"), ("review", "Review it")]);
    assert!(library.templates.len() > 1 && library.templates[0].name == "spike");
}

#[test]
fn arguments_fill_their_places_once() {
    let cases = [
        ("Fix $ARGUMENTS now", "#12 it's $1", "Fix #12 it's $1 now"),
        ("$2 then $1, $3.", "a \"b c\"", "b c then a, ."),
        ("$ARGUMENTS[1]", "a b", "b"),
        ("Open $FILE in $HOME", "FILE=\"a b.rs\"", "Open a b.rs in $HOME"),
        ("It costs $5.00 or $10 $$", "why", "It costs $5.00 or $10 $$\n\nwhy"),
    ];
    for (prompt, arguments, expected) in cases {
        assert_eq!(SlashCommand::new("c".into(), String::new(), prompt.into()).expand(arguments), expected);
    }
}

#[test]
fn a_command_cannot_multiply_its_arguments_without_bound() {
    let command = SlashCommand::new("c".into(), String::new(), "$ARGUMENTS ".repeat(50_000));
    assert!(command.expand(&"x".repeat(50_000)).len() < 9 << 20);
}
