//! Defaults. They replace what is absent, and a null that the schema does not allow.

use serde_json::Value;

use super::Schema;
use crate::errors::{MAX_OBJECT_BYTES, Result, too_large};

impl Schema {
    /// The size is limited because defaults nest, so a small schema could make a huge object.
    pub(crate) fn fill_defaults(&self, object: &mut Value) -> Result<()> {
        let message = "with its defaults, the object would be larger than 3 MiB";
        self.fill(object, &mut { MAX_OBJECT_BYTES }).ok_or_else(|| too_large(message))
    }

    fn fill(&self, value: &mut Value, room: &mut usize) -> Option<()> {
        if let Some(default) =
            self.default.as_ref().filter(|_| value.is_null() && !self.is_nullable)
        {
            *room = room.checked_sub(default.to_string().len())?;
            value.clone_from(default);
        }
        match (value, &self.items) {
            (Value::Array(items), Some(schema)) => {
                items.iter_mut().try_for_each(|item| schema.fill(item, room))
            }
            (Value::Object(fields), _) => {
                for (name, size) in &self.defaulted {
                    if !fields.contains_key(name) {
                        *room = room.checked_sub(*size)?;
                        fields.insert(name.clone(), self.field(name)?.default.clone()?);
                    }
                }
                let mut declared =
                    fields.iter_mut().filter_map(|(name, field)| Some((self.field(name)?, field)));
                declared.try_for_each(|(schema, field)| schema.fill(field, room))
            }
            _ => Some(()),
        }
    }
}
