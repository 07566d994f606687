"""The web tools, against a site and a search service on loopback."""

from __future__ import annotations

import json

import samples
from interfaces import User
from loopback import Request, Response, as_json, listen
from matrix import Bench, workload
from turns import calls

ALLOWED = '[allow]\nhosts = ["127.0.0.1"]\n'
PIECE = 24_000


@workload(400, "KB")
def large_page(bench: Bench) -> None:
    page = Response(samples.page(bench.size * 1000).encode(), "text/html; charset=utf-8")
    bench.work.configure(ALLOWED)
    with listen(lambda _: page) as url:
        pieces = [("web_fetch", {"url": url, "offset": PIECE * piece}) for piece in range(3)]
        bench.feature("`web_fetch`: three pieces of an HTML page")(lambda user: calls(user, pieces, "## [Part"))


@workload(10, "calls")
def web_calls(bench: Bench) -> None:
    page = Response(samples.page(10_000).encode(), "text/html; charset=utf-8")
    found = [
        {"title": f"Hit {n}", "url": f"https://example.com/{n}", "content": samples.sentence(n)} for n in range(30)
    ]
    hits = as_json({"results": found, "web": {"results": [{**hit, "description": hit["content"]} for hit in found]}})
    bench.work.variables = {"BRAVE_API_KEY": "none", "TAVILY_API_KEY": "none"}
    with listen(lambda request: hits if "/search" in request.path else page) as url:
        bench.work.configure(ALLOWED)
        fetches = [("web_fetch", {"url": f"{url}/{number}"}) for number in range(bench.size)]
        searches = [("web_search", {"query": f"topic {number}"}) for number in range(bench.size)]
        bench.feature("`web_fetch` of 10 KB pages")(lambda user: calls(user, fetches, "## [Part"))
        for service in ("searxng", "brave", "tavily"):
            bench.work.configure(f'[web]\nsearch = "{service}"\nsearch_url = "{url}"\n')
            bench.feature(f"`web_search` with `{service}`")(lambda user: calls(user, searches, "Hit 1"))


@workload(10, "calls")
def web_requests(bench: Bench) -> None:
    def respond(request: Request) -> Response:
        if hops := request.path.count("/hop"):
            return Response(status=302, headers={"Location": "/hop" * (hops - 1) + "/end"})
        return Response(request.raw or b"Arrived.", "text/plain")

    bench.work.configure(ALLOWED)
    numbers, body = range(bench.size), json.dumps({"text": samples.markdown(2000)})
    with listen(respond) as url:
        moved = [("web_fetch", {"url": f"{url}{'/hop' * 3}/{number}"}) for number in numbers]
        posts = [("web_fetch", {"url": f"{url}/{number}", "method": "POST", "body": body}) for number in numbers]
        bench.feature("`web_fetch` through three redirects")(lambda user: calls(user, moved, "Arrived."))
        bench.feature("`web_fetch`: a POST of 2 KB")(lambda user: calls(user, posts, "## Part 0", "yolo"))


@workload(300, "KB")
def web_image(bench: Bench) -> None:
    image = Response(samples.png(bench.size * 1000), "image/png")
    bench.work.configure(ALLOWED)
    with listen(lambda _: image) as url:

        @bench.feature("`web_fetch` of an image")
        def _(user: User) -> None:
            calls(user, [("web_fetch", {"url": url})], "")
            bench.work.model.expect_image()
