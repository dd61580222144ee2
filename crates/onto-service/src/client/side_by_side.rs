//! Several scenarios in one table.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use onto_model::{Result, Value, value};

use crate::{Comparison, MetricValue};

/// Figures with their labels, in the order shown.
type Figures = Vec<(String, Value)>;

/// A table of text with a row for each figure: `measure`, `baseline`, and a column for each scenario's branch.
///
/// A metric that is a table gives a row for each of its cells, labelled by its first column. Scenarios that have
/// different baselines each get a baseline column of their own.
pub fn side_by_side(comparisons: &[Comparison]) -> Result<RecordBatch> {
    let baselines: BTreeSet<_> = comparisons.iter().map(|comparison| comparison.diff.summary().from).collect();
    let mut columns: Vec<(String, Figures)> = Vec::new();
    for comparison in comparisons {
        let branch = &comparison.scenario.branch;
        let before = comparison.metrics.iter().map(|(name, change)| (name, &change.before));
        if baselines.len() > 1 {
            columns.push((format!("baseline of {branch}"), figures(before)?));
        } else if columns.is_empty() {
            columns.push(("baseline".into(), figures(before)?));
        }
        let after = comparison.metrics.iter().map(|(name, change)| (name, &change.after));
        columns.push((branch.clone(), figures(after)?));
    }
    let mut listed = BTreeSet::new();
    let labels = columns.iter().flat_map(|(_, figures)| figures).map(|(label, _)| label.as_str());
    let labels: Vec<&str> = labels.filter(|label| listed.insert(*label)).collect();

    let counted = ["entities added", "entities modified", "entities deleted"];
    let measures: ArrayRef = Arc::new(StringArray::from_iter_values(labels.iter().chain(&counted)));
    let mut table = vec![("measure", measures, true)];
    for (heading, figures) in &columns {
        let by_label: HashMap<&str, &Value> = figures.iter().map(|(label, value)| (label.as_str(), value)).collect();
        let cells = labels.iter().map(|label| by_label.get(label).filter(|v| !v.is_null()).map(ToString::to_string));
        let own = comparisons.iter().find(|comparison| comparison.scenario.branch == *heading);
        let counts = own.map(|comparison| comparison.diff.summary()).map_or([None, None, None], |summary| {
            [summary.added, summary.modified, summary.deleted].map(|count| Some(count.to_string()))
        });
        table.push((heading, Arc::new(cells.chain(counts).collect::<StringArray>()), true));
    }
    Ok(RecordBatch::try_from_iter_with_nullable(table)?)
}

fn figures<'a>(metrics: impl Iterator<Item = (&'a String, &'a Option<MetricValue>)>) -> Result<Figures> {
    let mut figures = Figures::new();
    for (name, metric) in metrics {
        match metric {
            Some(MetricValue::Single(value)) => figures.push((name.clone(), value.clone())),
            Some(MetricValue::Table(table)) => figures.extend(cells(name, table)?),
            None => {}
        }
    }
    Ok(figures)
}

/// Labels each cell `metric[row].column`. Rows go by the first column if that tells them apart, else by number.
fn cells(metric: &str, table: &RecordBatch) -> Result<Figures> {
    let columns = table.columns().iter().map(|column| value::to_values(column, None)).collect::<Result<Vec<_>>>()?;
    let first: Vec<String> = columns.first().into_iter().flatten().map(ToString::to_string).collect();
    let is_label = columns.len() > 1 && first.iter().collect::<BTreeSet<_>>().len() == first.len();
    let rows = if is_label { first } else { (1..=table.num_rows()).map(|number| number.to_string()).collect() };
    let mut cells = Figures::new();
    for (field, values) in table.schema().fields().iter().zip(columns).skip(is_label.into()) {
        cells.extend(rows.iter().map(|row| format!("{metric}[{row}].{}", field.name())).zip(values));
    }
    Ok(cells)
}
