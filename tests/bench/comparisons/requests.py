"""What goes to the model: the size of the first request, and how much of each repeats the one before."""

from __future__ import annotations

import json
import os
from itertools import pairwise

import plans
from loopback import Request, Response
from matrix import Bench, workload
from scripted import Reply

TASKS = 50


@workload()
def first_request(bench: Bench) -> None:
    for mode, options in (("Chat", []), ("Plan", ["--plan-mode"])):
        bench.work.run(*options, "Hello.")
        bench.figure(f"The first request in {mode} mode", f"{len(bench.work.model.requests[-1].raw):,} bytes")


@workload()
def repeated_share(bench: Bench) -> None:
    work, saved = bench.work, plans.propose(bench.work, plans.text(TASKS))
    plans.carry_out(work, TASKS)
    script, prompts = work.model.script, []

    def keeping(request: Request) -> Reply | Response:
        # Providers put the tools first in what they cache.
        body = json.loads(request.raw)
        prompts.append(json.dumps([body["tools"], body["messages"]]))
        return script(request)

    work.model.follow(keeping)
    work.run("plan", "run", saved.plan)
    share = sum(len(os.path.commonprefix(pair)) for pair in pairwise(prompts)) / sum(map(len, prompts[1:]))
    bench.figure(f"The share of a {TASKS}-task run's requests that repeats the one before", f"{share:.1%}")
