//! A store: its worlds and its tokens.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use onto_model::records::{NewToken, Principal};
use onto_model::{ErrorKind, Result};
use onto_service::{ConnectOptions, Service, Tuning};
use pyo3::prelude::*;

use crate::plain;
use crate::response::Object;
use crate::work::{fetch, interruptible, released};
use crate::world::World;

/// What `ontoworld.Store` wraps.
#[pyclass(frozen, module = "ontoworld._native")]
pub struct Store {
    pub service: Arc<dyn Service>,
}

/// A token, the location of the files, and a certificate authority.
#[derive(Default, FromPyObject)]
struct Access(Option<String>, Option<String>, Option<PathBuf>);

impl Access {
    fn options(self) -> ConnectOptions {
        let Self(token, files, tls_ca) = self;
        ConnectOptions { token, files, tls_ca, ..ConnectOptions::default() }
    }
}

impl Store {
    fn open(py: Python<'_>, location: &str, options: &ConnectOptions) -> PyResult<Self> {
        Ok(Self { service: released(py, || onto_client::connect(location, options))? })
    }

    fn open_world(&self, name: &str) -> Result<World> {
        Ok(World { inner: self.service.world(name)? })
    }
}

#[pymethods]
impl Store {
    #[new]
    fn new(
        py: Python<'_>,
        location: &str,
        author: Option<String>,
        must_exist: bool,
        memory_bytes: Option<usize>,
        access: Access,
    ) -> PyResult<Self> {
        Self::open(py, location, &ConnectOptions { author, must_exist, memory_bytes, ..access.options() })
    }

    /// For tests: thresholds so low that a few rows take every storage path.
    #[staticmethod]
    #[pyo3(signature = (location, access = Access::default()))]
    fn tiny(py: Python<'_>, location: &str, access: Access) -> PyResult<Self> {
        Self::open(py, location, &ConnectOptions { tuning: Some(Tuning::tiny()), ..access.options() })
    }

    #[getter]
    fn location(&self) -> &str {
        self.service.location()
    }

    #[getter]
    fn author(&self) -> &str {
        self.service.author()
    }

    fn create_world(&self, py: Python<'_>, name: &str, description: &str, tenant: Option<&str>) -> PyResult<World> {
        Ok(World { inner: released(py, || self.service.create_world(name, description, tenant))? })
    }

    fn world(&self, py: Python<'_>, name: &str) -> PyResult<World> {
        released(py, || self.open_world(name))
    }

    fn worlds(&self, py: Python<'_>) -> PyResult<Vec<World>> {
        released(py, || {
            let opened = self.service.worlds()?.into_iter().map(|info| self.open_world(&info.id));
            // Another process may delete a world between the listing and the opening.
            opened.filter(|world| !matches!(world, Err(error) if error.kind == ErrorKind::NotFound)).collect()
        })
    }

    fn delete_world(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        released(py, || self.service.delete_world(name))
    }

    fn set_world_limit(&self, py: Python<'_>, tenant: Option<&str>, limit: Option<u64>) -> PyResult<()> {
        released(py, || self.service.set_world_limit(tenant, limit))
    }

    fn principal<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        plain::to_python(py, &self.service.principal())
    }

    fn create_token<'py>(
        &self,
        py: Python<'py>,
        tenant: Option<&str>,
        user: String,
        role: &str,
        description: String,
        lifetime: Option<Duration>,
    ) -> PyResult<Object<'py>> {
        let tenant = tenant.unwrap_or_else(|| onto_client::own_tenant(self.service.as_ref())).into();
        fetch(py, || {
            let principal = Principal { tenant, user, role: role.parse()? };
            self.service.create_token(NewToken { principal, description, lifetime })
        })
    }

    fn tokens<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        fetch(py, || self.service.tokens())
    }

    fn revoke_token(&self, py: Python<'_>, id: &str) -> PyResult<()> {
        released(py, || self.service.revoke_token(id))
    }

    fn copy_world(&self, py: Python<'_>, name: &str, to: &Self, new_name: Option<&str>) -> PyResult<World> {
        let (from, to) = (self.service.as_ref(), to.service.as_ref());
        let copy = |monitor: &_| onto_service::copy_world(from, name, to, new_name, monitor);
        Ok(World { inner: interruptible(py, copy)? })
    }

    fn backup(&self, py: Python<'_>, destination: PathBuf) -> PyResult<()> {
        released(py, || self.service.backup(&destination))
    }

    fn io_stats<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        plain::to_python(py, &self.service.io_stats())
    }
}

/// Closes the catalog connections that a child process must not inherit.
#[pyfunction]
pub fn before_fork() {
    onto_service::close_idle_connections();
}
