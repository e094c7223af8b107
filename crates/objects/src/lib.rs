//! Kubernetes' vocabulary, and the compact views that rollcall decides on.
