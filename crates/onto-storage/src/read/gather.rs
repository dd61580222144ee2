//! Putting one column together from base pages, layers and fills.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, UInt32Array, new_null_array};
use arrow::compute::{concat, interleave, take};
use arrow::datatypes::DataType;
use onto_model::{Error, Property, PropertyType, Result, Value, value};

use super::groups::Groups;
use super::pages::Block;
use super::{Column, Kind, Runs};
use crate::Table;
use crate::layer::Entry;
use crate::state::column_of;

/// Where some consecutive cells of the result come from.
enum Span {
    Base(Range<u64>),
    Layer { layer: usize, row: usize },
    Fill,
    Null(usize),
}

/// `key_part` is the property's place in the key, if it has one. With `known`, no base page is read.
pub(super) fn gather(
    table: &Table,
    property: &Property,
    key_part: Option<usize>,
    runs: &Runs,
    known: Option<&Groups>,
) -> Result<ArrayRef> {
    let parts = table.parts()?;
    let stored = parts.layers.iter().zip(&table.state().layers);
    let cells: Vec<_> =
        stored.map(|(layer, stored)| Some(layer.entries.cells(column_of(&stored.columns, property.id)?))).collect();
    let mut from_layers: Vec<Option<ArrayRef>> = vec![None; cells.len()];
    let mut spans: Vec<Span> = Vec::new();
    for (loc, rows) in runs.runs() {
        let (layer, row) = (loc.layer as usize, loc.row as usize);
        let set = || cells[layer].filter(|(_, set)| set.value(row));
        let span = match (loc.kind, key_part) {
            (Kind::Absent | Kind::Layer(Entry::Delete), _) => Span::Null(*rows),
            (Kind::Layer(Entry::Put), Some(part)) => {
                if from_layers[layer].is_none() {
                    from_layers[layer] = Some(parts.layers[layer].key_column(table.entity(), part)?.clone());
                }
                Span::Layer { layer, row }
            }
            (Kind::Layer(_), None) if let Some((values, _)) = set() => {
                from_layers[layer].get_or_insert_with(|| values.clone());
                Span::Layer { layer, row }
            }
            (Kind::Layer(Entry::Put), None) => Span::Fill,
            (Kind::Base | Kind::Layer(Entry::Patch), _) => Span::Base(loc.rank()..loc.rank() + *rows as u64),
        };
        match (spans.last_mut(), span) {
            (Some(Span::Base(last)), Span::Base(next)) if last.end == next.start => last.end = next.end,
            (_, span) => spans.push(span),
        }
    }
    let blocks = match known {
        Some(groups) => groups.blocks(base_ranges(&spans))?,
        None => Column::of_property(table.objects(), &parts.base.segments, property).blocks(base_ranges(&spans))?,
    };
    assemble(blocks, &spans, from_layers, &property.kind.arrow(), |rows| repeated(&property.fill, &property.kind, rows))
}

impl Column<'_> {
    /// The values in `ranges`, one after another, of a column that every segment stores.
    pub(crate) fn read(&self, ranges: impl IntoIterator<Item = Range<u64>>, kind: &DataType) -> Result<ArrayRef> {
        let spans: Vec<_> = ranges.into_iter().map(Span::Base).collect();
        assemble(self.blocks(base_ranges(&spans))?, &spans, Vec::new(), kind, |_| {
            Err(Error::internal("an index lacks a column"))
        })
    }
}

fn base_ranges(spans: &[Span]) -> impl Iterator<Item = Range<u64>> {
    spans.iter().filter_map(|span| if let Span::Base(range) = span { Some(range.clone()) } else { None })
}

fn assemble(
    blocks: Vec<Block>,
    spans: &[Span],
    from_layers: Vec<Option<ArrayRef>>,
    kind: &DataType,
    fill: impl Fn(usize) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    const NULLS: usize = 0;
    const FILLS: usize = 1;
    const LAYERS: usize = 2;
    let first_block = LAYERS + from_layers.len();

    // Each piece is a source, an offset and a length.
    let mut pieces: Vec<(usize, usize, usize)> = Vec::with_capacity(spans.len());
    let mut add = |source, offset, rows| match pieces.last_mut() {
        Some(last) if last.0 == source && (source < LAYERS || last.1 + last.2 == offset) => last.2 += rows,
        _ => pieces.push((source, offset, rows)),
    };
    let mut at = 0;
    for span in spans {
        match span {
            Span::Null(rows) => add(NULLS, 0, *rows),
            Span::Fill => add(FILLS, 0, 1),
            Span::Layer { layer, row } => add(LAYERS + layer, *row, 1),
            Span::Base(range) => {
                let mut start = range.start;
                while start < range.end {
                    if !blocks[at].positions.contains(&start) {
                        at = blocks.partition_point(|block| block.positions.end <= start);
                    }
                    let block = &blocks[at];
                    let rows = (range.end.min(block.positions.end) - start) as usize;
                    match block.values {
                        Some(_) => add(first_block + at, (start - block.positions.start) as usize, rows),
                        None => add(FILLS, 0, rows),
                    }
                    start += rows as u64;
                }
            }
        }
    }

    let longest = |source| pieces.iter().filter(|piece| piece.0 == source).map(|piece| piece.2).max();
    let constants = [longest(NULLS).map(|rows| new_null_array(kind, rows)), longest(FILLS).map(fill).transpose()?];
    let sources: Vec<_> =
        constants.into_iter().chain(from_layers).chain(blocks.into_iter().map(|b| b.values)).collect();
    if let [(source, offset, rows)] = pieces[..]
        && let Some(only) = &sources[source]
    {
        return Ok(only.slice(offset, rows));
    }
    let unused = new_null_array(kind, 0);
    let sources: Vec<&dyn Array> = sources.iter().map(|source| source.as_ref().unwrap_or(&unused).as_ref()).collect();
    let rows: usize = pieces.iter().map(|piece| piece.2).sum();
    Ok(if pieces.is_empty() {
        unused.clone()
    } else if rows >= 24 * pieces.len() {
        let slices: Vec<_> =
            pieces.iter().map(|(source, offset, rows)| sources[*source].slice(*offset, *rows)).collect();
        concat(&slices.iter().map(AsRef::as_ref).collect::<Vec<_>>())?
    } else {
        let cells = pieces.iter().flat_map(|(source, offset, rows)| (*offset..offset + rows).map(|row| (*source, row)));
        interleave(&sources, &cells.collect::<Vec<_>>())?
    })
}

/// `value`, `rows` times.
pub(crate) fn repeated(value: &Value, kind: &PropertyType, rows: usize) -> Result<ArrayRef> {
    if value.is_null() {
        return Ok(new_null_array(&kind.arrow(), rows));
    }
    Ok(take(&value::to_array([value], kind)?, &UInt32Array::from_value(0, rows), None)?)
}
