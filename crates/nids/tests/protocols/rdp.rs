//! From rules to EVE.
