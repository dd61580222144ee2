//! The stream of an import: type each batch, and set its bad rows aside.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions, UInt64Array};
use arrow::compute::{filter, filter_record_batch};
use arrow::datatypes::{Field, Schema, SchemaRef};
use chrono_tz::Tz;
use onto_model::{Error, Property, Result, SourceBatch, value};

use super::cell::{self, CellReader};
use super::faults::{Fault, Faults, Report};
use super::rejects::{Rejected, Rejects};
use super::survey::{Reading, Survey};
use super::{Feed, Plan, RowCheck, column};
use crate::ReadOptions;
use crate::spelling::{Spelling, date};
use crate::table::{Batches, Column, RawBatch, Table};

pub(super) struct Stream {
    pub name: String,
    pub schema: SchemaRef,
    pub check: Option<RowCheck>,
    pub rejected: Rejected,
    unit: &'static str,
    options: ReadOptions,
    zone: Option<Tz>,
    /// Gone once the stream has ended or failed.
    batches: Option<Batches>,
    has_yielded: bool,
    /// The expressions' operands, then the columns that feed properties.
    readings: Vec<Reading>,
    operands: SchemaRef,
    /// Here a [`Feed::Column`] is a position in `readings`.
    outputs: Vec<(Property, Feed)>,
    survey: Survey,
    report: Report,
    rejects: Option<Rejects>,
}

impl Stream {
    pub fn new(table: Table, mut plan: Plan, options: &ReadOptions) -> Result<Self> {
        options.date_format.as_deref().map(date::check_pattern).transpose()?;
        let reading = |column: usize, kind| Reading {
            column,
            name: table.headers.get(column).map_or("", |header| header.name.trim()).into(),
            kind,
            spelling: Spelling::new(options),
        };
        let mut readings: Vec<Reading> =
            plan.operands.into_iter().map(|(column, kind)| reading(column, kind)).collect();
        let operands = readings.iter().map(|operand| Field::new(&operand.name, operand.kind.arrow(), true));
        let operands = Arc::new(Schema::new(operands.collect::<Vec<_>>()));
        for (property, feed) in &mut plan.outputs {
            if let Feed::Column(column) = feed {
                readings.push(reading(std::mem::replace(column, readings.len()), property.kind.clone()));
            }
        }
        let rejected = Rejected::default();
        let rejects = options.rejects.as_ref().map(|path| Rejects::new(path, &table, rejected.clone()));
        Ok(Self {
            schema: Arc::new(Schema::new(
                plan.outputs.iter().map(|(property, _)| property.field()).collect::<Vec<_>>(),
            )),
            check: None,
            rejected,
            unit: table.unit,
            options: options.clone(),
            zone: cell::zone(options)?,
            has_yielded: false,
            readings,
            operands,
            outputs: plan.outputs,
            survey: Survey::new(&table),
            report: Report::default(),
            rejects: rejects.transpose()?,
            name: table.name,
            batches: Some(table.rows.into_batches()),
        })
    }

    fn load(&mut self, mut raw: RawBatch) -> Result<SourceBatch> {
        self.survey.settle(&mut self.readings, &raw, &self.options)?;
        let flaws = std::mem::take(&mut raw.flaws).into_iter().rev();
        let mut faults: Faults = flaws.map(|(row, error)| (row, Fault { column: None, error })).collect();
        let batch = self.typed(&raw, &mut faults)?;
        if let Some(check) = &mut self.check {
            for (row, reason) in check(&batch)?.into_iter().filter(|(row, _)| *row < batch.num_rows()) {
                faults.entry(row).or_insert(Fault { column: None, error: Error::validation(reason) });
            }
        }
        match &mut self.rejects {
            _ if faults.is_empty() && self.report.is_empty() => {
                Ok(SourceBatch { batch, lines: Some(raw.lines.into()) })
            }
            Some(rejects) => {
                rejects.add(&raw, &faults, &self.options)?;
                let is_good: BooleanArray = (0..batch.num_rows()).map(|row| !faults.contains_key(&row)).collect();
                let lines = filter(&UInt64Array::from(raw.lines), &is_good)?.as_primitive().clone();
                Ok(SourceBatch { batch: filter_record_batch(&batch, &is_good)?, lines: Some(lines) })
            }
            // The import has failed, and reads on only to count. Empty batches let the caller cancel that.
            None => {
                self.report.add(faults, &raw.lines);
                Ok(self.empty())
            }
        }
    }

