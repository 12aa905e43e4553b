//! Rules and events for websocket.
