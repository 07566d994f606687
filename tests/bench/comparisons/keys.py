"""The screen's own commands: the milliseconds from the keys to their effect."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping

import plans
import samples
from checks import expect, expect_in
from harness import Project
from interfaces.screen import DOWN, ESCAPE, IDLE, OPEN, READY, RIGHT, WORKING, pasted, without
from matrix import Bench, workload
from scripted import Reply, one_by_one
from terminal import REST, Terminal, opened
from turns import commands, reads

CLEAR, ENTER = "\x03", "\r"

JOB_CONTROL = """
import os, signal, sys
job = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, setpgroup=0)
input(f"Stopped: {os.WIFSTOPPED(os.waitpid(job, os.WUNTRACED)[1])}")
os.killpg(job, signal.SIGCONT)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(job, 0)[1]))
"""
# What a shell does with Ctrl+Z and `fg`. The job is outside the process group that a failure kills, hence `setpriv`.
SHELL = [sys.executable, "-c", JOB_CONTROL, "setpriv", "--pdeathsig", "KILL"]
CLICK, WHEEL_UP, WHEEL_DOWN = 0, 64, 65


def _mouse(screen: Terminal, button: int, text: str) -> str:
    """What the terminal sends for that button, over the last place that shows the text."""
    y, row = [(y, row) for y, row in enumerate(screen.grid.rows, 1) if text in row][-1]
    return f"\x1b[<{button};{row.index(text) + 1};{y}M"


def _times(screen: Terminal, steps: Mapping[str, tuple[str, str]]) -> str:
    """Each step has a name, keys and what then shows. What a step opens is closed after it."""
    times = []
    for name, (keys, shows) in steps.items():
        screen.settle(REST)
        expect(not screen.shows(shows), f"{name}: {shows!r} shows already:\n{screen.grid}")
        times.append(f"{name} {screen.echo(keys, shows):.1f}")
        screen.settle(REST)
        if screen.shows("Esc close"):
            screen.echo(ESCAPE, without("Esc close"))
    return f"{', '.join(times)} ms"


@workload()
def small_commands(bench: Bench) -> None:
    work = bench.work
    work.variables = {"EDITOR": "echo From the editor. >"}
    with opened(work) as screen:
        screen.wait_for(OPEN)
        opening = {
            "help": ("/help\r", "Keys and commands"),
            "palette": ("\x0b", r"1 of \d+"),
            "status": ("/status\r", "Sandbox"),
            "Plan mode": ("\x10", " PLAN "),
            "effort": ("/effort high\r", "high effort"),
            "mouse": ("/mouse\r", "The terminal has the mouse"),
            "`$EDITOR`": ("/editor\r", r"› From the editor\."),
            "a setting saved": (f"{CLEAR}/settings\r{DOWN}{RIGHT}", r"ui\.ascii +\S* ?true"),
        }
        bench.figure("Small commands on the screen", _times(screen, opening))
        expect_in("ascii = true", (work.home / "config.toml").read_text())
        work.configure()
        bench.figure("The settings read again", _times(screen, {"reload": ("/reload\r", "╭")}))
        screen.quit()


def _conversation(work: Project, answers: int) -> str:
    paths = samples.tree(work, 50, length=40)
    texts = (f"Answer {number}. {samples.markdown(1000, number)}" for number in range(answers))
    work.model.play([Reply(text, reads([paths[number % 50]])) for number, text in enumerate(texts)])
    return work.new_session("Read it all.")


@workload(100, "answers")
def reading(bench: Bench) -> None:
    work = bench.work
    work.variables = {"PAGER": """sh -c 'grep -q "Answer 0" "$0" && echo Paged && read key'"""}
    with opened(work, ["--resume", _conversation(work, bench.size)]) as screen:
        screen.wait_for(end := work.model.last_words)
        screen.settle(REST)
        mouse = {
            "wheel up": (_mouse(screen, WHEEL_UP, end), "goes to the latest"),
            "down": (_mouse(screen, WHEEL_DOWN, end), without("goes to the latest")),
            "a call clicked": (_mouse(screen, CLICK, "src/p0"), r"# File \d"),
        }
        bench.figure("The mouse in a long conversation", _times(screen, mouse))
        screen.echo("/bottom\r", end)
        screen.settle(REST)
        screen.grid.obey("J")
        bench.figure("That conversation drawn afresh", _times(screen, {"redraw": ("/redraw\r", end)}))
        steps = {
            "a page up": ("\x1b[5~", "goes to the latest"),
            "top": ("/top\r", r"Answer 0\."),
            "bottom": ("/bottom\r", end),
            "details": ("\x0f", "shown in full"),
            "copy": ("\x18\r", "to the clipboard"),
            "`$PAGER`": ("/pager\r", "Paged"),
            "back from it": ("\r", without("Paged")),
        }
        bench.figure("Reading a long conversation", _times(screen, steps))
        bench.figure("That conversation in a resized window", f"{screen.resize(100):.1f} ms")
        bench.figure("A long conversation left", _times(screen, {"new": (f"{CLEAR}/new\r", r"\Atitle: planwright")}))
        screen.quit()


@workload(100, "answers")
def suspend(bench: Bench) -> None:
    with opened(bench.work, ["--resume", _conversation(bench.work, bench.size)], SHELL) as screen:
        screen.wait_for(end := bench.work.model.last_words)
        stopped = screen.echo("/suspend\r", "Stopped: True")
        screen.grid.obey("J")
        bench.figure("`/suspend`, and `fg`", f"{stopped:.1f} and {screen.echo(ENTER, end):.1f} ms")
        screen.quit()


@workload(50, "tasks")
def pane(bench: Bench) -> None:
    with opened(bench.work, ["--resume", plans.propose(bench.work, plans.text(bench.size)).session]) as screen:
        screen.wait_for(READY)
        steps = {
            "hide": ("/pane\r", without("rev 1")),
            "show": ("/pane\r", "rev 1"),
            "a task opened": ("/task 1\r", "See this"),
            "expand": ("/expand\r", r"See this[\s\S]*See this"),
            "ten tasks down": (f"\t{DOWN * 10}", "format11 "),
            "comment": ("c", "Comment on"),
        }
        bench.figure("The plan pane", _times(screen, steps))
        screen.echo(ESCAPE, without("Comment on"))
        screen.settle(REST)
        bench.figure(
            "The mouse in that pane", _times(screen, {"click": (_mouse(screen, CLICK, "format10"), "▎○ +10 ")})
        )
        screen.quit()


@workload(20, "messages")
def queue(bench: Bench) -> None:
    work, messages = bench.work, [f"Note {number}. {samples.sentence(number)[:60]}" for number in range(bench.size)]
    os.mkfifo(work.root / "gate")
    work.model.play(one_by_one(commands("touch started; cat gate")))
    with opened(work, ["--permissions", "yolo"]) as screen:
        screen.wait_for(OPEN)
        screen.echo("Go on.\r", WORKING)
        work.wait_for_start()
        queued = screen.echo("".join(f"{pasted(text)}\r" for text in messages), rf"queued  Note {bench.size - 1}\.")
        taken_back = screen.echo("\x1b[1;3A", without("queued  "))
        screen.echo("\r", r"queued  Note 0\.")
        (work.root / "gate").write_text("")
        sent = screen.echo("", work.model.last_words)
        screen.wait_for(IDLE)
        bench.figure("Messages queued, taken back, and sent", f"{queued:.1f}, {taken_back:.1f} and {sent:.1f} ms")
        bench.figure("Earlier messages searched", _times(screen, {"history": ("\x12Go on.", r"\b1 of \d")}))
        screen.quit()
    for text in messages:
        expect_in(text.strip(), work.model.heard())
