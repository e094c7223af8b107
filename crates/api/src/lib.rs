//! The rules of an in-memory Kubernetes API.
