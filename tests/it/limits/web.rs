//! Pages that never end, lead on for ever, or nest.

use axum::{body::Body, response::IntoResponse};
use serde_json::json;

use super::{
    tools::{assert_says, results},
    *,
};
use crate::integrations::site::{Site, page, redirect};

fn fetch<const N: usize>(site: &Site, paths: [&str; N]) -> [String; N] {
    let mut project = Project::new();
    project.configure("[allow]\nhosts = ['127.0.0.1']");
    results(&mut project, paths.map(|path| ("web_fetch", json!({ "url": format!("{}/{path}", site.url) }))))
}

#[test]
fn an_endless_page_is_cut_and_given_in_pieces() {
    let piece = || Ok::<_, std::io::Error>(vec![b'~'; 1 << 16]);
    let site = Site::new(move |_| Body::from_stream(futures::stream::repeat_with(piece)).into_response());
    let mut project = Project::new();
    project.configure("[allow]\nhosts = ['127.0.0.1']");
    let at = |offset: usize| ("web_fetch", json!({ "url": site.url, "offset": offset }));
    let [first, last] = results(&mut project, [at(0), at(stated("A web page") - 9)]);
    assert_eq!([&first, &last].map(|piece| piece.matches('~').count()), [stated("A piece of a web page"), 9]);
    assert_says(&last, &mib(stated("A web page")));
}

#[test]
fn redirects_are_followed_up_to_their_limit() {
    let site = Site::new(|visit| match visit.uri.path()[1..].parse::<usize>().unwrap() {
        0 => page("text/plain", "Arrived."),
        left => redirect(302, &format!("/{}", left - 1)),
    });
    let limit = stated("Redirects of one fetch");
    let [within, past] = fetch(&site, [&limit.to_string(), &(limit + 1).to_string()]);
    assert_says(&within, "Arrived.");
    assert_says(&past, &format!("{limit} redirects"));
}

#[test]
fn html_that_nests_or_unfolds_is_cut_or_refused() {
    let site = Site::new(|visit| {
        let html = match visit.uri.path()[1..].parse::<usize>() {
            Ok(levels) => format!("<p>Top</p>{}Bottom", "<div>".repeat(levels)),
            Err(_) => format!("<table><tr>{}{}", "<th>".repeat(10_000), "<tr><td>".repeat(10_000)),
        };
        page("text/html", html)
    });
    let (nesting, parsed) = (stated("Nesting in HTML"), stated("Parsing HTML"));
    let levels = [nesting - 10, nesting + 10, parsed + 10, DEEP].map(|levels| levels.to_string());
    let [table, pages @ ..] = fetch(&site, ["table", &levels[0], &levels[1], &levels[2], &levels[3]]);
    assert_says(&table, &mib(stated("A page's lists, quotes, tables and code")));
    let seen = pages.map(|page| ["Top", "Bottom", "too complex"].map(|part| page.contains(part)));
    assert_eq!(seen, [[true, true, false], [true, false, false], [true, false, true], [true, false, true]]);
}
