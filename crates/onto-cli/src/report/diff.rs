//! A difference, an entity a line, written as it is read.

use arrow::array::{Array, AsArray, RecordBatch, StringArray};
use onto_model::{Error, Result, TypeChange, Value};
use onto_service::Difference;

use super::json;
use crate::context::Context;
use crate::output::text::{cell, number};
use crate::output::{Output, Span, Table, Tone};

/// How many entities of each type a terminal is shown unless asked for more.
const SCREENFUL: u64 = 50;

/// Which part of a difference to show.
#[derive(Default, clap::Args)]
pub struct Selection {
    /// Show only the counts
    #[arg(long)]
    stat: bool,
    /// Show at most this many entities of each type [default: 50 on a terminal, else all]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u64>,
}

/// The changes to the schema, then the counts of each type.
pub fn counts(out: &Output, schema_changes: &[String], changes: &[TypeChange]) -> Result<()> {
    schema_changes.iter().try_for_each(|line| out.say(format!("  {line}")))?;
    let mut table = Table::default();
    for change in changes {
        let properties = change.properties.iter().map(|(_, name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let detail = if properties.is_empty() { properties } else { format!("({properties})") };
        table.row([format!("  {}", change.name).into(), in_words(change).into(), Tone::Faint.of(detail)]);
    }
    out.table(table, "")
}

fn in_words(change: &TypeChange) -> String {
    let counts = [(change.added, "added"), (change.modified, "modified"), (change.deleted, "deleted")];
    let parts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{} {what}", number(*count)));
    parts.collect::<Vec<_>>().join(", ")
}

/// Shows a difference. Its JSON begins with `fields`.
pub fn show(
    context: &Context,
    diff: &dyn Difference,
    selection: &Selection,
    mut fields: Vec<(&str, Value)>,
) -> Result<()> {
    let (out, summary) = (&context.out, diff.summary());
    if out.json {
        fields.extend(json::summary(summary));
        if selection.stat {
            return out.json_line(&json::object(fields));
        }
        return stream_json(context, diff, selection.limit, fields);
    }
    if summary.changes.is_empty() && summary.schema_changes.is_empty() {
        return out.say("No differences.");
    }
    if selection.stat {
        return counts(out, &summary.schema_changes, &summary.changes);
    }
    if !summary.schema_changes.is_empty() {
        out.line([Tone::Strong.of("Schema")])?;
        counts(out, &summary.schema_changes, &[])?;
    }

    let limit = selection.limit.or(out.is_terminal.then_some(SCREENFUL));
    let mut headed = summary.changes.iter();
    let mut current: Option<&TypeChange> = None;
    let mut next_type = |name: Option<&str>| -> Result<()> {
        while current.is_none_or(|change| Some(change.name.as_str()) != name) {
            let total = current.map_or(0, |change| change.added + change.modified + change.deleted);
            if let Some(more) = limit.and_then(|limit| total.checked_sub(limit)).filter(|more| *more > 0) {
                out.line([Tone::Faint.of(format!("  … and {} more; raise --limit to see them", number(more)))])?;
            }
            current = headed.next();
            let Some(change) = current else { break };
            out.line([Tone::Strong.of(&change.name), format!(": {}", in_words(change)).into()])?;
        }
        Ok(())
    };
    for_each_entity(context, diff, limit, &mut |entity| {
        next_type(Some(&entity.type_name))?;
        out.line(entity.spans())
    })?;
    next_type(None)
}

fn stream_json(context: &Context, diff: &dyn Difference, limit: Option<u64>, fields: Vec<(&str, Value)>) -> Result<()> {
    let head = json::object(fields).to_json();
    context.out.stream(|writer| {
        write!(writer, "{},\"cells\":[", head.strip_suffix('}').unwrap_or(&head))?;
        let mut separator = "";
        for_each_entity(context, diff, limit, &mut |entity| {
            for [property, old, new] in entity.cells {
                let names = [("type", &entity.type_name), ("key", &entity.key), ("change", &entity.change)];
                let cell = [("property", property), ("old", old), ("new", new)].map(|(name, text)| (name, text.into()));
                let fields = names.map(|(name, text)| (name, text.as_str().into())).into_iter().chain(cell);
                write!(writer, "{separator}\n{}", json::object(fields).to_json())?;
                separator = ",";
            }
            Ok(())
        })?;
        Ok(writeln!(writer, "]}}")?)
    })
}

/// The cells of one entity that differ.
struct EntityChange {
    type_name: String,
    key: String,
    change: String,
    /// The property, the old value and the new.
    cells: Vec<[Option<String>; 3]>,
}

impl EntityChange {
    fn spans(&self) -> Vec<Span> {
        let (sign, tone) = match self.change.as_str() {
            "added" => ('+', Tone::Good),
            "deleted" => ('-', Tone::Bad),
            _ => ('~', Tone::Changed),
        };
        let mut spans = vec![tone.of(format!("  {sign} ")), cell(Some(&self.key), tone)];
        let mut separator = "  ";
        for [property, old, new] in &self.cells {
            let (old, new) = (old.as_deref(), new.as_deref());
            let Some(property) = property.as_ref().filter(|_| old.or(new).is_some()) else { continue };
            spans.push(format!("{separator}{property}: ").into());
            match tone {
                Tone::Changed => spans.extend([cell(old, Tone::Bad), " → ".into(), cell(new, Tone::Good)]),
                _ => spans.push(cell(old.or(new), tone)),
            }
            separator = ", ";
        }
        spans
    }
}

/// Gathers the cells by entity, and visits at most `limit` entities of each type.
fn for_each_entity(
    context: &Context,
    diff: &dyn Difference,
    limit: Option<u64>,
    visit: &mut dyn FnMut(EntityChange) -> Result<()>,
) -> Result<()> {
    let last_type = diff.summary().changes.last().map(|change| change.name.as_str());
    let mut pending: Option<EntityChange> = None;
    let mut seen = (String::new(), 0);
    'reading: for batch in diff.cells()? {
        context.monitor.check()?;
        let batch = batch?;
        let column = |name| text_column(&batch, name);
        let (types, keys, changes) = (column("type")?, column("key")?, column("change")?);
        let values = [column("property")?, column("old")?, column("new")?];
        for row in 0..batch.num_rows() {
            let (type_name, key) = (types.value(row), keys.value(row));
            pending
                .take_if(|entity| entity.key != key || entity.type_name != type_name)
                .map(&mut *visit)
                .transpose()?;
            if seen.0 != type_name {
                seen = (type_name.into(), 0);
            }
            if pending.is_none() && limit.is_some_and(|limit| seen.1 >= limit) {
                if Some(type_name) == last_type {
                    break 'reading;
                }
                continue;
            }
            let entity = pending.get_or_insert_with(|| {
                seen.1 += 1;
                EntityChange {
                    type_name: type_name.into(),
                    key: key.into(),
                    change: changes.value(row).into(),
                    cells: Vec::new(),
                }
            });
            entity.cells.push(values.map(|texts| texts.is_valid(row).then(|| texts.value(row).into())));
        }
    }
    pending.map_or(Ok(()), visit)
}

fn text_column<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a StringArray> {
    let column = batch.column_by_name(name).and_then(|column| column.as_string_opt());
    column.ok_or_else(|| Error::internal(format!("the diff has no column of text named {name}")))
}
