//! `onto export`

use std::path::{Path, PathBuf};

use onto_model::{Error, Result};
use onto_service::{Caveat, ExportOptions, Exported, Format};

use crate::arguments::parsed;
use crate::context::Context;
use crate::output::text::count;
use crate::report::json;

#[derive(clap::Args)]
pub struct Args {
    /// The type
    #[arg(value_name = "TYPE")]
    type_name: String,
    /// The file, - for standard output, or a new folder for an Iceberg table
    file: PathBuf,
    /// The state to read [default: the branch]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
    /// csv, tsv, json, jsonl, parquet, arrow, xlsx or iceberg [default: by the file's name]
    #[arg(long, value_parser = parsed::<Format>)]
    format: Option<Format>,
    /// How CSV spells null [default: an empty cell]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Option<String>,
    /// One character, or "tab"
    #[arg(long, value_name = "CHAR")]
    delimiter: Option<String>,
    /// The name of the workbook's sheet
    #[arg(long)]
    sheet: Option<String>,
    /// Put ' before CSV text that a spreadsheet would run as a formula
    #[arg(long)]
    escape_formulas: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let Args { type_name, file, at, format, null, delimiter, sheet, escape_formulas } = args;
    let mut options = ExportOptions { format, null, delimiter, sheet, escape_formulas };
    let (out, snapshot) = (&context.out, context.world()?.snapshot(context.at(&at))?);
    if file != Path::new("-") {
        let Exported { rows, caveat } =
            onto_service::export(&*snapshot, &type_name, &file, &options, &context.monitor)?;
        let file = file.display().to_string();
        out.result(json::object([("rows", json::number(rows)), ("file", file.as_str().into())]), || {
            out.say(format!("Wrote {} to {file}", count(rows, "row")))
        })?;
        caveat.iter().for_each(|text| out.note(text));
        return Ok(());
    }

    if let Some(binary @ (Format::Parquet | Format::Arrow | Format::Xlsx)) = format.filter(|_| out.is_terminal) {
        return Err(Error::invalid(format!("{binary} cannot be shown on a terminal")).with_hint("name a file"));
    }
    options.format = format.or(out.json.then_some(Format::Json));
    let caveat = Caveat::default();
    let rows = caveat.watch(snapshot.scan(&type_name, &context.monitor)?.into_reader(), &file, &options);
    out.stream(|writer| onto_service::write_to(writer, rows, &options))?;
    caveat.text().into_iter().for_each(|text| out.note(text));
    Ok(())
}
