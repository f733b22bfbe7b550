//! Redraft's flow file: its checks, routing, templates and bound.
