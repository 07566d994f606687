"""Sub-agents that read, and sub-agents that write."""

from __future__ import annotations

import plans
import samples
from checks import expect
from interfaces import User
from loopback import Request
from matrix import Bench, workload
from scripted import Reply, fresh
from turns import reads


@workload(4, "agents")
def agents(bench: Bench) -> None:
    model, looking = bench.work.model, Reply(calls=reads(samples.tree(bench.work, 10, length=200)))
    report = Reply(f"Found it. {samples.markdown(2000)}")

    def sub_agent(request: Request) -> Reply | None:
        if b"# Sub-agent" not in request.raw:
            return None
        return report if b"# File 9" in request.raw else looking

    @bench.feature("Sub-agents at once, ten reads each")
    def _(user: User) -> None:
        jobs = [("agent", {"kind": "research", "prompt": f"Look for {number}."}) for number in range(bench.size)]
        model.play([Reply(calls=jobs)], sub_agent)
        user.do("say")
        expect(sum("Found it." in result for result in model.results()) == bench.size, "a report is missing")

    def writer(request: Request) -> Reply | None:
        if b"# Sub-agent" not in request.raw:
            return None
        return report if b'"role":"tool"' in request.raw else Reply(calls=plans.write_part(next(fresh)))

    @bench.feature("Sub-agents that write a file each")
    def _(user: User) -> None:
        plans.remove_parts(bench.work)
        jobs = [("agent", {"kind": "code", "prompt": f"Write {number}."}) for number in range(bench.size)]
        model.play([Reply(calls=jobs)], writer)
        user.do("say", "--permissions", "build")
        expect(len(list(bench.work.root.glob("parts/*"))) == bench.size, "a file is missing")
