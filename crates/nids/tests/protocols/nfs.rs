//! NFS, from rules to EVE.
