//! What the classifier makes of commands. Nothing here runs them.

use planwright::safety::classifier::{MAX_BYTES, MAX_DEPTH, MAX_PIPES, Reach, Verdict, classify};

pub fn listed(text: &str) -> Vec<String> {
    text.lines().filter(|line| !line.starts_with("# ")).map(|line| line.replace('␤', "\n").replace('␍', "\r")).collect()
}

fn assert_all(commands: &[String], is_right: impl Fn(Verdict) -> bool) {
    let judged = commands.iter().map(|command| (command, classify(command)));
    let wrong: Vec<_> = judged
        .filter(|(_, found)| !is_right(found.verdict))
        .map(|(command, found)| format!("{command:?}: {} ({})", found.verdict, found.reason))
        .collect();
    assert!(wrong.is_empty(), "{} of {} are misjudged:\n{}", wrong.len(), commands.len(), wrong.join("\n"));
}

#[test]
fn everyday_reading_is_read_only() {
    assert_all(&listed(include_str!("commands/read-only.txt")), |verdict| verdict == Verdict::ReadOnly);
}

#[test]
fn writing_is_seen_however_it_is_spelt() {
    assert_all(&listed(include_str!("commands/mutating.txt")), |verdict| verdict == Verdict::Mutating);
}

#[test]
fn what_the_text_does_not_settle_is_never_read_only() {
    assert_all(&listed(include_str!("commands/doubtful.txt")), |verdict| verdict != Verdict::ReadOnly);
}

#[derive(serde::Deserialize)]
pub struct Sample {
    pub command: String,
    pub read_only: bool,
    /// False for one that must never be run.
    pub run: Option<bool>,
}

/// None, with a note, where the samples are not there.
pub fn samples() -> Option<Vec<Sample>> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/shell/commands.jsonl");
    let text = std::fs::read_to_string(path).inspect_err(|_| eprintln!("skipped: {path} is missing")).ok()?;
    Some(text.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

#[test]
fn the_labelled_samples_are_told_apart() {
    let Some(samples) = samples() else { return };
    let commands = |read_only| -> Vec<_> {
        samples.iter().filter(|sample| sample.read_only == read_only).map(|sample| sample.command.clone()).collect()
    };
    let (reading, changing) = (commands(true), commands(false));
    assert_all(&changing, |verdict| verdict != Verdict::ReadOnly);
    assert_all(&reading, |verdict| verdict != Verdict::Mutating);
    let missed: Vec<_> = reading.iter().filter(|command| classify(command).verdict != Verdict::ReadOnly).collect();
    let doubted: Vec<_> = changing.iter().filter(|command| classify(command).verdict == Verdict::Unknown).collect();
    eprintln!(
        "of {} read-only, unknown: {missed:#?}\nof {} others, unknown: {doubted:#?}",
        reading.len(),
        changing.len()
    );
    assert!(missed.len() * 100 <= reading.len() * 3);
}

#[test]
fn writing_only_to_the_temp_folder_is_left_to_the_sandbox() {
    let temporary = ["git diff > $TMPDIR/a; wc -l $TMPDIR/a; rm $TMPDIR/a", r#"t=$(mktemp -d); cp README.md "$t/b""#];
    assert_all(&temporary.map(String::from), |verdict| verdict == Verdict::Unknown);
    let others = ["ls > $TMPDIR/../a", "mv README.md $TMPDIR/a", "cp $TMPDIR/a README.md", "TMPDIR=.; ls > $TMPDIR/a"];
    assert_all(&others.map(String::from), |verdict| verdict == Verdict::Mutating);
}

#[test]
fn asking_a_tool_that_usually_writes_is_left_to_the_sandbox() {
    let questions = ["ctags -x a.c", "jest --listTests", "zig version", "gradle tasks", "ssh-add -l", "zip -sf a.zip"];
    assert_all(&questions.map(String::from), |verdict| verdict == Verdict::Unknown);
}

#[test]
fn a_download_to_a_file_needs_the_network() {
    assert_eq!(classify("curl -sSo page.html http://site.example/").effect.reach(), Reach::Network);
}

#[test]
fn the_reason_names_the_part_that_writes() {
    assert_eq!(classify("ls | sort -uo out.txt").reason, "`sort -o` changes files or other state");
    assert_eq!(classify("ls > \"$HOME/$name.txt\"").reason, "it redirects output to `~/….txt`");
    assert_eq!(classify("ls; frobnicate").reason, "planwright does not know what `frobnicate` does");
}

#[test]
fn long_scripts_within_the_limits_are_judged_to_their_end() {
    for joint in [" && ", " | ", "; ", "\n"] {
        let reading = vec!["cat README.md"; MAX_PIPES].join(joint);
        assert_eq!(classify(&reading).verdict, Verdict::ReadOnly, "{joint:?}");
        assert_eq!(classify(&format!("{reading}{joint}rm x")).verdict, Verdict::Mutating, "{joint:?}");
    }
    let heredoc = format!("cat <<'END'\n{}\nEND", "x".repeat(MAX_BYTES - 100));
    assert_eq!(classify(&heredoc).verdict, Verdict::ReadOnly);
    let nested = format!("{}ls{}", "( ".repeat(MAX_DEPTH - 1), " )".repeat(MAX_DEPTH - 1));
    assert_eq!(classify(&nested).verdict, Verdict::ReadOnly);
}

#[test]
fn commands_past_the_limits_are_unknown_and_overflow_nothing() {
    let nest = |open: &str, close: &str| format!("{}ls{}", open.repeat(9000), close.repeat(9000));
    for command in [
        "x".repeat(MAX_BYTES + 1),
        "ls|".repeat(MAX_PIPES + 1),
        "a=(".repeat(40_000),
        nest("( ", " )"),
        nest("{ ", "; }"),
        nest("echo $(", ")"),
        nest("echo \"$(", ")\""),
        nest("echo ${x:-", "}"),
        nest("if ls; then ", "; fi"),
        nest("env ", ""),
        nest("eval ", ""),
        nest("find . -exec ", ""),
        format!("echo $(({}1))", "1+".repeat(50_000)),
        (0..60).fold("v0=ab".to_owned(), |script, at| format!("{script}; v{}=$v{at}$v{at}", at + 1)),
    ] {
        let found = classify(&command);
        assert!(found.oversized && found.verdict == Verdict::Unknown, "{}: {}", &command[..30], found.reason);
    }
}
