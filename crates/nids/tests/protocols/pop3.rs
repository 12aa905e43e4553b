//! Rules and events for pop3.
