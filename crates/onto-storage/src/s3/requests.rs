//! Counting the requests that reach S3, retries included, since each is billed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};

#[derive(Debug, Default)]
pub(crate) struct Requests {
    pub get: AtomicU64,
    pub put: AtomicU64,
    pub list: AtomicU64,
    pub delete: AtomicU64,
}

#[derive(Debug)]
pub(super) struct CountingConnector(pub Arc<Requests>);

impl HttpConnector for CountingConnector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let real = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(Counting { real, requests: self.0.clone() }))
    }
}

#[derive(Debug)]
struct Counting {
    real: HttpClient,
    requests: Arc<Requests>,
}

#[async_trait::async_trait]
impl HttpService for Counting {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let Requests { get, put, list, delete } = &*self.requests;
        let counter = match request.method().as_str() {
            "PUT" => put,
            // A POST deletes many keys at once.
            "DELETE" | "POST" => delete,
            _ if request.uri().query().is_some_and(|query| query.contains("list-type")) => list,
            _ => get,
        };
        counter.fetch_add(1, Relaxed);
        self.real.execute(request).await
    }
}
