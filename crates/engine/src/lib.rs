//! Turns watch events, replies and time into requests, without I/O.
