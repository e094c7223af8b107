//! The forms in which a forecast is printed.

use anyhow::Result;
use rollcall_forecast::Forecast;

use super::{html, text};
use crate::terminal;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Html,
}

pub(super) fn print(forecast: &Forecast, format: Format) -> Result<()> {
    terminal::print(&match format {
        Format::Text => text::draw(forecast),
        Format::Json => terminal::json(&serde_json::to_string_pretty(forecast)?),
        Format::Html => html::draw(forecast),
    })
}
