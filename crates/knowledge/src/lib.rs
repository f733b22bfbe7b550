//! Finds the passages of a folder of documents that bear on a task.
