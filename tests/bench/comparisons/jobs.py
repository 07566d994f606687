"""Tasks side by side, with a model that takes its time."""

from __future__ import annotations

import random
from collections.abc import Sequence

import plans
import samples
from harness import Project
from matrix import Bench, workload

REPLY_SECONDS = 1.0


def _run(work: Project, dependencies: Sequence[Sequence[int]], jobs: int) -> float:
    plans.remove_parts(work)
    saved = plans.propose(work, plans.text(len(dependencies), after=lambda number: dependencies[number - 1]))
    plans.carry_out(work, len(dependencies), delay=REPLY_SECONDS)
    cost, _ = work.measure([*work.command, "plan", "run", saved.plan, "--jobs", str(jobs)])
    saved.expect_completed()
    return cost.wall


@workload()
def side_by_side(bench: Bench) -> None:
    work, pace = bench.work, f"at {REPLY_SECONDS:g} s a reply"
    samples.tree(work, 200)
    bench.against(
        f"Four independent tasks {pace}: `--jobs 4` against 1", _run(work, [[]] * 4, 4), _run(work, [[]] * 4, 1)
    )
    pick = random.Random(1)
    graph = [pick.sample(range(1, number), min(number - 1, pick.randrange(3))) for number in range(1, 21)]
    depth: list[int] = []
    for after in graph:
        depth.append(1 + max((depth[task - 1] for task in after), default=0))
    bench.against(
        "A graph of 20 tasks, against its critical path", _run(work, graph, 20), max(depth) * 2e3 * REPLY_SECONDS
    )
