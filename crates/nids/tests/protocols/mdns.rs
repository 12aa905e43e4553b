//! Rules and events for mdns.
