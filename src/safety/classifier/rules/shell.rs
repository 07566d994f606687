//! Bash's own commands, shells, and programs that start other programs.

use super::{Rule, Style, reads, rule, wrapper};
use crate::safety::classifier::{
    Effect::{Administers, Reads, Unknown, Writes},
    programs::{builtins, wrappers},
};

pub const RULES: &[Rule] = &[
    reads("echo").style(Style::Own).check(builtins::echo),
    reads("printf").style(Style::Own).check(builtins::printf),
    reads("test").style(Style::Own).check(builtins::test),
    reads("set").style(Style::Own).check(builtins::set),
    reads("shopt").flags("-s -u -p -q").check(builtins::shopt),
    reads("cd pushd").check(builtins::cd),
    reads("read").valued("-a -d -n -N -p -t -u").flags("-r -s").check(builtins::read),
    reads("mapfile readarray").valued("-d -n -s -u").flags("-t").check(builtins::read),
    reads("true false : exit return break continue shift sleep type help popd dirs times caller"),
    reads("wait jobs").flags("-l -n -r -s"),
    reads("alias umask hash history trap").flags("-S -l").operands(0, Unknown),
    reads("ulimit").operands(0, Unknown),
    reads("compgen").flags("-a -b -c -d -e -f -k -u -v"),
    rule(Unknown, "source . let getopts enable coproc parallel").running(),
    reads("eval").style(Style::Own).check(wrappers::eval),
    wrapper(Reads, "sh bash dash zsh ksh", wrappers::shell)
        .valued("-o")
        .flags("-c -e -u -x -v -l -n -s --norc --noprofile --login"),
    wrapper(Reads, "env", wrappers::env)
        .valued("-u -C -S --unset --chdir --split-string")
        .flags("-i -0 --ignore-environment --null"),
    wrapper(Reads, "xargs", wrappers::xargs)
        .valued(
            "-I -n -L -P -s -d -E -a -i? -l? -e? --replace? --max-args --max-lines? --max-procs --max-chars \
             --delimiter --arg-file",
        )
        .flags("-0 -r -t -x --null --no-run-if-empty --verbose --exit"),
    wrapper(Reads, "command", wrappers::command_or_lookup).flags("-p -v -V"),
    wrapper(Reads, "builtin exec nohup busybox", wrappers::command),
    wrapper(Reads, "setsid", wrappers::command).flags("-f -w --fork --wait"),
    wrapper(Reads, "nice", wrappers::command).valued("-n --adjustment"),
    wrapper(Reads, "ionice", wrappers::command).valued("-c -n").flags("-t"),
    wrapper(Reads, "stdbuf", wrappers::command).valued("-i -o -e --input --output --error"),
    wrapper(Reads, "time", wrappers::command)
        .valued("-f -o --format --output")
        .flags("-p -v -l -q --verbose --portability")
        .when(&[("-o --output", Writes)]),
    wrapper(Reads, "timeout gtimeout", wrappers::command_after_operand)
        .valued("-k -s --kill-after --signal")
        .flags("-v --verbose --foreground --preserve-status"),
    wrapper(Reads, "watch", wrappers::joined_script).valued("-n --interval").flags("-d -t -g -e -c -b"),
    wrapper(Unknown, "flock taskset chroot", wrappers::command_after_operand).valued("-w -E"),
    wrapper(Unknown, "strace ltrace valgrind unshare", wrappers::command)
        .valued("-o -e -p -s")
        .when(&[("-o --output", Writes)]),
    wrapper(Administers, "sudo doas pkexec", wrappers::env).valued("-u -g -h -p -C -D --user --group"),
    rule(Administers, "su runuser").valued("-c --command").check(wrappers::script_option).running(),
    rule(Unknown, "script").valued("-c --command").check(wrappers::script_option).running(),
];
