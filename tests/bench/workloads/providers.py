"""The model's server: its failures and quirks, and reaching it over TLS or through a proxy."""

from __future__ import annotations

import json
import shutil
import ssl

import samples
from checks import expect, expect_in
from interfaces import User
from loopback import Response, listen
from matrix import Bench, workload
from scripted import Reply, one_by_one, summarising
from turns import reads, turn


def _refusal(status: int, message: str) -> Response:
    return Response(json.dumps({"error": {"message": message}}).encode(), status=status, headers={"Retry-After": "0"})


@workload(10, "calls")
def bad_replies(bench: Bench) -> None:
    made = reads(samples.tree(bench.work, bench.size, length=40))

    def read_all(user: User, replies: list[Reply | Response]) -> None:
        turn(user, replies)
        expect_in("# File", *(results := bench.work.model.results()))
        expect(len(results) == bench.size, "a result is missing")

    failures: list[Reply | Response] = [
        _refusal(429, "Rate limit reached."),
        _refusal(529, "Overloaded."),
        _refusal(500, "Internal error."),
    ]
    retried = [response for reply in one_by_one(made) for response in [*failures, reply]]
    bench.feature("Each request retried after a 429, a 529 and a 500, with no wait")(
        lambda user: read_all(user, retried)
    )
    written = (json.dumps({"name": name, "arguments": arguments}) for name, arguments in made)
    as_text = [Reply(f"<think>{samples.sentence(0)}</think><tool_call>{call}</tool_call>", piece=8) for call in written]
    bench.feature("Calls and reasoning written as text")(lambda user: read_all(user, [*as_text]))


@workload()
def bad_requests(bench: Bench) -> None:
    model, paths = bench.work.model, samples.tree(bench.work, 10, length=200)
    dropped = Response(Reply(samples.markdown(2000), piece=8).body, "text/event-stream", drops=True)
    bench.feature("A dropped connection retried (which waits 375 to 500 ms)")(lambda user: turn(user, [dropped]))

    @bench.feature("A request sent again without the part that was refused")
    def _(user: User) -> None:
        turn(user, [_refusal(400, "Unknown parameter: stream_options")])
        expect(b"stream_options" not in model.requests[-1].raw, "the part is still there")

    too_long = _refusal(400, "This model's maximum context length is 16000 tokens.")

    @bench.feature("A request that is too long, compacted and sent again")
    def _(user: User) -> None:
        model.play([*one_by_one(reads(paths)), too_long], summarising(Reply("In short.")))
        expect_in(model.last_words, user.do("say"))
        expect_in("[Shortened to save room.", model.heard())


@workload()
def tls(bench: Bench) -> None:
    work, label = bench.work, "Start, one short answer over TLS, exit"
    if not (openssl := shutil.which("openssl")):
        return bench.figure(label, "skipped: it needs openssl")
    key, certificate = str(work.home / "key.pem"), str(work.home / "certificate.pem")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    work.measure([openssl, *f"{request} {extensions}".split(), "-keyout", key, "-out", certificate])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    work.configure('ca_certificates = "certificate.pem"\n')
    with listen(work.model.respond, tls=context) as url:
        work.model.url = f"{url}/v1"
        bench.feature(label)(turn)


@workload()
def proxy(bench: Bench) -> None:
    """The scripted model is the proxy, and answers by itself."""
    model = bench.work.model
    bench.work.variables = {"http_proxy": model.url.removesuffix("/v1")}
    # Loopback never goes through a proxy. This name is too long for DNS, so that nothing could look it up.
    model.url = f"http://{'x' * 64}.invalid/v1"

    @bench.feature("Start, one short answer through a proxy, exit")
    def _(user: User) -> None:
        turn(user)
        expect_in(model.url, model.requests[-1].path)
