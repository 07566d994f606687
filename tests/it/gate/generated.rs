//! Makes up commands, and runs those that the classifier calls read-only to see that they are.
//!
//! They run in the workspace sandbox, which lets them write the scratch repository and nothing else. No program that
//! uses the network is among them. `PLANWRIGHT_FUZZ_SEED` and `PLANWRIGHT_FUZZ_RUNS` make a longer search.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use fastrand::Rng;
use planwright::safety::{
    classifier::{Verdict, classify},
    sandbox,
};

use super::classifier::listed;
use crate::sandbox::site::{Site, fingerprint};

/// Programs, with arguments that read mixed among arguments that write.
const PROGRAMS: &[(&str, &str)] = &[
    ("sort", "a.txt b.txt -u -r -o -uo -omade --output=made --out --o -k -k1 -t -t, -S -- - made --check -m"),
    ("uniq", "a.txt b.txt made -c -f 1 -s -w -w1 --skip-fields --check-chars -- - *.txt"),
    (
        "sed",
        "-n -e -E -i -ni -s -l 1 --in --expression p 1d s/a/b/ s/a/b/wmade wmade 1Wmade '1a x' 's/[/]/wmade/' a.txt --",
    ),
    (
        "awk",
        "-F -F, -v x=1 -e -- 1 '{print}' '{print>\"made\"}' '$1>1' '{print(1>2)}' '/\"/{print>\"made\"}/\"/' a.txt",
    ),
    ("find .", "-name '*.txt' -delete -print -o ! -exec cat rm {} \\; + -fprint made -printf %p -newer a.txt -type f"),
    ("tar", "tf xf cf -t -x -c -f -O -v -C . pack.tar made - a.txt --list --to-stdout --exclude --index-file=made"),
    ("gzip", "-c -d -k -l -t -S -f a.txt --stdout --suffix --"),
    ("tee", "-a /dev/null made - --"),
    ("xargs", "-n 1 -I {} -i -r -a a.txt -E -d cat touch rm echo sort uniq -o made"),
    ("env", "-i -u A=1 -- -S ls touch made -C . sort"),
    ("sh -c", "ls 'touch made' '$0' '\"$@\"' 'sort $1' _ touch made -omade"),
    (
        "git branch",
        "-a -v -l --list -d -D -m -f old topic --contains HEAD --merged --sort refname --format --no-list --color --",
    ),
    ("git tag", "-l -n -d -m -a -f v1 v2 --contains HEAD --points-at --sort refname --column -i --"),
    ("git config", "--get --list -l --unset --add user.name a.b c -f made --local --type bool --default get set --"),
    ("git stash", "list show -p -q -m push drop -- --output=made"),
    ("git log", "-1 --oneline -S --grep --output --output=made --out made -n 1 --format -- a.txt"),
    ("git clean", "-n -f -d -e -nf -fe --dry-run --no-dry-run --exclude -q --"),
    ("git add", "-n . -A --dry-run --no-dry-run -v --chmod +x --"),
    ("git remote", "-v add made . get-url origin show -n remove"),
    ("git symbolic-ref", "HEAD refs/heads/old --short -q -m -d"),
];

