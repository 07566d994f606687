"""`code_exec` in each language but bash. Most of the time is the interpreter's or the compiler's."""

from __future__ import annotations

import os
import shutil
import subprocess
from functools import partial

from matrix import Bench, workload
from turns import calls

# The program that a language needs, and code that prints 42.
LANGUAGES = {
    "python": ("python3", "print('ran', 6 * 7)"),
    "javascript": ("node", "console.log('ran', 6 * 7)"),
    "ruby": ("ruby", 'puts "ran #{6 * 7}"'),
    "rust": ("rustc", 'fn main() { println!("ran {}", 6 * 7) }'),
    "go": ("go", 'package main\nfunc main() { println("ran", 6 * 7) }'),
}


@workload()
def code_exec(bench: Bench) -> None:
    work, path = bench.work, bench.work.environment["PATH"]
    if shutil.which("rustc"):
        # In the project's empty home, rustup's stand-in for the compiler would find no toolchain.
        offline = {**os.environ, "RUSTUP_AUTO_INSTALL": "0"}
        path = f"{subprocess.check_output(['rustc', '--print', 'sysroot'], env=offline, text=True).strip()}/bin:{path}"
    work.variables = {"PATH": path}
    for language, (program, code) in LANGUAGES.items():
        label, made = f"`code_exec`: one program in {language}", [("code_exec", {"language": language, "code": code})]
        if shutil.which(program, path=path):
            bench.feature(label)(partial(calls, made=made, result="ran 42"))
        else:
            bench.figure(label, f"skipped: it needs {program}")
