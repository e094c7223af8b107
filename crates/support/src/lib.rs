//! The rest of a cluster, as controllers.
