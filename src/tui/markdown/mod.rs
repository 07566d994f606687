//! Markdown as rows. A reply is cut into blocks as it streams, so that only its last block is ever laid out again.

mod code;
mod growing;
mod highlight;
mod prose;
mod split;
mod table;

pub use code::CodeBlock;
pub use growing::Growing;
pub use highlight::Highlighter;
pub use prose::{inline, render};
pub use split::{PLAN_OPENS, Piece, Splitter};
