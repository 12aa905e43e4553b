//! SNMP, from rules to EVE.
