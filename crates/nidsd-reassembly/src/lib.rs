//! Internal to nidsd: the flow table, IP fragments and TCP streams
