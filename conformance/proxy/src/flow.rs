//! Back pressure: what each peer may have on its way through a proxy.

use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::outline::{Head, Skeleton};
use super::spelling::Spelling;
use mcpassay_peer::wire::MAX_MESSAGE;

/// Room for the largest message, and for small ones to pass it.
const BUDGET: usize = MAX_MESSAGE + (8 << 20);
/// What a message costs beyond its text: its parsed form, its task and its answer.
const OVERHEAD: usize = 16 << 10;

/// The bytes that one peer may have in the proxy.
#[derive(Clone)]
pub struct Budget(Arc<Semaphore>);

/// A part of a budget, which returns to it when the last clone is dropped. The default is free.
#[derive(Clone, Default)]
pub struct Credit {
    _permit: Option<Arc<OwnedSemaphorePermit>>,
}

impl Budget {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(BUDGET)))
    }

    pub async fn take(&self, bytes: usize) -> Credit {
        Credit { _permit: self.0.clone().acquire_many_owned(cost(bytes)).await.ok().map(Arc::new) }
    }

    pub fn try_take(&self, bytes: usize) -> Option<Credit> {
        Some(Credit { _permit: Some(Arc::new(self.0.clone().try_acquire_many_owned(cost(bytes)).ok()?)) })
    }

    /// Waits until every credit is back.
    pub async fn settled(&self) {
        let _ = self.0.acquire_many(BUDGET as u32).await;
    }
}

fn cost(bytes: usize) -> u32 {
    (bytes.min(MAX_MESSAGE) + OVERHEAD) as u32
}

/// One message as it was read or will be written.
pub struct Text {
    pub bytes: Vec<u8>,
    pub credit: Credit,
    /// All that is left of a line beyond [`MAX_MESSAGE`], whose `bytes` are empty.
    skeleton: Option<Vec<u8>>,
}

impl Text {
    pub fn new(bytes: Vec<u8>, credit: Credit) -> Self {
        Self { bytes, credit, skeleton: None }
    }

    pub fn was_too_long(&self) -> bool {
        self.skeleton.is_some()
    }

    pub fn head(&self, spelling: Spelling) -> Head {
        Head::of(self.skeleton.as_ref().unwrap_or(&self.bytes), spelling)
    }
}

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Hands over each line that is not blank, until the input ends. One that is too long has no bytes, and so is no JSON.
pub async fn read_lines(input: impl AsyncRead + Unpin, budget: &Budget, mut take: impl FnMut(Text)) {
    let (mut input, mut bytes, mut skeleton) =
        (BufReader::with_capacity(64 << 10, input), Vec::new(), None::<Skeleton>);
    while let Ok(available) = input.fill_buf().await {
        let (ended, newline) = (available.is_empty(), available.iter().position(|byte| *byte == b'\n'));
        let length = newline.unwrap_or(available.len());
        bytes.extend(&available[..length]);
        input.consume(length + usize::from(newline.is_some()));
        if skeleton.is_some() || bytes.len() > MAX_MESSAGE {
            skeleton.get_or_insert_default().feed(&std::mem::take(&mut bytes));
        }
        if newline.is_some() || ended {
            let (bytes, skeleton) = (std::mem::take(&mut bytes), skeleton.take().map(|skeleton| skeleton.kept));
            if skeleton.is_some() || !bytes.trim_ascii().is_empty() {
                let size = skeleton.as_ref().unwrap_or(&bytes).len();
                take(Text { credit: budget.take(size).await, bytes, skeleton });
            }
        }
        if ended {
            return;
        }
    }
}

/// Writes each text as a line, until there are no more or the reader has gone.
pub async fn write_lines<T: Into<Text>>(mut output: impl AsyncWrite + Unpin, mut texts: UnboundedReceiver<T>) {
    while let Some(text) = texts.recv().await {
        let mut text: Text = text.into();
        text.bytes.push(b'\n');
        if output.write_all(&text.bytes).await.is_err() || (texts.is_empty() && output.flush().await.is_err()) {
            return;
        }
    }
}
