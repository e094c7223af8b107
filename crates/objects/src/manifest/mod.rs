//! Files of YAML or JSON, and the objects in them.

mod yaml;

pub use yaml::{InvalidYaml, line_of, read_yaml};
