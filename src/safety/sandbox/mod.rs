//! The kernel's sandboxes.
