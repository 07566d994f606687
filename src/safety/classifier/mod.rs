//! Says whether a shell command only reads.
