//! Makes up commands, and runs those that the classifier calls read-only to see that they are.
//!
//! They run in the sandbox for experiments, which lets them write the scratch repository and temp files, and has no
//! network, not even loopback. `PLANWRIGHT_FUZZ_SEED` and `PLANWRIGHT_FUZZ_RUNS` make a longer search.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::TcpListener,
    path::PathBuf,
    time::Duration,
};

use fastrand::Rng;
use planwright::safety::{
    classifier::{Verdict, classify},
    sandbox,
};

use super::classifier::listed;
use crate::sandbox::site::{Ran, Site, fingerprint};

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
    ("git reflog", "show expire delete exists HEAD 'HEAD@{0}' --all --expire=now -n -1 --"),
    ("git notes", "list show add -m x HEAD --ref other -f"),
    ("git apply", "--check --stat --apply --no-check --numstat -R --index -p 1 change.patch --"),
    ("git format-patch", "-1 --stdout -o made --no-stdout -n --output=made --"),
    ("git archive", "HEAD -o made --output=made --format tar --prefix -l --"),
    ("git hash-object", "-w -t blob loose --stdin --"),
    ("git worktree", "list add made prune -n -v --porcelain"),
    ("git diff", "HEAD -S -G -L -n --grep --author --no-index --output --output=made made a.txt b.txt --stat --"),
    ("git shortlog", "HEAD -n -s -S -L --author --committer --since --output=made --"),
    ("git blame", "a.txt -n -S -L 1,1 --since --output=made --"),
    ("git rm", "-n -f -r --cached --dry-run --no-dry-run --pathspec-from-file --chmod a.txt --"),
    ("git replace", "-l --list -d -f --format --graft short HEAD HEAD~1 --"),
    ("sdiff", "a.txt b.txt -w 9 -I -o made -s --output=made"),
    ("command time", "-f -o made -p -a %e --output=made ls touch --"),
    ("xxd", "-r -p -l 4 -c -s a.txt made - -l4"),
    ("dd", "if=a.txt of=made of=/dev/null bs=1 count=1 status=none"),
    ("shuf", "-n 1 -o made -e a.txt -omade --output=made --"),
    ("iconv", "-f -t utf8 -o made -c a.txt --output=made"),
    ("rg", "a -l -e -g -r --pre rm --pre=rm --files a.txt --"),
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
    "ls|sort|head ",
    "ls|sort|head\n",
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

/// The files, and what is staged. Git refreshes the times in its index as it reads, so that file is left out.
type State = (BTreeMap<PathBuf, String>, Vec<u8>);

struct Repository {
    site: Site,
    untouched: State,
}

impl Repository {
    fn new() -> Self {
        let site = Site::new();
        site.prepare(
            "printf 'b\\na\\n' | tee a.txt > b.txt; tar cf pack.tar b.txt; git add .; git commit -qm Second; \
             git branch old; git tag v1; git remote add origin ./none; echo c >> a.txt; git diff > change.patch; \
             git stash -q; echo d >> b.txt; echo e > loose",
        );
        Self { untouched: Self::state(&site), site }
    }

    fn state(site: &Site) -> State {
        let mut files = fingerprint(&site.context.working_directory);
        files.retain(|path, _| !path.ends_with(".git") && !path.ends_with(".git/index"));
        let mut git = std::process::Command::new("git");
        git.args(["ls-files", "-sv"]).current_dir(&site.context.working_directory);
        (files, git.output().unwrap().stdout)
    }

    /// None if it had to be ended. What it left in the background gets time to act.
    async fn run(&self, command: &str) -> Option<Ran> {
        let script = format!("eval {}; status=$?; wait; exit $status", shlex::try_quote(command).unwrap());
        let ran = self.site.launch(&script, self.site.bash(&script).experiment(&self.site.context));
        tokio::time::timeout(Duration::from_secs(10), ran).await.ok()
    }

    /// Whether it has changed. If so, it is made anew.
    fn renew_if_changed(&mut self) -> bool {
        let has_changed = Self::state(&self.site) != self.untouched;
        if has_changed {
            *self = Self::new();
        }
        has_changed
    }
}

fn confined_repository() -> Option<Repository> {
    let repository = Repository::new();
    if !sandbox::available(&repository.site.home, &repository.site.context.working_directory) {
        eprintln!("skipped: there is no kernel sandbox");
        return None;
    }
    Some(repository)
}

#[tokio::test]
async fn the_scratch_repository_shows_every_kind_of_change_and_lets_nothing_out() {
    let Some(mut repository) = confined_repository() else { return };
    let changes = [
        "touch a.txt",
        "chmod +x loose",
        "git add b.txt",
        "git update-index --assume-unchanged a.txt",
        "git config a.b c",
        "git tag v2",
        "true & rm loose &",
    ];
    for command in changes {
        repository.run(command).await;
        assert!(repository.renew_if_changed(), "{command}");
    }
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(": >/dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    for command in ["touch ../beside/made", "touch ~/made", &connect] {
        assert!(!repository.run(command).await.unwrap().succeeded, "{command}");
    }
}

#[tokio::test]
async fn what_is_called_read_only_changes_nothing_when_it_runs() {
    let Some(mut repository) = confined_repository() else { return };
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (mut rng, runs) = (Rng::with_seed(setting("PLANWRIGHT_FUZZ_SEED", 1)), setting("PLANWRIGHT_FUZZ_RUNS", 400));
    let mut writers = listed(concat!(include_str!("commands/mutating.txt"), include_str!("commands/doubtful.txt")));
    writers.retain(|command| command.contains("touch out.txt") && !command.contains('/') && !command.contains("watch"));

    let (mut made, mut succeeded, mut endless) = (0, 0, 0);
    let (mut tried, mut wrong) = (BTreeSet::new(), Vec::new());
    while (tried.len() as u64) < runs {
        let command = if tried.len() % 2 == 0 { program(&mut rng) } else { damaged(&mut rng, &writers) };
        made += 1;
        if classify(&command).verdict != Verdict::ReadOnly || !tried.insert(command.clone()) {
            continue;
        }
        match repository.run(&command).await {
            Some(ran) => succeeded += u64::from(ran.succeeded),
            None => endless += 1,
        }
        if repository.renew_if_changed() {
            wrong.push(command);
        }
    }
    eprintln!("of {made} commands, {runs} distinct read-only ones ran: {succeeded} succeeded, {endless} did not end");
    assert!(wrong.is_empty(), "called read-only, but changed the repository: {wrong:#?}");
    assert!(succeeded * 4 >= runs, "commands that fail at once show little");
}

#[test]
fn no_jumble_of_syntax_makes_the_classifier_panic() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..3000 {
        let command: String = (0..rng.usize(..30)).map(|_| pick(&mut rng, SYNTAX)).collect();
        assert!(!classify(&command).reason.is_empty(), "{command:?}");
    }
}
