//! The forms in which a forecast is printed.
//!
//! `summary`, `table`, `notes` and `nodes` choose the words. `text`, `markdown` and `html` lay them out.

mod html;
mod markdown;
mod nodes;
mod notes;
mod summary;
mod table;
mod text;

use anyhow::Result;
use rollcall_forecast::Forecast;

use crate::terminal;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Html,
    Markdown,
}

pub(super) fn print(forecast: &Forecast, format: Format) -> Result<()> {
    terminal::print(&match format {
        Format::Text => text::draw(forecast),
        Format::Json => terminal::json(&serde_json::to_string_pretty(forecast)?),
        Format::Html => html::draw(forecast),
        Format::Markdown => markdown::draw(forecast),
    })
}
