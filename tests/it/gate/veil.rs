//! A command that reads a secret or denied file without naming it does not get it, and an encoded value is still
//! masked.

use std::{fs::File, time::SystemTime};

use base64::{Engine, prelude::BASE64_STANDARD};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;

use super::story::*;
use crate::support::{Model, Project, bash, call, say};

const TOKEN: &str = "made-up-token-1234";

/// `rev` stands for any encoding that masking does not know.
#[track_caller]
fn assert_no_trace(results: &[planwright::protocol::ToolResult], values: &[&str]) {
    for (result, value) in results.iter().flat_map(|result| values.iter().map(move |value| (result, value))) {
        let reversed: String = value.chars().rev().collect();
        assert!(!result.content.contains(value) && !result.content.contains(&reversed), "{result:#?}");
    }
}

fn project() -> Project {
    let project = Project::new();
    project.write(".env", format!("API_TOKEN={TOKEN}\nPORT=8080\n")).write("notes.txt", "PORT is set\n");
    project.write("show.sh", "cat .env | rev\n");
    project
}

/// Runs `story` as it is, and again where no namespace can be made.
fn with_and_without_mounts(story: fn()) {
    story();
    let without = move || {
        let (rules, machine) = ([(libc::SYS_unshare, Vec::new())].into(), std::env::consts::ARCH.try_into().unwrap());
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Errno(libc::EPERM as u32), machine);
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        story();
    };
    std::thread::spawn(without).join().unwrap();
}

#[test]
fn plan_mode_shows_a_command_only_the_masked_form_of_a_secret_file() {
    with_and_without_mounts(|| {
        let mut project = project();
        project
            .write("node_modules/app/.env.local", "FAR_KEY=made-up-far-away\n")
            .write("prod.vars", "A_KEY=made-up-linked");
        project.write("../beside/.env", "NEXT_KEY=made-up-next-door\n");
        std::os::unix::fs::symlink(".env", project.root.join("innocent.txt")).unwrap();
        std::os::unix::fs::symlink("prod.vars", project.root.join(".env.prod")).unwrap();
        let commands = [
            "sh show.sh",
            "python3 -c \"print(open('.e' + 'nv').read()[::-1])\"",
            "grep -rh = . ../beside | rev",
            "find . -type f -exec cat {} + | rev",
            "cat inno* | rev",
            "tar cf - . | tar xOf - | rev",
        ];
        let experiments = ["sh show.sh", "sed 's/cat .env/mv .env x; ln .env x; cat x .env/' show.sh | sh"]
            .map(|command| call("bash", json!({ "command": command, "scratch": true })));
        let results = unattended(&mut project, PLAN, commands.map(bash).into_iter().chain(experiments));
        assert_no_trace(&results, &["made-up"]);
        for result in &results {
            assert_says(result, "]NEKOT_IPA deksam[=NEKOT_IPA");
            assert_says(result, "0808=TROP");
            assert_says(result, "only with its secrets masked");
        }
    });
}

#[test]
fn only_a_search_that_skips_hidden_files_goes_unwatched() {
    let is_plain = |command: &&str| planwright::safety::classifier::classify(command).is_plain_search();
    assert!(["rg foo", "cd src && rg -n -C3 'a.*b' . | head -20", "rg -l x | sort | wc -l"].iter().all(is_plain));
    let others = [
        "rg -uu x",
        "rg --hidden x",
        "rg -g '*' x",
        "rg -o x",
        "rg x *",
        "rg x | rev",
        "rg x | tail -c 9",
        "rg x $A",
        "grep -r x",
        "rg -l x | xargs wc",
    ];
    assert_eq!(others.into_iter().find(is_plain), None);
}

#[test]
fn a_script_that_gets_past_the_broker_meets_the_kernel() {
    let mut project = project();
    project.write("show.sh", "cat /proc/self/cwd/.env | rev");
    let results = unattended(&mut project, PLAN, [bash("sh show.sh")]);
    assert_says(&results[0], "Permission denied");
}

