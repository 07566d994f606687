//! The tools that fetch pages and search the web.
