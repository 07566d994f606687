//! Runs the user's hooks.
