//! A message is read whole before its handler looks at the token. This keeps strangers from sending large ones.

use axum::body::Body;
use axum::extract::{Request, State};
use futures::TryStreamExt;
use onto_gateway::Gateway;
use onto_model::records::Role;
use onto_proto::to_status;

/// Smaller requests, which are nearly all, are spared a second look at their token.
const UNCHECKED_BYTES: usize = 256 << 10;

/// Stops reading a long request unless its token is good.
pub(crate) async fn cut_short(State(gateway): State<Gateway>, request: Request) -> Request {
    let mut unchecked = Some(gateway.caller(request.headers()));
    let mut bytes = 0usize;
    request.map(|body| {
        Body::from_stream(body.into_data_stream().and_then(move |chunk| {
            bytes = bytes.saturating_add(chunk.len());
            let caller = unchecked.take_if(|_| bytes > UNCHECKED_BYTES);
            async move {
                let refused = |error| axum::Error::new(to_status(error));
                if let Some(caller) = caller {
                    caller.map_err(refused)?.check(Role::Reader).await.map_err(refused)?;
                }
                Ok(chunk)
            }
        }))
    })
}
