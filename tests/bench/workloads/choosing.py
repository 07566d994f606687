"""How a model is chosen: from a server's list, by discovery on the first run, and in set-up."""

from __future__ import annotations

from checks import expect_in
from harness import MIRRORS
from interfaces import User
from loopback import Request, Response, as_json, listen
from matrix import Bench, workload
from turns import turn

# All of `src/llm/presets.rs` that have an address of their own. One that is missing here would be tried there.
SERVERS = ("ollama", "lmstudio", "llamacpp", "vllm")
VENDORS = ("anthropic", "openai", "gemini", "openrouter", "deepseek", "xai", "mistral", "groq")
KEY = "made-up-key"


@workload(100, "models")
def many_models(bench: Bench) -> None:
    work, names = bench.work, [*(f"maker/chat-{number}b" for number in range(bench.size - 1)), "maker/coder"]
    listed = as_json({"data": [{"id": name, "context_length": 128_000} for name in names]})

    def listing(request: Request) -> Response | None:
        return listed if request.path.endswith("/models") else None

    def choose(user: User, action: str) -> None:
        work.model.play(aside=listing)
        user.do(action, text=names[-1])
        work.model.expect_asked(names[-1])

    bench.feature("Models listed, one chosen, and its answer")(lambda user: choose(user, "switch model"))

    @bench.feature("A provider and its model set up")
    def _(user: User) -> None:
        work.configure()
        work.model.play(aside=listing)
        user.do("set up", text=names[0])
        expect_in(names[0], (work.home / "config.toml").read_text())

    work.configure()
    work.provider = work.model.options
    bench.feature("The server's default model found, and its answer")(lambda user: choose(user, "say"))


@workload()
def first_run(bench: Bench) -> None:
    work, listed = bench.work, as_json({"data": [{"id": "maker/chat"}, {"id": "maker/coder"}]})

    def respond(request: Request) -> Response:
        """Only the provider that the trial names is there."""
        if not request.path.startswith("/there/"):
            return Response(status=404)
        return listed if request.path.endswith("/models") else work.model.respond(request)

    def start_with(provider: str) -> None:
        places = {name: "there" if name == provider else name for name in (*SERVERS, *VENDORS)}
        work.configure("".join(f'providers.{name}.base_url = "{url}/{place}"\n' for name, place in places.items()))

    with listen(respond) as url:
        # No program is on this PATH, so a wrong answer could install nothing.
        work.provider, work.variables = [], {"PATH": str(work.root), **dict.fromkeys(MIRRORS, url)}

        @bench.feature("The first run: a server discovered, and its answer")
        def _(user: User) -> None:
            start_with("vllm")
            turn(user)
            work.model.expect_asked("maker/coder")

        @bench.feature("The first run: a vendor picked, its key entered, and its answer")
        def _(user: User) -> None:
            start_with("openrouter")
            turn(user, action="set up with a key", text=KEY)
            expect_in(KEY, work.model.requests[-1].authorization, (keys := work.home / "keys.json").read_text())
            keys.unlink()
