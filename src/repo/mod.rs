//! What git's files and `stat` say of a project. Git itself is never run: it may be missing, and a repository's
//! settings can make it start other programs.

mod folders;
pub mod ignored;
mod index;
pub mod stamp;

pub use folders::{GitFolders, git_folder_named_in, repository_of};
pub use index::Index;
