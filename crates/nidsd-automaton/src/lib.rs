//! An Aho-Corasick compiler with full and banded-compact layouts
