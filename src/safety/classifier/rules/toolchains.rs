//! Interpreters, compilers, build tools, package managers and formatters.

use super::{Rule, Style, reads, rule, script, wrapper};
use crate::safety::classifier::{
    Effect::{self, Administers, Builds, Connects, Downloads, Publishes, Reads, Unknown, Writes},
    programs::{outputs, wrappers},
};

const ABOUT_LOWER_V: &str = "--help --version -v";
const ABOUT_UPPER_V: &str = "--help --version -V";

const NPM_OPTIONS: &[(&str, Effect)] = &[("--logs-dir --cache --timing --userconfig --globalconfig", Unknown)];
const NPM: &[Rule] = &[
    reads("list ls ll la explain why query fund").when(NPM_OPTIONS),
    reads("root prefix bin").when(NPM_OPTIONS).prints(outputs::names),
    reads("version").flags("--json").operands(0, Writes),
    rule(Writes, "config c pkg").subcommands(&[reads("get list ls").when(NPM_OPTIONS)]),
    reads("get").when(NPM_OPTIONS),
    rule(Connects, "view info show search outdated ping"),
    rule(Connects, "audit").subcommands(&[rule(Downloads, "fix")]),
    // Alone, it lists the scripts.
    reads("run run-script").about("").flags("--json").operands(0, Builds).running(),
    script(Builds, "test t build start rebuild"),
    rule(Downloads, "install i ci add update up upgrade dedupe uninstall remove rm un prune"),
    rule(Writes, "init create link unlink set shrinkwrap"),
    rule(Writes, "pack").unless("--dry-run", Unknown),
    wrapper(Unknown, "exec x dlx", wrappers::command).about(""),
    rule(Publishes, "publish unpublish deprecate").unless("--dry-run", Unknown),
];

const PIP_OPTIONS: &[(&str, Effect)] =
    &[("--log --log-file --local-log", Writes), ("--python", Unknown), ("-o -u --outdated --uptodate", Connects)];
const PIP: &[Rule] = &[
    reads("list show freeze check inspect debug hash help tree").when(PIP_OPTIONS),
    rule(Writes, "config cache").subcommands(&[reads("list get debug dir info").when(PIP_OPTIONS)]),
    rule(Connects, "index search"),
    rule(Downloads, "install download wheel sync compile").unless("--dry-run", Connects),
    rule(Writes, "uninstall"),
];

const GO_OPTIONS: &[(&str, Effect)] = &[
    ("-mod -modfile -toolexec -export -compiled -overlay -debug-trace -debug-actiongraph", Unknown),
    ("-u", Connects),
];
const fn go(effect: Effect, names: &'static str) -> Rule {
    rule(effect, names).style(Style::SingleDash)
}
const GO: &[Rule] = &[
    go(Reads, "list").valued("-f -tags").when(GO_OPTIONS).prints(outputs::packages),
    go(Reads, "version help"),
    go(Reads, "doc").when(&[("-http", Unknown)]),
    go(Reads, "env").when(&[("-w -u", Administers)]),
    go(Writes, "mod").subcommands(&[
        go(Reads, "graph why verify").when(GO_OPTIONS),
        go(Writes, "edit").unless("-json -print", Reads),
        go(Downloads, "tidy download vendor").unless("-diff", Unknown),
    ]),
    go(Builds, "build test run generate").about(""),
    go(Writes, "fmt fix clean work").unless("-n", Unknown),
    go(Downloads, "get install"),
];

const CARGO_OPTIONS: &[(&str, Effect)] = &[("--config -Z", Unknown)];
const CARGO: &[Rule] = &[
    reads("version locate-project read-manifest verify-project pkgid help").when(CARGO_OPTIONS),
    // Resolving the dependencies writes Cargo.lock when it is missing or out of date.
    rule(Unknown, "metadata tree").unless("--no-deps --locked --frozen", Reads).when(CARGO_OPTIONS),
    reads("fmt").style(Style::Own).check(wrappers::cargo_fmt),
    rule(Builds, "build b check c test t run r bench doc d clippy rustc nextest package"),
    rule(Writes, "new init fix clean remove rm generate-lockfile").unless("-n --dry-run", Unknown),
    rule(Downloads, "add update fetch vendor"),
    rule(Connects, "search info"),
    rule(Administers, "install uninstall login").unless("--list", Unknown),
    rule(Publishes, "publish yank").unless("--dry-run", Builds),
];

/// These ask a build tool something. It may still run the project's scripts and fill its caches to answer.
const BUILD_QUERIES: &[Rule] =
    &[script(Unknown, "version help env info list query tasks projects dependencies dependency:tree deps.tree")];

