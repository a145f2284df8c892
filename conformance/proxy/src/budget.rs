//! Back pressure: what each peer may have on its way through a proxy.

use std::sync::Arc;

use mcpassay_peer::wire::MAX_MESSAGE;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::rpc::MAX_IN_FLIGHT;

/// Room for the largest message, and for small ones to pass it.
const BUDGET: usize = MAX_MESSAGE + (8 << 20);
/// What a message costs beyond its text: its parsed form, its task and its answer.
const OVERHEAD: usize = 16 << 10;

/// The bytes that one peer may have in the proxy.
#[derive(Clone)]
pub struct Budget {
    free: Arc<Semaphore>,
    total: usize,
}

/// A part of a budget, which returns to it when the last clone is dropped. The default is free.
#[derive(Clone, Default)]
pub struct Credit {
    _permit: Option<Arc<OwnedSemaphorePermit>>,
}

impl Budget {
    pub fn new() -> Self {
        Self::of(BUDGET)
    }

    /// For messages that wait in the proxy for a list of tools, or for the user. Were they to stop us reading their
    /// sender, the answer that ends the wait could not come.
    pub fn for_waiting() -> Self {
        Self::of(2 * MAX_MESSAGE + MAX_IN_FLIGHT * OVERHEAD)
    }

    fn of(total: usize) -> Self {
        Self { free: Arc::new(Semaphore::new(total)), total }
    }

    pub async fn take(&self, bytes: usize) -> Credit {
        Credit { _permit: self.free.clone().acquire_many_owned(cost(bytes)).await.ok().map(Arc::new) }
    }

    pub fn try_take(&self, bytes: usize) -> Option<Credit> {
        Some(Credit { _permit: Some(Arc::new(self.free.clone().try_acquire_many_owned(cost(bytes)).ok()?)) })
    }

    /// Waits until every credit is back.
    pub async fn settled(&self) {
        let _ = self.free.acquire_many(self.total as u32).await;
    }
}

fn cost(bytes: usize) -> u32 {
    (bytes.min(MAX_MESSAGE) + OVERHEAD) as u32
}
