//! The gate's table: run, ask or refuse.
