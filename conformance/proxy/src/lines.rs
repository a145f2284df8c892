//! Reads and writes the lines of the stdio transport, within a budget.

use mcpassay_peer::wire::MAX_MESSAGE;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout_at;

use crate::budget::Budget;
use crate::outline::TopLevel;
use crate::split::SplitMessage;
use crate::text::{Text, Unreadable};

/// Hands over each line that is not blank, until the input ends. After the lines of a message that was split comes an
/// unreadable text for the message as a whole.
pub async fn read_lines(input: impl AsyncRead + Unpin, budget: &Budget, mut take: impl FnMut(Text)) {
    let mut input = BufReader::with_capacity(64 << 10, input);
    let (mut bytes, mut too_long, mut split) = (Vec::new(), None::<TopLevel>, SplitMessage::default());
    let unreadable = async |why, top_level: Vec<u8>| {
        let credit = budget.take(top_level.len()).await;
        Text::from_top_level(why, top_level, credit)
    };
    loop {
        if let Some(deadline) = split.deadline()
            && timeout_at(deadline, input.fill_buf()).await.is_err()
        {
            for top_level in split.give_up() {
                take(unreadable(Unreadable::Split, top_level).await);
            }
        }
        let Ok(available) = input.fill_buf().await else { return };
        let (ended, newline) = (available.is_empty(), available.iter().position(|byte| *byte == b'\n'));
        let length = newline.unwrap_or(available.len());
        bytes.extend(&available[..length]);
        input.consume(length + usize::from(newline.is_some()));
        if too_long.is_some() || bytes.len() > MAX_MESSAGE {
            too_long.get_or_insert_default().feed(&std::mem::take(&mut bytes));
        }
        if newline.is_some() || ended {
            let line = std::mem::take(&mut bytes);
            if let Some(top_level) = too_long.take() {
                take(unreadable(Unreadable::TooLong, top_level.kept).await);
            } else if !line.trim_ascii().is_empty() {
                let (joined, credit) = (split.feed(&line), budget.take(line.len()).await);
                take(Text::new(line, credit));
                for top_level in joined {
                    take(unreadable(Unreadable::Split, top_level).await);
                }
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
