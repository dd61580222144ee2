//! The process in which a server keeps the transforms that it hosts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use onto_model::{Monitor, Result};
use onto_service::lending::{Line, Link, host_transforms as host};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::{self, OrRaise};

/// Serves the transforms at `path`. `receive` gives the server's next piece, and `send` takes one for it.
#[pyfunction]
pub fn host_transforms(py: Python<'_>, path: PathBuf, receive: Py<PyAny>, send: Py<PyAny>) -> PyResult<()> {
    let link = Link::new(Arc::new(Pipes { receive, send }));
    py.detach(|| host(link, &path, &|code: &Path| error::in_python(|py| super::load(py, code)))).or_raise()
}

struct Pipes {
    receive: Py<PyAny>,
    send: Py<PyAny>,
}

impl Line for Pipes {
    fn send(&self, piece: Vec<u8>, _: &Monitor) -> Result<()> {
        error::in_python(|py| self.send.call1(py, (PyBytes::new(py, &piece),)).map(drop))
    }

    fn receive(&self, _: &Monitor) -> Result<Vec<u8>> {
        error::in_python(|py| Ok(self.receive.bind(py).call0()?.cast_into::<PyBytes>()?.as_bytes().to_vec()))
    }
}
