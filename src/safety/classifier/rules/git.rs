//! Git's subcommands.

use super::{Rule, Style, reads, rule, wrapper};
use crate::safety::classifier::{
    Effect::{self, Administers, Destroys, Downloads, Publishes, Reads, Remote, Unknown, Writes},
    programs::{files, git, outputs, wrappers},
};

const DIFF_OPTIONS: &[(&str, Effect)] = &[("--output", Writes), ("--ext-diff", Unknown)];
const DIFF_VALUED: &str = "-S -G -L -n --grep --author --committer --since --until --after --before --max-count";

const fn history(names: &'static str) -> Rule {
    reads(names).valued(DIFF_VALUED).when(DIFF_OPTIONS)
}

pub const RULES: &[Rule] = &[reads("git")
    .about("--help --version -v -h --exec-path --html-path --man-path")
    .valued("-C -c --git-dir --work-tree --namespace")
    .flags(
        "-P -p --no-pager --paginate --no-optional-locks --literal-pathspecs --glob-pathspecs --noglob-pathspecs \
         --icase-pathspecs --no-replace-objects --no-advice --no-lazy-fetch --bare",
    )
    .operands(0, Unknown)
    .check(git::global_options)
    .subcommands(SUBCOMMANDS)];

const SUBCOMMANDS: &[Rule] = &[
    reads(
        "status cat-file show-ref show-branch name-rev count-objects check-ignore check-attr \
         check-mailmap check-ref-format cherry var version verify-pack verify-commit verify-tag patch-id stripspace column show-index",
    ),
    reads("for-each-ref").valued("--format --sort --count").prints(outputs::references),
    reads("ls-files ls-tree merge-base describe").prints(outputs::names),
    history("log diff show rev-list").prints(outputs::revisions),
    reads("shortlog blame annotate").when(DIFF_OPTIONS),
    history("whatchanged diff-tree diff-index diff-files range-diff"),
    // It echoes the options that it does not know.
    reads("rev-parse")
        .valued("--git-path")
        .flags(
            "-q --quiet --verify --short --abbrev-ref --symbolic --symbolic-full-name --show-toplevel --show-prefix \
             --show-cdup --git-dir --git-common-dir --absolute-git-dir --is-inside-work-tree --is-inside-git-dir \
             --is-bare-repository --is-shallow-repository --show-superproject-working-tree --show-object-format \
             --path-format --all --branches --tags --remotes",
        )
        .prints(outputs::names),
    reads("grep")
        .valued("-e -f -A -B -C -m -O?")
        .when(&[("-O --open-files-in-pager", Unknown)])
        .check(files::descends)
        .prints(outputs::matches),
    reads("branch")
        .valued("--sort --format --points-at -u")
        .flags(
            "-a -r -v -q -i --all --remotes --verbose --quiet --show-current --color --no-color --column --no-column \
             --abbrev --no-abbrev --ignore-case --omit-empty",
        )
        .operands(0, Writes)
        .unless("-l --list --contains --no-contains --merged --no-merged", Reads)
        .when(&[
            ("-D -M -C -f --force", Destroys),
            ("-d -m -c -u -t --delete --move --copy --track --set-upstream-to --unset-upstream", Writes),
            ("--edit-description --create-reflog", Writes),
        ])
        .prints(outputs::references),
    reads("tag")
        .valued("--sort --format --points-at -m -F -u -n?")
        .flags("-i --ignore-case --color --column --no-column --omit-empty")
        .operands(0, Writes)
        .unless("-l -n -v --verify --list --contains --no-contains --merged --no-merged", Reads)
        .when(&[("-d -f --delete --force", Destroys), ("-a -s -u -m -F -e --annotate --sign --message", Writes)])
        .prints(outputs::references),
    reads("config")
        .style(Style::OptionsFirst)
        .valued("-f --file --blob --type --default")
        .flags(
            "-z --global --local --system --worktree --show-origin --show-scope --name-only --null --bool --int \
             --path --includes --no-includes",
        )
        .operands(1, Writes)
        .unless("-l --list --get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool", Reads)
        .when(&[("-e --edit --add --unset --unset-all --replace-all --rename-section --remove-section", Writes)])
        .subcommands(&[reads("get list"), rule(Writes, "set unset edit rename-section remove-section")]),
    reads("remote").flags("-v --verbose").prints(outputs::references).operands(0, Writes).subcommands(&[
        reads("get-url"),
        reads("show").flags("-v").operands(0, Remote).unless("-n", Reads),
        rule(Administers, "update prune"),
    ]),
    rule(Writes, "stash").when(&[("-a --all", Destroys)]).subcommands(&[
        history("list show"),
        rule(Destroys, "drop clear"),
        rule(Writes, "push save").when(&[("-a --all", Destroys)]),
    ]),
    history("reflog").subcommands(&[
        history("show list exists"),
        rule(Destroys, "expire delete drop"),
        rule(Writes, "write"),
    ]),
    rule(Writes, "worktree").subcommands(&[
        reads("list"),
        rule(Writes, "remove").when(&[("-f --force", Destroys)]),
        rule(Writes, "prune").valued("--expire").unless("-n --dry-run", Reads),
    ]),
    reads("submodule").flags("-q --quiet --cached").operands(0, Writes).subcommands(&[
        reads("status summary"),
        wrapper(Reads, "foreach", wrappers::joined_script).flags("-q --quiet --recursive"),
        rule(Downloads, "add update"),
        rule(Destroys, "deinit"),
    ]),
    reads("notes").valued("--ref").operands(0, Writes).subcommands(&[reads("list show get-ref")]),
    rule(Writes, "bisect sparse-checkout rerere").subcommands(&[reads("log list status terms")]),
    rule(Writes, "bundle").subcommands(&[reads("verify list-heads")]),
    rule(Unknown, "lfs").subcommands(&[
        reads("ls-files status env version"),
        rule(Writes, "install uninstall untrack checkout"),
        rule(Publishes, "push"),
    ]),
    reads("symbolic-ref")
        .valued("-m")
        .flags("-q --quiet --short --no-recurse")
        .operands(1, Writes)
        .when(&[("-d --delete", Writes)])
        .prints(outputs::names),
    reads("hash-object").valued("-t").when(&[("-w", Writes)]),
    reads("fsck").when(&[("--lost-found", Writes)]),
    reads("help").when(&[("-w -i --web --info", Unknown)]),
    // It picks out `-o` before it knows that `--format` and `--prefix` take a value.
    reads("archive").valued("-o").when(&[("-o --output", Writes), ("--remote --exec", Remote)]),
    reads("interpret-trailers").when(&[("--in-place", Writes)]),
    reads("replace").operands(0, Writes).unless("-l --list", Reads).flags("--format"),
    rule(Writes, "format-patch")
        .valued("-o")
        .unless("--stdout", Reads)
        .flags("-n -N -k -p -M --root --stat --no-stat --no-signature")
        .when(&[("-o --output --output-directory", Writes)]),
    rule(Writes, "clean").valued("-e --exclude").unless("-n --dry-run", Reads).when(&[("-x -X", Destroys)]),
    rule(Writes, "apply")
        .valued("-p -C --exclude --include --directory --whitespace")
        .unless("--check --stat --numstat --summary", Reads)
        .when(&[("--apply --build-fake-ancestor", Writes)]),
    rule(Writes, "rm").valued("--pathspec-from-file").unless("-n --dry-run", Reads).check(files::git_removes),
    rule(Writes, "mv").unless("-n --dry-run", Reads).check(files::git_moves),
    rule(Writes, "add")
        .valued("--chmod --pathspec-from-file")
        .unless("-n --dry-run", Reads)
        .when(&[("-e -i -p --edit --interactive --patch", Writes)]),
    // A dry run of `commit -a` still writes objects.
    rule(Writes, "commit")
        .valued("-m -F -C -c -t --message --file --author --date")
        .unless("--dry-run", Unknown)
        .when(&[("--amend", Destroys)]),
    rule(Writes, "reset").when(&[("--hard --soft --keep", Destroys)]).check(git::reset),
    rule(Writes, "checkout switch").valued("-b -c -B -C").when(&[("-B -C --force-create", Destroys)]),
    rule(Writes, "gc repack").when(&[("--prune", Destroys)]),
    rule(Destroys, "prune").valued("--expire").unless("-n --dry-run", Reads),
    rule(Destroys, "rebase").valued("-x -s -X --exec --onto").unless("--continue --abort --skip --quit", Writes),
    rule(Destroys, "filter-branch filter-repo update-ref"),
    rule(
        Writes,
        "init restore merge cherry-pick revert am update-index read-tree write-tree commit-tree checkout-index \
         merge-file mktag mktree pack-refs pack-objects index-pack unpack-objects unpack-file fast-import \
         maintenance commit-graph mergetool bugreport diagnose stage",
    ),
    rule(Downloads, "clone"),
    rule(Administers, "fetch pull").unless("--dry-run", Remote),
    rule(Remote, "ls-remote"),
    rule(Publishes, "push send-email").valued("-o --push-option --repo").unless("-n --dry-run", Remote),
];
