//! The full-screen front end. It sends commands, shows events, and decides nothing.
//!
//! [`App`] is the whole screen with no terminal, and `event_loop` connects it to one. The parts of the screen share a
//! `Model`; what opens over them is a stack of `layers`; all that the user can ask for is in one table of `commands`.

mod app;
mod commands;
mod composer;
mod conversation;
mod event_loop;
mod events;
mod external;
mod layers;
mod look;
mod markdown;
mod model;
mod pane;
mod screen;
mod terminal;
mod worker;

use std::{
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

pub use app::App;
use event_loop::{End, EventLoop};
pub use look::text::printable;
pub use look::theme::{Depth, Palette};
pub use markdown::render as render_markdown;
pub use model::{Edit, Request};
pub use terminal::{Decoder, Terminal};

use crate::{
    config::{Home, Settings},
    protocol::{Link, Outcome},
};

/// How long the engine gets to stop its work and save it.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// Shows the screen until the user leaves. It needs the main thread, with no runtime around it.
pub fn run(mut link: Link, home: Home, workspace: PathBuf, settings: Settings) -> io::Result<Outcome> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut app = App::new(home, workspace, settings, Palette::detect(|name| std::env::var(name).ok()));
    let end = runtime.block_on(async { EventLoop::new(&mut app, &mut link)?.run().await });

    let draft = app.model.composer.text();
    match end {
        Ok(End::Killed) => app.model.composer.memory.autosave(draft),
        _ => app.model.composer.memory.leave_draft(&draft),
    }
    let Link { commands, mut events, .. } = link;
    drop(commands);
    runtime.block_on(async {
        _ = tokio::time::timeout(LAST_WORDS, async { while events.recv().await.is_some() {} }).await
    });

    // The terminal may be gone, and then there is nobody to tell.
    let _ = io::stdout().write_all(farewell(&app).as_bytes());
    Ok(match end? {
        End::Quit => Outcome::Done,
        End::Killed | End::HungUp => Outcome::Interrupted,
        End::EngineGone(error) => {
            let (message, outcome) = error.unwrap_or(("the engine stopped without saying why".into(), Outcome::Failed));
            let _ = writeln!(io::stderr(), "planwright: {}", printable(&message));
            outcome
        }
    })
}

/// The manual of the usual keys, which is also `docs/keys.md`.
pub fn manual() -> String {
    commands::manual(&commands::Keymap::new(&Default::default()).0)
}

/// What stays in the terminal: the last answer, and how to come back.
fn farewell(app: &App) -> String {
    let model = &app.model;
    let answer = model.conversation.last_answer().map(|answer| format!("{}\n\n", printable(answer.trim())));
    let session = model.session.filter(|_| !model.state.title.is_empty() || answer.is_some());
    let resume = session.map(|id| format!("To go on: planwright --resume {}\n", id.short()));
    answer.into_iter().chain(resume).collect()
}
