//! Rules and events for mqtt.
