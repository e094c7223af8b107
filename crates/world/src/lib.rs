//! An in-memory cluster with rollcall's controllers, in virtual time.
