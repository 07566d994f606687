//! The terminal itself: its modes, what it sends, and what it is sent.

mod input;
mod modes;
mod painter;

pub use input::{Decoder, Input, Keyboard};
pub use modes::Terminal;
pub use painter::Painter;
