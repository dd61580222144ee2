//! The cells behind rows: Arrow columns, each loaded when first read, and turned into objects one cell at a time.

use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array, StringArray};
use foldhash::HashMap;
use onto_model::{EntityType, Error, PropertyType, value::from_array};
use onto_transform::{Collection, Source};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyString};

use crate::error::{self, OrRaise};
use crate::value;

/// How many lists, maps and JSON values of a column are kept for the next read.
const REMEMBERED: usize = 1024;

/// The readable properties of a set of rows.
pub struct Columns {
    pub source: Arc<Source>,
    pub entity: Arc<EntityType>,
    /// Interned, as the attribute names in compiled code are, so that most look-ups compare addresses alone.
    pub names: Vec<Py<PyString>>,
    cells: Vec<OnceLock<Cells>>,
}

enum Cells {
    Float(Float64Array),
    Int(Int64Array),
    Text(StringArray),
    Other { array: ArrayRef, kind: PropertyType, recent: Mutex<HashMap<usize, Py<PyAny>>> },
}

impl Columns {
    /// The columns that a collection's rows point into. Nothing is read yet.
    pub fn of(py: Python<'_>, collection: &Collection) -> Self {
        let properties = collection.properties();
        Self {
            source: collection.source().clone(),
            entity: collection.entity().clone(),
            names: properties.iter().map(|property| PyString::intern(py, &property.name).unbind()).collect(),
            cells: properties.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    /// The place of a readable property.
    #[inline]
    pub fn find(&self, name: &Bound<'_, PyAny>) -> Option<usize> {
        self.names.iter().position(|known| known.is(name)).or_else(|| {
            let name = name.cast::<PyString>().ok()?.to_str().ok()?;
            self.source.properties().iter().position(|property| property.name == name)
        })
    }

    /// Why a name is not readable. A property that the type lacks gets the exception that `missing` makes; one that is
    /// only undeclared does not, or a default given to `getattr` or `get` would hide the mistake.
    pub fn refusal(&self, name: &Bound<'_, PyAny>, missing: fn(String) -> PyErr) -> PyErr {
        let name = name.to_string();
        match (self.entity.property(&name), self.source.property_index(&name)) {
            (Ok(_), Err(undeclared)) => error::to_python(undeclared),
            (Err(Error { message, hint: Some(hint), .. }), _) => missing(format!("{message}; {hint}")),
            (Err(unknown), _) => missing(unknown.message),
            (Ok(_), Ok(_)) => missing(name),
        }
    }

    /// One cell as a Python object.
    #[inline]
    pub fn get<'py>(&self, py: Python<'py>, column: usize, row: usize) -> PyResult<Bound<'py, PyAny>> {
        let cells = match self.cells.get(column).and_then(OnceLock::get) {
            Some(cells) => cells,
            None => self.load(py, column)?,
        };
        Ok(match cells {
            Cells::Float(array) if array.is_valid(row) => PyFloat::new(py, array.value(row)).into_any(),
            Cells::Int(array) if array.is_valid(row) => PyInt::new(py, array.value(row)).into_any(),
            Cells::Text(array) if array.is_valid(row) => PyString::new(py, array.value(row)).into_any(),
            Cells::Other { array, kind, recent } => return convert(py, array, kind, recent, row),
            _ => py.None().into_bound(py),
        })
    }

    #[cold]
    fn load(&self, py: Python<'_>, column: usize) -> PyResult<&Cells> {
        let array = py.detach(|| self.source.column(column)).or_raise()?;
        let place = self.cells.get(column).zip(self.source.properties().get(column));
        let (slot, property) = place.ok_or_else(|| Error::internal("a row has no such column")).or_raise()?;
        let typed = match property.kind {
            PropertyType::Float => array.as_primitive_opt().cloned().map(Cells::Float),
            PropertyType::Int => array.as_primitive_opt().cloned().map(Cells::Int),
            PropertyType::String => array.as_string_opt().cloned().map(Cells::Text),
            _ => None,
        };
        let other = || Cells::Other { array: array.clone(), kind: property.kind.clone(), recent: Mutex::default() };
        Ok(slot.get_or_init(|| typed.unwrap_or_else(other)))
    }
}

/// Containers are remembered, since `model.weights["x"]` inside a loop would otherwise build a dict each time round.
fn convert<'py>(
    py: Python<'py>,
    array: &ArrayRef,
    kind: &PropertyType,
    recent: &Mutex<HashMap<usize, Py<PyAny>>>,
    row: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let build = || value::to_python(py, &from_array(array, row, kind).or_raise()?);
    if kind.is_scalar() && *kind != PropertyType::Json {
        return build();
    }
    if let Some(known) = recent.lock().get(&row) {
        return Ok(known.bind(py).clone());
    }
    let object = build()?;
    let mut recent = recent.lock();
    let forgotten = (recent.len() >= REMEMBERED).then(|| std::mem::take(&mut *recent));
    recent.insert(row, object.clone().unbind());
    // Freeing objects can run Python code, so the lock goes first.
    drop(recent);
    drop(forgotten);
    Ok(object)
}