    fn typed(&mut self, raw: &RawBatch, faults: &mut Faults) -> Result<RecordBatch> {
        let sized = RecordBatchOptions::new().with_row_count(Some(raw.lines.len()));
        let (options, zone) = (&self.options, self.zone);
        let mut read = Vec::new();
        for Reading { column, name, kind, spelling } in &self.readings {
            let column =
                raw.columns.get(*column).ok_or_else(|| Error::validation("its rows have no values").at(&self.name))?;
            let reader = CellReader { kind, spelling, zone, options };
            read.push(column::typed(column, &reader, &mut |row, error| note(faults, row, name, || error))?);
        }
        let operands = read[..self.operands.fields().len()].to_vec();
        let operands = RecordBatch::try_new_with_options(self.operands.clone(), operands, &sized)?;
        let mut columns = Vec::new();
        for (property, feed) in &mut self.outputs {
            let (values, name) = match feed {
                Feed::Column(position) => (read[*position].clone(), &self.readings[*position].name),
                Feed::Expression(evaluate) => {
                    let place = |error: Error| error.at(format_args!("the expression for {}", property.name));
                    let computed = Column::Arrow(evaluate(&operands).map_err(place)?);
                    let options = &ReadOptions::default();
                    let reader = CellReader { kind: &property.kind, spelling: &Spelling::new(options), zone, options };
                    let complain = &mut |row, error| note(faults, row, &property.name, || error);
                    (column::typed(&computed, &reader, complain)?, &property.name)
                }
            };
            check_constraints(property, &values, name, faults)?;
            columns.push(values);
        }
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &sized)?)
    }

    fn finish(&mut self) -> Result<Option<SourceBatch>> {
        if !self.report.is_empty() {
            return Err(self.report.to_error(&self.name, self.unit));
        }
        self.rejects.take().map(Rejects::finish).transpose()?;
        Ok((!self.has_yielded).then(|| self.empty()))
    }

    fn empty(&self) -> SourceBatch {
        SourceBatch { batch: RecordBatch::new_empty(self.schema.clone()), lines: Some(Vec::<u64>::new().into()) }
    }
}

impl Iterator for Stream {
    type Item = Result<SourceBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut batches = self.batches.take()?;
        let Some(raw) = batches.next() else { return self.finish().transpose() };
        let loaded = raw.and_then(|raw| self.load(raw));
        self.batches = loaded.is_ok().then_some(batches);
        self.has_yielded = true;
        Some(loaded)
    }
}

fn note(faults: &mut Faults, row: usize, column: &str, error: impl FnOnce() -> Error) {
    faults.entry(row).or_insert_with(|| Fault { column: Some(column.into()), error: error() });
}

fn check_constraints(property: &Property, values: &ArrayRef, column: &str, faults: &mut Faults) -> Result<()> {
    if !property.is_constrained() {
        return Ok(());
    }
    for violation in property.violations(values)? {
        for row in violation.rows.set_indices() {
            let found = value::from_array(values, row, &property.kind)?;
            if found.is_null() && property.generated {
                continue;
            }
            let found = if found.is_null() { "no value".into() } else { found.quoted() };
            let message = || format!("{} {}, found {found}", property.name, violation.constraint);
            note(faults, row, column, || Error::validation(message()));
        }
    }
    Ok(())
}
