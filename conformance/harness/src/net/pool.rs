//! HTTP connections that are kept for the next request, where speed counts for more than keeping requests apart.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::stream::BoxStream;
use http_body_util::StreamBody;
use hyper::body::Frame;
use hyper::client::conn::http1::SendRequest;

use super::Task;

/// Far less than any server keeps an idle connection, so that none is closed under a request.
const MAX_IDLE: Duration = Duration::from_millis(250);

pub(super) type RequestBody = StreamBody<BoxStream<'static, Result<Frame<bytes::Bytes>, Infallible>>>;

/// An open connection. Dropping it hangs up.
pub(super) struct HttpConnection {
    pub sender: SendRequest<RequestBody>,
    pub _task: Task,
}

#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<Vec<(HttpConnection, Instant)>>>);

impl Pool {
    pub(super) fn put(&self, line: HttpConnection) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((line, Instant::now()));
    }

    pub(super) async fn take(&self) -> Option<HttpConnection> {
        let (mut line, since) = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop()?;
        (since.elapsed() < MAX_IDLE && line.sender.ready().await.is_ok()).then_some(line)
    }
}
