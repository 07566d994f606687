//! Models: the five wire formats, failures, the first run and the local provider.

mod cuts;
mod failures;
mod first_run;
mod guided;
mod live;
mod local;
mod recordings;
mod requests;
mod rules;
mod server;
mod session;
mod sizes;
mod story;
mod streams;
mod text_calls;
