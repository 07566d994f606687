//! How things look: colours, rows of styled text, the canvas that they are put on, and diffs.

pub mod canvas;
pub mod diff;
pub mod format;
pub mod text;
pub mod theme;
