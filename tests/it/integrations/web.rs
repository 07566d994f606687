//! `web_fetch` and `web_search`, through the real binary, against servers on loopback.

use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::{
    Trial, assert_says,
    site::{Site, answer, page, redirect},
};
use crate::support::call;

const MIB: usize = 1 << 20;

fn fetches(urls: impl IntoIterator<Item = String>) -> Trial {
    Trial::of(urls.into_iter().map(|url| call("web_fetch", json!({ "url": url }))))
}

#[test]
fn a_page_that_the_user_names_comes_as_markdown_in_plan_mode_too() {
    let html = b"<html><head><style>p{}</style><script>track()</script></head><body><h1>Caf\xe9</h1>\
        <p>See <a href='/next'>this</a>. <img alt='logo' src='data:image/png;base64,AAAA'></p><pre><code>a &lt; b</code></pre>";
    let site = Site::new(move |visit| match visit.uri.path() {
        "/" => redirect(301, "/guide"),
        "/guide" => page("text/html; charset=ISO-8859-1", html),
        "/data" => page("application/json", "{\"a\": \"<b>\"}"),
        "/zip" => page("application/zip", b"PK\0\0"),
        "/loop" => redirect(302, "/loop"),
        "/file" => redirect(302, "file:///nothing"),
        _ => answer(404, json!("no such page")),
    });
    let paths = ["/", "/data", "/zip", "/loop", "/file", "/gone"];
    let results =
        fetches(paths.map(|path| site.url.clone() + path)).results(&["--plan-mode", &format!("read {}", site.url)]);
    assert_says(&results[0], &["/guide (200 OK)", "# Café", "See [this](/next). logo", "```\na < b\n```"]);
    assert!(!results[0].contains("track") && !results[0].contains("AAAA"));
    let expected = ["{\"a\": \"<b>\"}", "not text", "10 redirects", "Only http and https", "404 Not Found"];
    results[1..].iter().zip(expected).for_each(|(result, part)| assert_says(result, &[part]));
}

#[test]
fn a_long_page_is_read_in_pieces_and_an_endless_one_is_cut() {
    let site = Site::new(|visit| match visit.uri.path() {
        "/long" => page("text/plain", "é".repeat(15_000) + "THE END"),
        "/deep" => page("text/html", "<p>Top</p>".to_owned() + &"<div>".repeat(900_000)),
        _ => {
            let endless = futures::stream::repeat_with(|| Ok::<_, std::io::Error>(vec![b'x'; 65_536]));
            axum::body::Body::from_stream(endless).into_response()
        }
    });
    let fetch = |path: &str, offset: u64| call("web_fetch", json!({"url": site.url.clone() + path, "offset": offset}));
    let calls = [fetch("/long", 0), fetch("/long", 24_001), fetch("/endless", (5 << 20) - 9), fetch("/deep", 0)];
    let results = Trial::of(calls).results(&[&site.url]);
    assert!(results[0].len() < 25_000 && !results[0].contains("THE END"));
    assert_says(&results[0], &["offset 24000"]);
    assert_says(&results[1], &["éTHE END"]);
    assert_says(&results[2], &["only the first 5 MiB"]);
    assert_says(&results[3], &["Top"]);
}

#[test]
fn reading_on_sends_nothing_again() {
    let site = Site::new(|_| page("text/plain", "x".repeat(30_000) + "THE END"));
    let fetch =
        |method: &str, offset: u64| call("web_fetch", json!({"url": site.url, "method": method, "offset": offset}));
    let calls = [fetch("GET", 0), fetch("GET", 24_000), fetch("POST", 0), fetch("POST", 24_000), fetch("PUT", 24_000)];
    let results = Trial::of(calls).results(&["--permissions", "yolo", &site.url]);
    let expected = ["offset 24000", "THE END", "offset 24000", "THE END", "Nothing was sent"];
    results.iter().zip(expected).for_each(|(result, part)| assert_says(result, &[part]));
    assert_eq!(site.visits().iter().map(|visit| visit.method.as_str()).collect::<Vec<_>>(), ["GET", "POST"]);
}