pub const RULES: &[Rule] = &[
    reads("python pypy")
        .about("--help --version -V -VV -h")
        .style(Style::OptionsFirst)
        .valued("-W -X -c... -m...")
        .flags("-B -u -I -E -s -S -q")
        .check(wrappers::python)
        .running(),
    script(Unknown, "node nodejs deno php lua ts-node tsx Rscript").about(ABOUT_LOWER_V).when(&[("--test", Builds)]),
    script(Unknown, "perl ruby")
        .about(ABOUT_LOWER_V)
        .style(Style::OptionsFirst)
        .valued("-e -E -I -r -M? -m? -F? -i? -x? -C? -d? -D?")
        .when(&[("-i", Writes)]),
    script(Unknown, "java").about("--help --version -version"),
    reads("npm")
        .about(ABOUT_LOWER_V)
        .valued("--prefix -w")
        .flags("-g -s --global --silent")
        .operands(0, Unknown)
        .subcommands(NPM),
    rule(Unknown, "pnpm yarn bun").about(ABOUT_LOWER_V).valued("-C --filter --cwd").flags("-r -s").subcommands(&[
        reads("list ls why").when(NPM_OPTIONS),
        script(Builds, "run test build start"),
        rule(Downloads, "install i add update up upgrade remove"),
        wrapper(Unknown, "exec x dlx", wrappers::command).about(""),
        rule(Publishes, "publish"),
    ]),
    wrapper(Unknown, "npx bunx uvx", wrappers::command).valued("-p --package --from --with"),
    reads("pip")
        .about(ABOUT_UPPER_V)
        .flags("-q -v --disable-pip-version-check --no-color")
        .operands(0, Unknown)
        .subcommands(PIP),
    rule(Unknown, "uv poetry pipenv pdm hatch pipx conda mamba micromamba bundle composer gem")
        .about(ABOUT_UPPER_V)
        .subcommands(&[
            rule(Unknown, "pip").subcommands(PIP),
            wrapper(Unknown, "run exec", wrappers::command).valued("-n -p --with --python --group --extra").about(""),
            rule(Downloads, "install add sync lock update upgrade require create"),
            rule(Writes, "remove uninstall init venv"),
            rule(Builds, "build test"),
            rule(Publishes, "publish push"),
        ]),
    go(Reads, "go").valued("-C").operands(0, Unknown).subcommands(GO),
    reads("cargo")
        .about("--help --version -V -vV --list")
        .flags("-q -v --quiet --verbose --offline --locked --frozen")
        .operands(0, Unknown)
        .subcommands(CARGO),
    rule(Unknown, "rustup").about(ABOUT_UPPER_V).subcommands(&[
        rule(Administers, "install update default"),
        rule(Administers, "toolchain target component").subcommands(&[reads("list")]),
    ]),
    rule(Builds, "rustc").about("--help --version -V -vV").unless("--print --explain", Unknown),
    rule(Builds, "cc c++ gcc g++ clang clang++ javac kotlinc as ld")
        .about("--help --version -v -version -dumpversion -dumpmachine")
        .style(Style::SingleDash)
        .unless("-E -M -MM -fsyntax-only", Unknown),
    // A dry run still expands `$(shell …)`.
    rule(Builds, "make gmake ninja just task rake")
        .about(ABOUT_LOWER_V)
        .valued("-C -f -j? -I -o -W")
        .unless("-n -q -l --dry-run --just-print --question --list --summary", Unknown)
        .running(),
    rule(Builds, "tsc").about(ABOUT_LOWER_V).unless("--noEmit --showConfig --listFilesOnly", Unknown),
    rule(Builds, "pytest py.test").unless("--collect-only --co --fixtures --markers", Unknown),
    rule(Builds, "dotnet")
        .about("--help --version --info --list-sdks --list-runtimes")
        .subcommands(BUILD_QUERIES)
        .running(),
    rule(Builds, "cmake ctest meson bazel mvn mvnw gradle gradlew ant sbt mix swift zig xcodebuild cabal stack")
        .subcommands(BUILD_QUERIES)
        .running(),
    rule(Builds, "unittest tox nox jest vitest mocha rspec phpunit webpack vite rollup esbuild compileall py_compile")
        .unless("--list --listTests --listenvs --list-tests --showConfig --dry-run", Unknown),
    rule(Writes, "venv virtualenv"),
    rule(Writes, "ctags").unless("-x --list-languages --list-kinds", Unknown),
    rule(Publishes, "twine").subcommands(&[rule(Unknown, "check")]),
    go(Reads, "gofmt goimports").valued("-r").when(&[("-w -cpuprofile", Writes)]),
    rule(Writes, "rustfmt").about(ABOUT_UPPER_V).unless("--check", Reads).when(&[("--print-config --emit", Unknown)]),
    rule(Writes, "black isort").unless("--check --check-only --diff", Unknown),
    rule(Unknown, "ruff")
        .when(&[("--fix --fix-only --add-noqa", Writes)])
        .subcommands(&[rule(Writes, "format clean").unless("--check --diff", Unknown)]),
    rule(Unknown, "prettier eslint biome stylelint").about(ABOUT_LOWER_V).when(&[("-w --write --fix", Writes)]),
    rule(Unknown, "clang-format autopep8 yapf").style(Style::SingleDash).when(&[("-i -in-place", Writes)]),
    rule(Unknown, "mypy pyright pylint flake8 golangci-lint pre-commit"),
    reads("shellcheck pkg-config"),
    reads("shfmt").valued("-i").when(&[("-w --write", Writes)]),
];
