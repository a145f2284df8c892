//! Content passes from one server to another only as the isolation level and the user allow.

use mcpassay_attest::Reason;
use serde_json::{Value, json};

use super::consent::{self, Question, Said, Verdict};
use super::hub::Hub;
use super::remote::Remote;
use crate::proxy::{excerpt, rpc};

const MAX_SHOWN: usize = 4000;

impl Hub {
    /// AT-801 and AT-802, for a request or an answer to sampling. The error is a response with the message's id.
    pub async fn check_flow(&self, remote: &Remote, message: &Value, said: Option<Said>) -> Result<(), Value> {
        let decision = self.context.borrow_mut().authorise(&remote.name, message);
        let refuse = |reason: Reason| {
            remote.note(&format!("a message to it was not sent: {} ({reason})", reason.meaning()));
            Err(rpc::refusal(&message["id"], reason))
        };
        match decision {
            Ok(()) => return Ok(()),
            Err(Reason::ConsentRequired) => {}
            Err(reason) => return refuse(reason),
        }
        // The message was written before the question, so text that arrives meanwhile cannot be in it.
        let sources = self.context.borrow().sources(&remote.name).join(", ");
        let (what, content) =
            (message["method"].as_str().unwrap_or("an answer to sampling"), consent::content(message));
        let shown = excerpt(&content.to_string(), MAX_SHOWN);
        let question = Question {
            text: format!("Send {what} to {}? It may carry, or obey, text from {sources}.\n{shown}", remote.name),
            subject: rpc::key(&json!([sources, remote.name, what, content])),
        };
        match self.consent.ask_about(&self.host, question, message, said).await {
            Verdict::Yes => Ok(()),
            Verdict::No => refuse(Reason::ConsentRequired),
            Verdict::Later(response) => Err(response),
        }
    }
}
