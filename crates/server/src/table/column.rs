//! One column of a built-in kind's table.

use rollcall_api::Fields;
use rollcall_objects::Time;
use serde_json::Value;

use super::cells::or;

#[derive(Clone, Copy)]
pub(super) struct Column {
    pub(super) name: &'static str,
    pub(super) r#type: &'static str,
    /// Whether only `-o wide` shows it.
    pub(super) is_wide: bool,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    /// The text at a JSON pointer, or else this.
    Text(&'static str, &'static str),
    Count(&'static str),
    Flag(&'static str),
    /// How many items or entries these have.
    Size(&'static [&'static str]),
    Computed(fn(&Value) -> String),
    Number(fn(&Value) -> i64),
    Timed(fn(&Value, Time) -> String),
}

impl Column {
    pub(super) fn cell(&self, object: &Value, now: Time) -> Value {
        let at = |pointer| object.pointer(pointer).unwrap_or(&Value::Null);
        match self.content {
            Content::Text(pointer, otherwise) => match at(pointer) {
                Value::Number(number) => number.to_string().into(),
                value => or(value.text(), otherwise).into(),
            },
            Content::Flag(pointer) => (*at(pointer) == true).into(),
            Content::Count(pointer) => at(pointer).int().into(),
            Content::Size(pointers) => pointers
                .iter()
                .map(|it| at(it).items().len() + at(it).entries().count())
                .sum::<usize>()
                .into(),
            Content::Computed(make) => make(object).into(),
            Content::Number(make) => make(object).into(),
            Content::Timed(make) => make(object, now).into(),
        }
    }

    const fn new(name: &'static str, content: Content) -> Self {
        let r#type = match content {
            Content::Count(_) | Content::Size(_) | Content::Number(_) => "integer",
            Content::Flag(_) => "boolean",
            _ => "string",
        };
        Self { name, r#type, is_wide: false, content }
    }

    pub(super) const fn of_type(self, r#type: &'static str) -> Self {
        Self { r#type, ..self }
    }

    pub(super) const fn wide(self) -> Self {
        Self { is_wide: true, ..self }
    }
}

pub(super) const fn text(
    name: &'static str,
    pointer: &'static str,
    otherwise: &'static str,
) -> Column {
    Column::new(name, Content::Text(pointer, otherwise))
}

pub(super) const fn count(name: &'static str, pointer: &'static str) -> Column {
    Column::new(name, Content::Count(pointer))
}

pub(super) const fn size(name: &'static str, pointers: &'static [&'static str]) -> Column {
    Column::new(name, Content::Size(pointers))
}

pub(super) const fn computed(name: &'static str, make: fn(&Value) -> String) -> Column {
    Column::new(name, Content::Computed(make))
}

pub(super) const fn timed(name: &'static str, make: fn(&Value, Time) -> String) -> Column {
    Column::new(name, Content::Timed(make))
}

pub(super) const fn flag(name: &'static str, pointer: &'static str) -> Column {
    Column::new(name, Content::Flag(pointer))
}

pub(super) const fn number(name: &'static str, make: fn(&Value) -> i64) -> Column {
    Column::new(name, Content::Number(make))
}
