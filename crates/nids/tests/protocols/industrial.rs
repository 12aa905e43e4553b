//! The industrial protocols.
