//! The command classifier. Nothing here runs a command.

use planwright::safety::classifier::{Verdict, classify};

use super::{Target, pick};

#[rustfmt::skip]
pub const COMMANDS: Target = Target {
    name: "shell",
    check,
    samples: &[
        "cat a | sed -n 1,20p | sort -u > /dev/null 2>&1",
        "for f in src/*.rs; do wc -l \"$f\"; done",
        "x=$(git rev-parse HEAD) && echo ${x:-none} `ls` $((1 + 2))",
        "cat <<END\n$(ls)\nEND",
        "find . -name '*.{c,h}' -exec grep -n main {} + | xargs -0 awk '{ print $1 }'",
        "if [[ -f a ]]; then (cd b; rm c); else case $1 in a) ls;; esac; fi",
    ],
    words: &[
        " ", "\n", ";", "&", "&&", "|", "||", "(", ")", "{ ", "; }", "'", "\"", "`", "$(", "${", "}", "$((", "))", "\\",
        "\\\n", "#", "<<", "<<<", "<(", ">", ">>", "2>&1", "=", "$x", "*", ",", "--", "-", "é", "\r", "eval ", "env ",
        "bash -c ", "rm x", "touch x", "ls",
    ],
};

/// Too short to nest past the limit.
const SHORT: usize = 100;

fn check(input: &[u8]) {
    let Ok(command) = str::from_utf8(input) else { return };
    let found = classify(command);
    assert!(!found.reason.is_empty());
    assert!(!found.oversized || command.len() > SHORT, "a short command is refused as too large");
    assert!(found.commands.iter().all(|part| part.effect <= found.effect), "a part is graver than the whole");
    for part in &found.commands {
        if let Some(words) = part.prefix(true).filter(|words| !words.is_empty()) {
            assert!(part.equals(&words), "an answer of \"always\" would not cover {words:?}");
        }
    }
    if found.verdict == Verdict::ReadOnly {
        assert!(found.written.is_empty() && found.removed.is_empty() && !found.oversized, "{found:?}");
        assert_ne!(classify(&format!("rm x\n{command}")).verdict, Verdict::ReadOnly, "it hides the line before");
        // A here-document or a last backslash would rightly take in the next line.
        if !command.contains("<<") && !command.ends_with('\\') {
            assert_ne!(classify(&format!("{command}\nrm x")).verdict, Verdict::ReadOnly, "it hides the next line");
        }
    } else if found.verdict == Verdict::Mutating {
        let wrapper = ["bash -c", "eval", "env sh -c"][pick(input, 3) - 1];
        let wrapped = format!("{wrapper} ' {}'", command.replace('\'', r"'\''"));
        assert_ne!(classify(&wrapped).verdict, Verdict::ReadOnly, "{wrapped}");
    }
}
