//! Drives rollcall's engine against an API server.
