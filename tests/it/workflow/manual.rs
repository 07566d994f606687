//! The pages that must stay true to the program.

use std::path::Path;

use planwright::workspace::list_files;
use regex::Regex;

use super::{house::read, tagged};
use crate::support::{Model, Project, Ran, say, write};

fn pages() -> Vec<String> {
    let docs = list_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("docs"), usize::MAX).into_iter();
    docs.filter(|file| file.ends_with(".md")).map(|file| format!("docs/{file}")).chain(["README.md".into()]).collect()
}

fn name_of(page: &str) -> &str {
    page.rsplit('/').next().unwrap()
}

fn anchors(text: &str) -> Vec<String> {
    let headings = text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    let is_dropped = |character: char| !character.is_alphanumeric() && !" -_".contains(character);
    headings.map(|heading| heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")).collect()
}

/// The page's code blocks in this language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let fenced = Regex::new(&format!(r"(?ms)^```{language}\n(.*?)^```$")).unwrap();
    fenced.captures_iter(&read(page)).map(|found| found[1].to_owned()).collect()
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
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    for page in &pages() {
        assert!(
            page == "README.md" || read("README.md").contains(&format!("({page})")),
            "the README does not list {page}"
        );
        for found in link.captures_iter(&read(page)) {
            let target = Path::new(page).with_file_name(if found[1].is_empty() { name_of(page) } else { &found[1] });
            assert!(root.join(&target).exists(), "{page} links to {}", &found[0]);
            if let Some(anchor) = found.get(2) {
                let anchors = anchors(&read(target.to_str().unwrap()));
                assert!(anchors.iter().any(|known| known == anchor.as_str()), "{page} links to {}", &found[0]);
            }
        }
    }
}

#[test]
fn every_example_of_a_command_or_a_setting_is_one_that_the_program_takes() {
    let (project, mut tried) = (Project::new(), 0);
    let call = Regex::new(r"(?m)(?:^|\| )planwright ([^|#>\n]*)").unwrap();
    for page in pages() {
        for found in call.captures_iter(&blocks(&page, "sh").concat()) {
            // With --help the arguments before it are read, and nothing runs.
            let mut arguments = shlex::split(&found[1]).unwrap();
            arguments
                .insert(arguments.iter().position(|word| word == "--").unwrap_or(arguments.len()), "--help".into());
            Ran::from(project.program(Project::BINARY).args(arguments).output().unwrap()).expect(0).prints("Usage:");
            tried += 1;
        }
        for settings in blocks(&page, "toml") {
            project.configure(&settings).run(&["plan", "list"]).expect(0);
            tried += 1;
        }
    }
    assert!(tried > 20, "{tried}");
}

#[test]
fn the_first_job_goes_as_its_page_says() {
    let page = "docs/getting-started.md";
    let plan = blocks(page, "markdown").remove(0);
    let model = Model::answering(move |request| match request.new_task() {
        Some(_) => write("cart.py", "def discount(price, percent):\n    return price - price * percent / 100\n"),
        None if request.system().contains("# Plan mode") => tagged(&plan),
        None => say("Done."),
    });
    let project = Project::with(&model);
    let options = shlex::try_join(project.model_arguments().iter().map(String::as_str)).unwrap();
    let job = blocks(page, "sh").into_iter().filter(|block| !block.contains("cargo")).collect::<String>();
    let script = format!("planwright() {{ \"$0\" {options} \"$@\"; }}\n{job}");
    let ran = Ran::from(project.program("bash").args(["-ec", &script, Project::BINARY]).output().unwrap());
    ran.expect(0).prints(&blocks(page, "text")[0]).prints("+    return price - price");
    assert!(project.read("shop/cart.py").contains("price + price"), "the undo takes it out again");
}
