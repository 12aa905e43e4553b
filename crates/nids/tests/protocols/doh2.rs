//! Rules and events for doh2.
