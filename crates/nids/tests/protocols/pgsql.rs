//! Rules and events for pgsql.
