//! The shape of the source.

use std::{fs, path::Path};

use planwright::workspace::list_files;
use regex::Regex;

/// From the top down. A module may import only those of later rows.
const LAYERS: [&[&str]; 9] = [
    &["cli"],
    &["tui", "acp"],
    &["engine"],
    &["llm", "tools", "store"],
    &["safety", "workspace"],
    &["repo"],
    &["config"],
    &["protocol"],
    &["plan"],
];

pub fn read(path: &str) -> String {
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
fn every_dependency_is_used() {
    let manifest: toml::Table = read("Cargo.toml").parse().unwrap();
    let code: String = sources().into_iter().map(|(source, _)| source).collect();
    for name in manifest["dependencies"].as_table().unwrap().keys() {
        assert!(code.contains(&format!("{}::", name.replace('-', "_"))), "nothing uses {name}");
    }
}
