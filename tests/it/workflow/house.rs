//! The shape of the source, and the pages that must stay true to the program.

use std::{fs, path::Path};

use planwright::workspace::list_files;
use regex::Regex;

use crate::support::Project;

/// From the top down. A module may import only those of later rows.
const LAYERS: [&[&str]; 8] = [
    &["cli"],
    &["tui", "acp"],
    &["engine"],
    &["llm", "tools", "store"],
    &["safety", "workspace"],
    &["config"],
    &["protocol"],
    &["plan"],
];

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path))
        .unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn sources() -> Vec<(String, String)> {
    let files = list_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), usize::MAX).into_iter();
    files.filter(|file| file.ends_with(".rs")).map(|file| (read(&format!("src/{file}")), file)).collect()
}

/// The first segment of each path after `crate::`, also within braces.
fn imported(source: &str) -> Vec<String> {
    let word =
        |text: &str| text.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect::<String>();
    let mut modules = Vec::new();
    for rest in source.split("crate::").skip(1) {
        modules.push(word(rest));
        let mut depth = 0;
        for (at, character) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match (depth, character) {
                (0, _) => break,
                (1, '{' | ',') => modules.push(word(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    modules.retain(|module| !module.is_empty());
    modules
}

#[test]
fn imports_only_point_down() {
    assert_eq!(imported("use crate::{a::{b, c}, d};\ncrate::e::f()"), ["a", "d", "e"]);
    let row = |module: &str| {
        LAYERS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("{module} is in no layer"))
    };
    for (source, file) in sources() {
        let Some((own, _)) = file.split_once('/') else { continue };
        for module in imported(&source) {
            assert!(module == own || row(&module) > row(own), "src/{file} imports {module}");
        }
    }
}

#[test]
fn each_file_says_its_job_and_keeps_to_the_house_rules() {
    let spawns = Regex::new(r"\bCommand::new\(").unwrap();
    for (source, file) in sources() {
        assert!(source.starts_with("//! "), "src/{file} does not start by saying its job");
        assert!(
            file.starts_with("cli/") || !source.contains("env::current_dir"),
            "src/{file} uses the current directory"
        );
        assert!(
            file.starts_with("safety/") || !spawns.is_match(&source),
            "src/{file} starts a process without the launcher"
        );
        let does_io = ["std::fs", "std::env", "tokio", "Utc::now"].iter().any(|name| source.contains(name));
        assert!(!(file.starts_with("plan/") && does_io), "src/{file} is not pure");
    }
}

#[test]
fn the_manual_names_every_command_option_and_event() {
    let project = Project::new();
    let help = |command: &[&str]| project.run(&[command, &["--help"]].concat()).expect(0).stdout;
    let (listed, option) = (Regex::new(r"(?m)^  ([a-z][a-z-]+)  ").unwrap(), Regex::new(r"--[a-z][a-z-]+").unwrap());
    let names = |text: &str| -> Vec<String> {
        listed
            .captures_iter(text)
            .map(|found| found[1].to_owned())
            .filter(|name| name != "help" && name != "planwright")
            .collect()
    };
    let (manual, mut pages) = (read("docs/command-line.md"), vec![help(&[])]);
    let commands = names(&pages[0]).into_iter().map(|name| vec![name]);
    for command in
        commands.chain(names(&help(&["plan"])).into_iter().map(|name| vec!["plan".into(), name])).collect::<Vec<_>>()
    {
        assert!(manual.contains(&format!("`{}", command.join(" "))), "the manual lacks {command:?}");
        pages.push(help(&command.iter().map(String::as_str).collect::<Vec<_>>()));
    }
    for found in option.find_iter(&pages.concat()) {
        assert!(manual.contains(found.as_str()), "the manual lacks {}", found.as_str());
    }

    let schema = project.run(&["schema"]).expect(0).json();
    let kinds = schema["oneOf"].as_array().unwrap();
    assert!(kinds.len() > 20);
    for kind in kinds {
        let name = kind["properties"]["type"]["const"].as_str().unwrap();
        assert!(read("docs/events.md").contains(&format!("`{name}`")), "the manual lacks the event {name}");
    }
    project.run(&["man"]).expect(0).prints("PLAN COMMANDS");
    project.run(&["completions", "bash"]).expect(0).prints("--on-drift");
}

#[test]
fn the_readme_lists_every_page_and_no_link_is_dead() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages: Vec<String> = list_files(&root.join("docs"), usize::MAX)
        .into_iter()
        .filter(|file| file.ends_with(".md"))
        .map(|file| format!("docs/{file}"))
        .collect();
    let link = Regex::new(r"\]\(([^):#]+)(#[^)]*)?\)").unwrap();
    for page in pages.iter().map(String::as_str).chain(["README.md"]) {
        assert!(
            page == "README.md" || read("README.md").contains(&format!("({page})")),
            "the README does not list {page}"
        );
        for found in link.captures_iter(&read(page)) {
            assert!(root.join(page).parent().unwrap().join(&found[1]).exists(), "{page} links to {}", &found[1]);
        }
    }
}
