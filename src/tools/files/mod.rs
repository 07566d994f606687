//! The tools that read, search and edit files.
