//! The tools on offer, and the gate that each call passes.
