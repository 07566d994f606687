//! The classifier, the gate, secrets and hooks.
