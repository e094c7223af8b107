//! Lets a controller stand back from subjects that another program is running.

use rollcall_objects::{FieldManager, Key, Time};

use crate::cache::Change;
use crate::decision::{Decision, Write};

/// Stands between a controller's decisions and the server. `V` is the view of its subjects.
pub trait Gate<V>: Send {
    /// A subject has come, changed or gone.
    fn subject_changed(&mut self, change: &Change<V>, now: Time);

    /// A program has made a watched dependent of a subject. Says whether to decide that subject again.
    fn dependent_created(&mut self, subject: &Key, creator: &FieldManager, now: Time) -> bool;

    /// One of the controller's writes has succeeded. Gives the subjects to decide again.
    fn write_succeeded(&mut self, write: &Write) -> Vec<Key>;

    /// What may be carried out of a decision.
    fn filter(&mut self, subject: &Key, decision: Decision<()>, now: Time) -> Decision<()>;

    /// Whether a subject is left alone. Its unsent writes are then called off.
    fn is_closed(&self, subject: &Key) -> bool;
}
