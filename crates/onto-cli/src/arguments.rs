//! Groups of arguments that several commands share.

use std::path::PathBuf;

use onto_model::merge::{MergeOptions, Strategy};
use onto_model::{CommitId, Key, Monitor, PropertyType, Result, Value};
use onto_service::{CommitRequest, DateOrder, DecimalMark, Format, ReadOptions, Snapshot, WriteOptions};

use crate::context::Context;

/// Reads an option's value, keeping the error's hint, which clap would drop.
pub fn parsed<T: std::str::FromStr<Err = onto_model::Error>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: onto_model::Error| match error.hint {
        Some(hint) => format!("{}; {hint}", error.message),
        None => error.message,
    })
}

/// One entity.
#[derive(clap::Args)]
pub struct EntityArgs {
    /// Its type
    #[arg(value_name = "TYPE")]
    pub type_name: String,
    /// Its key; for a composite key, each part in order
    #[arg(required = true, allow_negative_numbers = true)]
    key: Vec<String>,
}

impl EntityArgs {
    /// The key. A composite one may also be given as diffs show it: `["a",1]`.
    pub fn key(&self, snapshot: &dyn Snapshot) -> Result<Key> {
        let schema = snapshot.schema();
        let entity = schema.entity(&self.type_name)?;
        if let ([list], 2..) = (self.key.as_slice(), entity.key.len())
            && let Ok(Value::List(parts)) = Value::from_json(list, &PropertyType::List(PropertyType::String.into()))
        {
            return onto_service::parse_key(entity, &parts.iter().map(Value::to_string).collect::<Vec<_>>());
        }
        onto_service::parse_key(entity, &self.key)
    }

    /// The error for its absence from `place`.
    pub fn not_found(&self, place: &str) -> onto_model::Error {
        onto_model::Error::not_found(format!("no {} with the key '{}' {place}", self.type_name, self.key.join("', '")))
    }
}

/// How a write ends.
#[derive(clap::Args)]
pub struct WriteArgs {
    /// The commit's message
    #[arg(short, long)]
    message: Option<String>,
    /// Check everything and show the diff, but commit nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl WriteArgs {
    pub fn options(&self, context: &Context) -> WriteOptions {
        let commit = CommitRequest { message: self.message.clone(), author: None };
        WriteOptions { commit, dry_run: self.dry_run, monitor: context.monitor.clone() }
    }
}

/// How to settle conflicts.
#[derive(clap::Args)]
pub struct MergeArgs {
    /// Settles the cells in conflict: fail_on_conflict, source_wins or target_wins
    #[arg(long, default_value = "fail_on_conflict", value_parser = parsed::<Strategy>)]
    strategy: Strategy,
    /// Write the conflicts to a new JSON file, to be answered there
    #[arg(long, value_name = "FILE")]
    pub save_conflicts: Option<PathBuf>,
    /// Settle conflicts one by one, from a JSON file
    #[arg(long, value_name = "FILE")]
    resolutions: Option<PathBuf>,
    /// Refuse unless the source is still at the commit with this full id
    #[arg(long, value_name = "ID", value_parser = parsed::<CommitId>)]
    expected_source: Option<CommitId>,
    /// Refuse unless the target is still at the commit with this full id
    #[arg(long, value_name = "ID", value_parser = parsed::<CommitId>)]
    expected_target: Option<CommitId>,
    /// The commit's message
    #[arg(short, long)]
    message: Option<String>,
    /// Work everything out, constraints too, but commit nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl MergeArgs {
    pub fn options(&self, monitor: &Monitor) -> Result<MergeOptions> {
        Ok(MergeOptions {
            strategy: self.strategy,
            monitor: monitor.clone(),
            resolutions: self
                .resolutions
                .as_deref()
                .map(onto_service::read_resolutions)
                .transpose()?
                .unwrap_or_default(),
            dry_run: self.dry_run,
            message: self.message.clone(),
            expected_source: self.expected_source,
            expected_target: self.expected_target,
            ..MergeOptions::default()
        })
    }
}

