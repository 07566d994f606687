//! The tools that look things up: planwright's manual, and skills.
