//! IKE, from rules to EVE.
