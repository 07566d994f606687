//! Variables: those whose values are known, and those that change what programs do. `*` ends or starts a pattern.

use crate::safety::classifier::word::Value;

/// Variables that only change how output looks, or how much of it there is.
const HARMLESS: &str = "LANG LANGUAGE LC_* TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR* COLORTERM LS_COLORS \
    GREP_COLOR* TIME_STYLE TIMEFORMAT QUOTING_STYLE BLOCK_SIZE MANWIDTH CI DEBUG NODE_ENV RUST_LOG RUST_BACKTRACE \
    CARGO_TERM_* PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONIOENCODING PYTHONHASHSEED GOOS GOARCH CGO_ENABLED \
    GIT_OPTIONAL_LOCKS GIT_TERMINAL_PROMPT GIT_CONFIG_NOSYSTEM GIT_LITERAL_PATHSPECS GIT_AUTHOR_* GIT_COMMITTER_* \
    PIP_DISABLE_PIP_VERSION_CHECK";

/// Variables that may be exported already, so that a plain assignment reaches programs, or that bash itself heeds.
const STEERING: &str = "PATH *PATH HOME IFS ENV SHELL* BASH* PS4 PROMPT_COMMAND GLOBIGNORE EXECIGNORE TMPDIR \
    POSIXLY_CORRECT OPTIND HIST* LD_* DYLD_* XDG_* GIT_* SSH_* *PAGER EDITOR VISUAL LESS* MANOPT *_OPT *_OPTS *_OPTIONS \
    *FLAGS *_CONFIG *_HOME *_PROXY *_proxy GZIP BZIP2 UNZIP PYTHON* PIP_* NODE_* NPM_* npm_* PERL* RUBY* CARGO* RUST* \
    GOROOT GOENV GOPROXY GOTOOLCHAIN PYENV_* CC CXX";

/// Programs that no variable outside `STEERING` can make write a file or start a program.
const DEAF: &str = "cat grep head ls printenv tail wc";

/// Stands for the temp folder, which even the read-only sandbox may write.
pub const TEMP_FOLDER: &str = "$TMPDIR";

fn matches(patterns: &str, name: &str) -> bool {
    patterns.split(' ').any(|pattern| match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => name.ends_with(end),
        (_, Some(start)) => name.starts_with(start),
        _ => pattern == name,
    })
}

/// Whether a program with this in its environment does what its rule says.
pub fn is_harmless(name: &str, value: &Value) -> bool {
    let is = |texts: &[&str]| matches!(value, Value::Text(text) if texts.contains(&text.as_str()));
    // By convention, programs heed only names in capitals.
    let is_private = !name.contains(|c: char| !c.is_ascii_lowercase() && !c.is_ascii_digit());
    matches(HARMLESS, name)
        || is_private
        || (name.ends_with("PAGER") && is(&["", "cat"]))
        || (matches("GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM", name) && is(&["/dev/null"]))
}

/// Whether it is harmless in the environment of this program alone.
pub fn is_harmless_to(program: &str, name: &str, value: &Value) -> bool {
    is_harmless(name, value) || (matches(DEAF, program) && !matches(STEERING, name))
}

pub fn may_steer_programs(name: &str, value: &Value) -> bool {
    matches(STEERING, name) && !is_harmless(name, value)
}

/// Whether bash assigns to it behind the script's back, or ignores what the script assigns.
pub fn is_volatile(name: &str) -> bool {
    matches("_ REPLY MAPFILE OPTARG PIPESTATUS FUNCNAME GROUPS DIRSTACK", name)
}

/// What is known of a variable that the script has not assigned.
pub fn preset(name: &str) -> Value {
    match name {
        "HOME" => Value::Text("~".into()),
        "PWD" => Value::Text(".".into()),
        "TMPDIR" => Value::Text(TEMP_FOLDER.into()),
        "OLDPWD" | "USER" | "SHELL" | "HOSTNAME" => Value::Name,
        "?" | "#" | "$" | "!" | "RANDOM" | "SECONDS" | "LINENO" | "PPID" | "UID" | "EUID" => Value::Number,
        _ => Value::Any,
    }
}
