//! NTP, from rules to EVE.
