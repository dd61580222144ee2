//! The metrics of scenarios beside their baselines, as a table and as charts.

use arrow::array::RecordBatch;
use maud::{Markup, html};
use onto_model::{Result, Value};
use onto_service::{Comparison, rows_of, side_by_side};

use super::{empty, panel, table, text};
use crate::draw::bars;

const TABLE_ROWS: usize = 200;
const CHARTS: usize = 12;
/// [`side_by_side`] ends with the entities added, modified and deleted.
const COUNT_ROWS: usize = 3;

struct Column {
    name: String,
    is_baseline: bool,
}

/// A measure with its figure, if any, in each column.
struct Measure {
    label: String,
    figures: Vec<Option<String>>,
}

/// The panel of metrics.
pub fn compared(comparisons: &[Comparison]) -> Result<Markup> {
    let batch = without_repeated_baselines(&side_by_side(comparisons)?, comparisons)?;
    let names = batch.schema_ref().fields().iter().skip(1).map(|field| field.name());
    let columns: Vec<_> = names
        .map(|name| match comparisons.iter().find(|comparison| comparison.scenario.branch == *name) {
            Some(comparison) => Column { name: comparison.scenario.name.clone(), is_baseline: false },
            None => Column { name: "Baseline".into(), is_baseline: true },
        })
        .collect();
    let all = batch.num_rows().saturating_sub(COUNT_ROWS);
    let measures: Vec<_> =
        rows_of(&batch.slice(0, all.min(TABLE_ROWS)))?.iter().filter_map(|row| measure(row)).collect();
    if measures.is_empty() {
        let next_step =
            html! { "A metric is a named query. Add a " code { "[metric.NAME]" } " to the schema to compare it here." };
        return Ok(panel("Metrics", "", empty("No metrics", next_step)));
    }
    Ok(panel(
        "Metrics",
        "The baseline is where a scenario began",
        html! {
            (figure_table(&columns, &measures))
            div.charts {
                @for chart in measures.iter().filter_map(|measure| chart(&columns, measure)).take(CHARTS) { (chart) }
            }
            @if all > TABLE_ROWS {
                footer.muted { "The first " (TABLE_ROWS) " of " (text::number(all as u64)) " figures" }
            }
        },
    ))
}

/// Scenarios that began at different commits often have the same figures there.
fn without_repeated_baselines(batch: &RecordBatch, comparisons: &[Comparison]) -> Result<RecordBatch> {
    let (mut kept, mut baseline) = (vec![0], None);
    for (index, (field, column)) in batch.schema_ref().fields().iter().zip(batch.columns()).enumerate().skip(1) {
        let is_scenario = comparisons.iter().any(|comparison| comparison.scenario.branch == *field.name());
        if is_scenario || baseline.replace(column) != Some(column) {
            kept.push(index);
        }
    }
    Ok(batch.project(&kept)?)
}

fn measure(row: &[Value]) -> Option<Measure> {
    let (label, figures) = row.split_first()?;
    let figures = figures.iter().map(|figure| (!figure.is_null()).then(|| figure.to_string())).collect();
    Some(Measure { label: label.to_string(), figures })
}

fn figure_table(columns: &[Column], measures: &[Measure]) -> Markup {
    table::scrolling(
        "Metrics",
        "metrics",
        html! {
            thead {
                tr {
                    th scope="col" { "Metric" }
                    @for column in columns {
                        th.number scope="col" { (column.name) }
                        @if !column.is_baseline { th.number scope="col" { "Change" } }
                    }
                }
            }
            tbody { @for measure in measures { tr { th scope="row" { (measure.label) } (cells(columns, measure)) } } }
        },
    )
}

/// Each scenario is measured against the nearest baseline to its left.
fn cells(columns: &[Column], measure: &Measure) -> Markup {
    let mut baseline = None;
    let cells = columns.iter().zip(&measure.figures).map(|(column, figure)| {
        let figure = figure.as_deref();
        if column.is_baseline {
            baseline = figure;
        }
        let percent = baseline.zip(figure).and_then(|(before, after)| text::percent_change(before, after));
        html! {
            td.number { @if let Some(figure) = figure { (text::figure(figure)) } @else { span.absent { "–" } } }
            @if !column.is_baseline {
                td.number {
                    @if baseline == figure { span.absent { "same" } }
                    @else { b.ink.accent { (percent.as_deref().unwrap_or("differs")) } }
                }
            }
        }
    });
    html! { @for cell in cells { (cell) } }
}

fn chart(columns: &[Column], measure: &Measure) -> Option<Markup> {
    let bar = |(column, figure): (&Column, &Option<String>)| {
        let figure = figure.as_deref()?;
        let value = figure.parse().ok().filter(|value: &f64| value.is_finite())?;
        Some(bars::Bar {
            label: column.name.clone(),
            figure: text::figure(figure),
            value,
            is_muted: column.is_baseline,
        })
    };
    let bars: Vec<_> = columns.iter().zip(&measure.figures).filter_map(bar).collect();
    (!bars.is_empty()).then(|| bars::chart(&measure.label, &bars))
}
