//! TFTP, from rules to EVE.