/// How to read a file.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadArgs {
    /// csv, tsv, json, jsonl, parquet, arrow or xlsx [default: by the file's name]
    #[arg(long, value_parser = parsed::<Format>)]
    format: Option<Format>,
    /// A spelling of null beside the empty cell, such as NA; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,
    /// The text's encoding, such as windows-1252 [default: UTF-8, or by its byte-order mark]
    #[arg(long)]
    encoding: Option<String>,
    /// One character, or "tab"
    #[arg(long, value_name = "CHAR")]
    delimiter: Option<String>,
    /// Read " as a character like any other, as many TSV files need
    #[arg(long)]
    no_quotes: bool,
    /// A workbook's sheet, by name or by number from 1
    #[arg(long)]
    sheet: Option<String>,
    /// The line or row of the header, from 1
    #[arg(long, value_name = "N")]
    header_row: Option<u64>,
    /// Settles dates such as 03/04/2026: dmy or mdy
    #[arg(long, value_name = "ORDER", value_parser = parsed::<DateOrder>)]
    date_order: Option<DateOrder>,
    /// A strftime pattern, for dates in an unusual form
    #[arg(long, value_name = "PATTERN")]
    date_format: Option<String>,
    /// The zone of timestamps that have none [default: UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// Settles numbers such as 1,234: point or comma
    #[arg(long, value_name = "MARK", value_parser = parsed::<DecimalMark>)]
    decimal_mark: Option<DecimalMark>,
    /// Remove spaces around text
    #[arg(long)]
    trim: bool,
    /// Undo what `export --escape-formulas` did
    #[arg(long)]
    escape_formulas: bool,
}

impl From<ReadArgs> for ReadOptions {
    fn from(args: ReadArgs) -> Self {
        Self {
            format: args.format,
            null: args.null,
            encoding: args.encoding,
            delimiter: args.delimiter,
            no_quotes: args.no_quotes,
            sheet: args.sheet,
            header_row: args.header_row,
            date_order: args.date_order,
            date_format: args.date_format,
            timezone: args.timezone,
            decimal_mark: args.decimal_mark,
            trim: args.trim,
            escape_formulas: args.escape_formulas,
            ..Self::default()
        }
    }
}

/// How to show rows.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum RowFormat {
    #[default]
    Table,
    Csv,
    Json,
    Jsonl,
}

/// A number, or `none` for no limit.
#[derive(Clone, Copy)]
pub struct Limit(pub Option<u64>);

impl std::str::FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "none" => Ok(Self(None)),
            _ => text.parse().map(|count| Self(Some(count))).map_err(|_| "write a whole number, or none"),
        }
    }
}

/// A span that may well be months. `3m` is refused: it is three minutes to the parser, but perhaps not to a person.
pub fn long_duration(text: &str) -> Result<std::time::Duration, String> {
    if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "m") {
        return Err("'m' could be minutes or months; write min or months".into());
    }
    humantime::parse_duration(text).map_err(|cause| cause.to_string())
}

/// A size such as `500MB`, or `none` for no limit.
pub fn size(text: &str) -> Result<Limit, String> {
    if let Ok(plain) = text.parse() {
        return Ok(plain);
    }
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text.strip_prefix(digits).unwrap_or_default().to_lowercase();
    let prefixes = ["", "k", "m", "g", "t", "p"].into_iter().zip(0..);
    let mut units = prefixes
        .flat_map(|(p, power)| [(format!("{p}b"), 1000i128.pow(power)), (format!("{p}ib"), 1024i128.pow(power))]);
    let thousandths = Value::parse(digits.trim(), &PropertyType::Decimal { precision: 20, scale: 3 });
    let bytes = match (thousandths, units.find(|(name, _)| *name == unit)) {
        (Ok(Value::Decimal { units, .. }), Some((_, factor))) => u64::try_from(units * factor / 1000).ok(),
        _ => None,
    };
    bytes.map(|bytes| Limit(Some(bytes))).ok_or_else(|| "write a size such as 500MB or 1.5GiB, or none".into())
}