#[test]
fn a_small_page_that_would_unfold_into_gigabytes_is_cut_or_refused() {
    let (cut, refused) = ("the page is too complex", "take over 32 MiB");
    let bold: String = (0..900).map(|number| format!("<b id={number}>")).collect();
    let pages = [
        // End tags in comments close nothing.
        ("<div><!--</div>-->".repeat(50_000), cut),
        // Each paragraph reopens all the bold elements.
        (format!("<div>{bold}</div>{}", "<p></p><p><br>".repeat(50_000)), cut),
        (format!("<p><b title='{}'>{}", "x".repeat(MIB), "<p><br>".repeat(50_000)), cut),
        // Each row is filled up to the width of the first.
        (format!("<table><tr>{}{}", "<th>".repeat(10_000), "<tr><td>".repeat(10_000)), refused),
        // Each quotation indents every line again.
        (format!("{}<pre>{}", "<blockquote>".repeat(190), format!("{}\n", "x".repeat(99)).repeat(10_000)), refused),
        (format!("{}Deep but harmless", "<ul><li>".repeat(95)), "Deep but harmless"),
        ("<table><tr><th>a<th>b<tr><td>1</table>".to_owned(), "| a | b |"),
    ];
    let expected = pages.clone().map(|(_, expected)| expected);
    let site = Site::new(move |visit| page("text/html", &*pages[visit.uri.path()[1..].parse::<usize>().unwrap()].0));
    let results = fetches((0..expected.len()).map(|number| format!("{}/{number}", site.url))).results(&[&site.url]);
    results.iter().zip(expected).for_each(|(result, part)| assert_says(result, &[part]));
}

#[test]
fn a_private_address_is_refused_even_under_yolo_until_the_user_allows_it() {
    let site = Site::new(|_| page("text/plain", "inside"));
    let spellings = ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"];
    let trial = fetches(spellings.map(|host| site.url.replace("127.0.0.1", host)));
    for result in trial.results(&["--permissions", "yolo", "go"]) {
        assert_says(result, &["private address"]);
    }
    assert!(site.visits().is_empty());

    for settings in ["[allow]\nhosts = [\"127.0.0.1\"]", "permissions = \"yolo\"\n[web]\nprivate_addresses = true"] {
        let trial = fetches([site.url.clone()]);
        trial.project.configure(settings);
        assert_says(&trial.results(&["go"])[0], &["inside"]);
    }
}

#[test]
fn each_redirect_is_gated_and_carries_no_header_to_another_origin() {
    let other = Site::new(|_| page("text/plain", "elsewhere"));
    let target = other.url.replace("127.0.0.1", "localhost");
    let site = Site::new(move |_| redirect(307, &target));
    let fetch = || Trial::of([call("web_fetch", json!({"url": site.url, "headers": ["X-Token: mine"]}))]);

    // Once for its address, and once for its host.
    for settings in ["", "[web]\nprivate_addresses = true"] {
        let trial = fetch();
        trial.project.configure(settings);
        assert_says(&trial.results(&[&site.url])[0], &["redirects to http://localhost"]);
        assert!(other.visits().is_empty());
    }
    assert_says(&fetch().results(&[&format!("{} or localhost", site.url)])[0], &["elsewhere"]);
    assert_eq!((site.visits()[2].header("x-token"), other.visits()[0].header("x-token")), ("mine", ""));
}

#[test]
fn other_methods_are_refused_in_plan_mode() {
    let site = Site::new(|visit| page("text/plain", format!("{} {}", visit.method, visit.body)));
    let post = || Trial::of([call("web_fetch", json!({"url": site.url, "method": "post", "body": {"a": 1}}))]);
    assert_says(&post().results(&["--plan-mode", "--permissions", "yolo", &site.url])[0], &["Plan mode"]);
    assert!(site.visits().is_empty());
    assert_says(&post().results(&["--permissions", "yolo", &site.url])[0], &["POST {\"a\":1}"]);
}

#[test]
fn a_proxy_gets_public_requests_and_never_loopback_ones() {
    let proxy = Site::new(|visit| page("text/plain", format!("proxied {}", visit.uri)));
    // An address for documentation: it needs no look-up, and only the proxy is ever spoken to.
    let mut trial = fetches(["http://203.0.113.7/page".into()]);
    trial.variables.push(("HTTP_PROXY", proxy.url.clone()));
    assert_says(&trial.results(&["see 203.0.113.7"])[0], &["proxied http://203.0.113.7/page"]);
    assert_eq!(proxy.visits().len(), 1, "the model is on loopback, so its requests go direct");
}

