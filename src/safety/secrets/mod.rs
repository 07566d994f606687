//! Which files and values are secret.