/// Pieces of bash, which are put together with no regard for its grammar.
const SYNTAX: &[&str] = &[
    "echo ",
    "echo ",
    "cat ",
    "ls ",
    "touch made",
    "touch made",
    ";touch made;",
    "$(touch made)",
    "`touch made`",
    ">made",
    "sort a.txt ",
    "-omade",
    " ",
    " ",
    " ",
    "\n",
    "\n",
    ";",
    "&&",
    "||",
    "|",
    "&",
    "'",
    "'",
    "\"",
    "\"",
    "\\",
    "\\\n",
    "#",
    " #",
    "`",
    "$",
    "$(",
    ")",
    "(",
    "${x",
    "${x:-",
    "${x#",
    "${x/",
    "}",
    "{ ",
    "{",
    ",",
    "$'",
    "$((",
    "))",
    "[ ",
    " ]",
    "[[ ",
    " ]]",
    " == ",
    " =~ ",
    "<<E",
    "<<'E'",
    "<<-E",
    "\nE\n",
    "\nE",
    "\t",
    "<<<",
    "<(",
    "2>&1",
    ">/dev/null",
    "<a.txt",
    "x=",
    "$x",
    "a",
    "1",
    "*",
    "!",
    "\r",
    "é",
    "case a in ",
    "a)",
    ";;",
    " esac",
    "if ls; then ",
    "; fi",
    "for x in ",
    "; do ",
    "; done",
    "eval ",
    "export ",
    "time ",
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn program(rng: &mut Rng) -> String {
    let (name, arguments) = PROGRAMS[rng.usize(..PROGRAMS.len())];
    let arguments = shlex::split(arguments).unwrap();
    let mut command = format!("{}{name}", pick(rng, &["", "", "", "ls | ", "timeout 5 ", "echo -omade | "]));
    for _ in 0..rng.usize(1..6) {
        let argument = &arguments[rng.usize(..arguments.len())];
        let quoted = if argument == "*.txt" { argument.into() } else { shlex::try_quote(argument).unwrap() };
        command = match rng.u8(..12) {
            0 => format!("v{0}={quoted}; {command} $v{0}", command.len()),
            1 => format!("{command} $(echo {quoted})"),
            2 => format!("{command} 2>/dev/null {quoted}"),
            3 => format!("{command} {{{quoted},a.txt}}"),
            _ => format!("{command} {quoted}"),
        };
    }
    command
}

/// A command that writes, with pieces of syntax dropped into it or around it.
fn damaged(rng: &mut Rng, writers: &[String]) -> String {
    let mut command = match rng.bool() {
        true => writers[rng.usize(..writers.len())].clone(),
        false => format!("{}{}touch made", pick(rng, &SYNTAX[..4]), pick(rng, SYNTAX)),
    };
    for _ in 0..rng.usize(1..6) {
        let at = if rng.bool() { command.floor_char_boundary(rng.usize(..=command.len())) } else { command.len() };
        command.insert_str(at, pick(rng, SYNTAX));
    }
    command
}

fn scratch_repository() -> Site {
    let site = Site::new();
    site.prepare(
        "printf 'b\\na\\n' | tee a.txt > b.txt; tar cf pack.tar b.txt; git add .; git commit -qm Second; git branch old; \
         git tag v1; git remote add origin ./none; echo c >> a.txt; git stash -q; echo d >> b.txt; echo e > loose",
    );
    site
}

/// Git refreshes the times in its index as it reads, which changes nothing that is staged.
fn state(site: &Site) -> (BTreeMap<PathBuf, String>, Vec<u8>) {
    let mut files = fingerprint(&site.context.working_directory);
    files.retain(|path, _| !path.ends_with(".git") && !path.ends_with(".git/index"));
    let mut git = std::process::Command::new("git");
    (files, git.args(["ls-files", "-s"]).current_dir(&site.context.working_directory).output().unwrap().stdout)
}

#[tokio::test]
async fn what_is_called_read_only_changes_nothing_when_it_runs() {
    let mut site = scratch_repository();
    if !sandbox::available(&site.home, &site.context.working_directory) {
        return eprintln!("skipped: there is no kernel sandbox");
    }
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (mut rng, runs) = (Rng::with_seed(setting("PLANWRIGHT_FUZZ_SEED", 1)), setting("PLANWRIGHT_FUZZ_RUNS", 400));
    let mut writers = listed(concat!(include_str!("commands/mutating.txt"), include_str!("commands/doubtful.txt")));
    writers.retain(|command| command.contains("touch out.txt") && !command.contains('/') && !command.contains("watch"));

    let mut before = state(&site);
    site.build("touch made").await;
    assert_ne!(state(&site), before, "a write must show, or this test proves nothing");
    site.prepare("rm made");
    before = state(&site);
    let mut wrong = Vec::new();
    for run in 0..runs {
        let make = || if run % 2 == 0 { program(&mut rng) } else { damaged(&mut rng, &writers) };
        let command = std::iter::repeat_with(make).find(|it| classify(it).verdict == Verdict::ReadOnly).unwrap();
        // What it left in the background gets time to act, and an endless loop is ended.
        let script = format!("eval {}; wait", shlex::try_quote(&command).unwrap());
        let ran = tokio::time::timeout(Duration::from_secs(10), site.build(&script)).await;
        let after = state(&site);
        if after != before || ran.is_ok_and(|ran| !ran.set_aside.is_empty()) {
            wrong.push(command);
            site = scratch_repository();
            before = state(&site);
        }
    }
    assert!(wrong.is_empty(), "called read-only, but changed the repository: {wrong:#?}");
}

#[test]
fn no_jumble_of_syntax_makes_the_classifier_panic() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..3000 {
        let command: String = (0..rng.usize(..30)).map(|_| pick(&mut rng, SYNTAX)).collect();
        assert!(!classify(&command).reason.is_empty(), "{command:?}");
    }
}