/// Searches once for each query, with the service at `site`.
fn search(service: &str, site: &Site, key: Option<&'static str>, queries: &[&str]) -> Vec<String> {
    let mut trial = Trial::of(queries.iter().map(|query| call("web_search", json!({ "query": query }))));
    trial.project.configure(&format!("[web]\nsearch = \"{service}\"\nsearch_url = \"{}/\"", site.url));
    trial.variables.extend(key.map(|name| (name, "the-search-key".into())));
    trial.results(&["--plan-mode", "go"])
}

#[test]
fn search_is_offered_only_when_a_service_is_set() {
    let trial = Trial::of([]);
    trial.results(&["go"]);
    let tools = trial.model.last_request().tools();
    assert!(tools.contains(&"web_fetch".into()) && !tools.contains(&"web_search".into()));
}

#[test]
fn searxng() {
    let site = Site::new(|visit| {
        assert_eq!((visit.uri.path(), visit.parameter("format").as_str()), ("/search", "json"));
        let found = json!([{"url": "https://a.test/", "title": "A", "content": "About a & b", "engine": "x"}]);
        match visit.parameter("q").as_str() {
            "a & b" => answer(200, json!({"results": found, "unresponsive_engines": [["y", "timeout"]]})),
            "down" => answer(200, json!({"results": [], "unresponsive_engines": [["x", "CAPTCHA"]]})),
            "html" => page("text/html", "<html>"),
            "huge" => page("application/json", " ".repeat(6 * MIB)),
            _ => (axum::http::StatusCode::FORBIDDEN, "<h1>Forbidden</h1>").into_response(),
        }
    });
    let results = search("searxng", &site, None, &["a & b", "down", "html", "huge", "off"]);
    let expected = ["1. A\nhttps://a.test/\nAbout a & b", "CAPTCHA", "web.search_url", "over 5 MiB", "search.formats"];
    results.iter().zip(expected).for_each(|(result, part)| assert_says(result, &[part]));
}

#[test]
fn brave() {
    let error = |status: u16, code: &str, detail: &str| {
        answer(status, json!({"type": "ErrorResponse", "error": {"status": status, "code": code, "detail": detail}}))
    };
    let site = Site::new(move |visit| {
        assert_eq!((visit.uri.path(), visit.header("x-subscription-token")), ("/res/v1/web/search", "the-search-key"));
        let found = json!([{"title": "A", "url": "https://a.test/", "description": "It&#x27;s <strong>a</strong>"}]);
        match visit.parameter("q").as_str() {
            "a" => answer(200, json!({"type": "search", "web": {"type": "search", "results": found}})),
            "nothing" => answer(200, json!({"type": "search", "query": {"original": "nothing"}})),
            "fast" => error(429, "RATE_LIMITED", "Request rate limit exceeded for plan."),
            _ => error(422, "SUBSCRIPTION_TOKEN_INVALID", "The provided subscription token is invalid."),
        }
    });
    let results = search("brave", &site, Some("BRAVE_API_KEY"), &["a", "nothing", "fast", "key"]);
    let expected = ["https://a.test/\nIt's **a**", "No results", "429 (Request rate limit", "token is invalid"];
    results.iter().zip(expected).for_each(|(result, part)| assert_says(result, &[part]));
    assert_says(&search("brave", &site, None, &["a"])[0], &["must set BRAVE_API_KEY"]);
}

#[test]
fn tavily() {
    let error = |status: u16, text: &str| answer(status, json!({"detail": {"error": text}}));
    let site = Site::new(move |visit| {
        assert_eq!((visit.method.as_str(), visit.header("authorization")), ("POST", "Bearer the-search-key"));
        let found: Value = json!([{"title": "A", "url": "https://a.test/", "content": "About a", "score": 0.9}]);
        match visit.json()["query"].as_str().unwrap() {
            "a" => answer(200, json!({"query": "a", "results": found, "response_time": 1.2})),
            "spent" => error(432, "This request exceeds your plan's set usage limit."),
            _ => error(401, "Unauthorized: missing or invalid API key."),
        }
    });
    let results = search("tavily", &site, Some("TAVILY_API_KEY"), &["a", "spent", "key"]);
    let expected = ["https://a.test/\nAbout a", "432 (This request exceeds", "check the key"];
    results.iter().zip(expected).for_each(|(result, part)| assert_says(result, &[part]));
}