#[test]
fn git_listings_and_searches_are_right_beside_a_tracked_secret_file() {
    let mut project = project();
    project.write("app/.env/pyvenv.cfg", "home = /usr\n").commit_all();
    // Git must read a file again if its time has changed.
    File::open(project.root.join(".env")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    project.write("status.sh", "git status --short; git diff");
    let commands = [
        "git status --short; git diff",
        "sh status.sh",
        "find . -name '.e*' -type f -printf '%s\\n'",
        "grep -r PORT . | sort",
        "grep -r home app",
        "git grep -h API_ | rev",
    ];
    let results = unattended(&mut project, PLAN, commands.map(bash));
    assert_outcomes(&results, &["ok"; 6]);
    assert_eq!([&results[0].content, &results[1].content], ["?? status.sh\n"; 2]);
    assert_eq!(results[2].content, format!("{}\n", project.read(".env").len()));
    assert!(results[3].content.starts_with("./.env:PORT=8080\n./notes.txt:PORT is set\n"), "{results:#?}");
    assert_eq!(results[4].content, "app/.env/pyvenv.cfg:home = /usr\n");
    assert_no_trace(&results, &[TOKEN]);

    project.write(".env", format!("API_TOKEN={TOKEN}\nPORT=9090\n"));
    let results = unattended(&mut project, PLAN, [bash("git diff")]);
    assert_says(&results[0], " API_TOKEN=[masked API_TOKEN]\n-PORT=8080\n+PORT=9090\n");
}

#[test]
fn the_masked_form_keeps_lines_and_settings_and_hides_what_may_be_a_key() {
    let mut project = project();
    let lines = [
        ("\u{feff}# The shop\r", "\u{feff}# The shop\r"),
        ("export MODULE = \"shop.settings\" # default\r", "export MODULE = \"shop.settings\" # default\r"),
        ("STRIPE=live_4f9c2b7e # was live_77aa88bb", "STRIPE=[masked STRIPE]"),
        ("DB=postgres://app:swordfish@db/app", "DB=postgres://app:masked@db/app"),
        ("# the password is swordfish", "# [masked]"),
        ("PEM_KEY='-----BEGIN\nswordfish\n-----END'", "PEM_KEY='[masked PEM_KEY]\n\n'"),
        ("c3dvcmRmaXNoIQ==", "# [masked]"),
        ("EMPTY=", "EMPTY="),
    ];
    let (real, masked): (Vec<_>, Vec<_>) = lines.into_iter().unzip();
    project.write(".env", real.join("\n")).write("show.sh", "cat .env");
    assert_says(&unattended(&mut project, PLAN, [bash("sh show.sh")])[0], &masked.join("\n"));
    let copies = ["echo '[masked STRIPE]' >copy", "echo postgres://app:masked@db/app >copy", "echo masked >copy"];
    assert_outcomes(&unattended(&mut project, BUILD, copies.map(bash)), &["failed", "failed", "ok"]);
}

#[test]
fn a_build_reads_the_real_file_and_its_encodings_are_masked() {
    let mut project = project();
    let value = "made?up>>p@ss/w\"rd é+12~~~34567";
    project.write(".env", format!("PORT=8080\nDB_PASSWORD={value}\nNEXT=after-the-secret\n")).write("value", value);
    let python = |code: &str| {
        format!("python3 -c 'import base64, json, urllib.parse as u; v = open(\"value\").read(); print({code})'")
    };
    let mut encoders: Vec<String> = [
        "base64 .env",
        "(printf 1; cat .env) | base64 -w 20",
        "(printf 12; cat .env) | base64 | tr +/ -_",
        "od -An -tx1 .env",
        "od -Ax -tx1z .env",
        "od -x .env",
        "(printf 1; cat .env) | od -x",
        "printenv GITHUB_TOKEN | base64",
        "printenv GITHUB_TOKEN | od -c",
    ]
    .map(String::from)
    .into();
    encoders.extend(
        [
            "u.quote(v)",
            "u.quote_plus(v)",
            "json.dumps(v)",
            "v.encode()",
            "v.encode().hex().upper()",
            "json.dumps(base64.encodebytes(b\"-\" * 40 + v.encode()).decode())",
        ]
        .map(python),
    );
    let is_installed =
        |line: &&str| project.program("which").arg(line.split(' ').next().unwrap()).output().unwrap().status.success();
    encoders.extend(
        ["xxd .env", "xxd -p .env", "xxd -i .env", "hexdump -C .env", "hexdump .env"]
            .into_iter()
            .filter(is_installed)
            .map(String::from),
    );
    for (number, encoder) in encoders.iter().enumerate() {
        project.write(&format!("{number}.sh"), encoder);
    }
    let plain = BASE64_STANDARD.encode("nothing to hide in here");
    let calls =
        (0..encoders.len()).map(|number| format!("sh {number}.sh")).chain([format!("echo {plain} MADE_UP_TOKEN_1234")]);
    let mut results = unattended_with(&mut project, BUILD, &[("GITHUB_TOKEN", TOKEN)], calls.map(|it| bash(&it)));
    assert_eq!(results.pop().unwrap().content, format!("{plain} MADE_UP_TOKEN_1234\n"));
    for (result, encoder) in results.iter().zip(&encoders) {
        let is_masked = result.content.contains("[masked ") && !result.content.contains("secrets masked");
        assert!(
            is_masked && !["made", "p@ss", "3456"].iter().any(|part| result.content.contains(part)),
            "{encoder}: {result:#?}"
        );
    }
}

#[test]
fn a_denied_file_is_kept_from_commands_in_both_sandboxes() {
    with_and_without_mounts(|| {
        let mut project = Project::new();
        project.configure("[deny]\nread = ['*.pem', 'private', '~/diary']");
        project
            .write("deep/Key.PEM", "made-up 1")
            .write("private/a.txt", "made-up 2")
            .write("../user/diary/a", "made-up 3");
        project.write("open.txt", "made-open").write(".venv/certifi/cacert.pem", "made-public");
        project
            .write("show.sh", "mv private p; ln deep/Key.PEM k; cat deep/Key.PEM k p/a.txt ~/diary/a open.txt")
            .commit_all();
        File::open(project.root.join("deep/Key.PEM")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        for level in [PLAN, BUILD] {
            let calls = ["grep -rh made- . ~", "sh show.sh", "git grep -h made-", "git status --short"].map(bash);
            let results = unattended(&mut project, level, calls);
            assert_no_trace(&results, &["made-up"]);
            for result in &results[..3] {
                assert_says(result, "made-open");
                assert_says(result, "A deny rule in the settings kept it from deep/Key.PEM");
            }
            assert_says(&results[0], "made-public");
            assert_eq!(results[3].content, "[exit 0]");
        }
        let commit = bash("echo more >>open.txt && git commit -qam More && git status --short && git show --stat");
        assert_says(&unattended(&mut project, BUILD, [commit])[0], "1 file changed");
    });
}

#[test]
fn instructions_include_neither_a_denied_file_nor_a_secret_one() {
    let model = Model::scripted([read("src/a.txt"), say("Done.")]);
    let project = Project::with(&model);
    project.configure("[deny]\nread = ['private']").write("private/plan.md", "made-up").write("open.md", "Be brief.");
    project.write("AGENTS.md", "@private/plan.md @open.md").write("src/a.txt", "");
    project.write("src/AGENTS.md", "Be kind. @../private/plan.md").write("../user/.ssh/notes.md", "made-up");
    project.write("../planwright/AGENTS.md", "@~/.ssh/notes.md");
    project.run(&["hello"]).expect(0).says("`deny.read` forbids it").says("may hold secrets");
    let text = model.last_request().text();
    assert!(text.contains("Be brief.") && text.contains("Be kind.") && !text.contains("made-up"), "{text}");
}
