//! A chat model that runs inside the Redraft process.
