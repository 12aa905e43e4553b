//! The CPU back end of nidsd-automaton, with vector code chosen at run time
