//! Internal to nidsd: which worker owns a flow, and which core runs it
