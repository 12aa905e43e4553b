//! The CUDA back end of nidsd-automaton
