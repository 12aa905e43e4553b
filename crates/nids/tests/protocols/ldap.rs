//! LDAP, from rules to EVE.
