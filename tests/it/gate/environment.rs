//! What a command takes from the user's environment, and what the model gets of its output.

use super::story::*;
use crate::support::{Project, bash};

#[test]
fn an_empty_tmpdir_and_exported_shell_options_change_nothing() {
    let variables = [("TMPDIR", ""), ("SHELLOPTS", "noclobber:errexit"), ("BASHOPTS", "nullglob")];
    let command = bash("false; echo a >$TMPDIR/f; echo b *.none >$TMPDIR/f; cat $TMPDIR/f");
    assert_says(&unattended_with(&mut Project::new(), BUILD, &variables, [command])[0], "b *.none");
}

#[test]
fn output_comes_without_terminal_codes_or_nuls() {
    let command = bash(r"printf '\033[31mred\033[0m\ta\0b\033]0;no end\nnext\n'");
    assert_says(&unattended(&mut Project::new(), YOLO, [command])[0], "red\ta␀b\nnext");
}
