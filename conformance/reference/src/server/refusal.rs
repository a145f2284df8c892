//! Every reason for which the server turns something down, with its error code and HTTP status.

use mcpassay_peer::wire::names::{
    HEADER_MISMATCH, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, MISSING_CAPABILITY, PARSE_ERROR,
    UNSUPPORTED_VERSION,
};
use serde_json::{Value, json};

macro_rules! causes {
    ($($name:ident: $code:expr, $status:literal, $words:literal;)*) => {
        /// Why something was refused. Faults name a cause to overlook it or to misreport it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Cause { $($name),* }

        impl Cause {
            fn row(self) -> (i32, u16, &'static str) {
                match self { $(Self::$name => ($code, $status, $words)),* }
            }
        }
    };
}

causes! {
    NotUtf8: PARSE_ERROR, 400, "The message is not UTF-8";
    NotJson: PARSE_ERROR, 400, "The message is not JSON";
    TooLong: INVALID_REQUEST, 413, "The message is too long";
    NotAnObject: INVALID_REQUEST, 400, "A message must be an object";
    BadJsonrpc: INVALID_REQUEST, 400, "jsonrpc must be \"2.0\"";
    BadId: INVALID_REQUEST, 400, "id must be a string or an integer";
    BadMethod: INVALID_REQUEST, 400, "method must be a string";
    ParamsNotObject: INVALID_REQUEST, 400, "params must be an object";
    Unwanted: INVALID_REQUEST, 400, "The request was not understood";
    DuplicateId: INVALID_REQUEST, 400, "A request with this id is in flight";
    EmptyBatch: INVALID_REQUEST, 400, "The batch is empty";
    NoBatches: INVALID_REQUEST, 400, "Only a session on revision 2025-03-26 takes batches";

    NotInitialized: INVALID_REQUEST, 400, "Send initialize first";
    AlreadyInitialized: INVALID_REQUEST, 400, "The session is initialized already";
    BadInitialize: INVALID_PARAMS, 200, "initialize needs protocolVersion, capabilities and clientInfo";
    NoHandshake: INVALID_PARAMS, 400, "This server has no handshake, and speaks only";
    MissingMeta: INVALID_PARAMS, 400, "_meta must give the protocol version and the client's capabilities";
    UnsupportedVersion: UNSUPPORTED_VERSION, 400, "Unsupported protocol version";
    MissingCapability: MISSING_CAPABILITY, 400, "The client did not declare a capability that this request needs";

    UnknownMethod: METHOD_NOT_FOUND, 200, "Method not found";
    UnknownModernMethod: METHOD_NOT_FOUND, 404, "Method not found";
    BadParams: INVALID_PARAMS, 200, "A parameter is missing or has the wrong type";
    BadCursor: INVALID_PARAMS, 200, "Invalid cursor";
    BadLogLevel: INVALID_PARAMS, 200, "Unknown log level";
    UnknownTool: INVALID_PARAMS, 200, "Unknown tool";
    BadArguments: INVALID_PARAMS, 200, "Invalid arguments";
    UnknownPrompt: INVALID_PARAMS, 200, "Unknown prompt";
    MissingPromptArgument: INVALID_PARAMS, 200, "A required argument is missing";
    BadUri: INVALID_PARAMS, 200, "The uri is not a URI";
    UnknownResource: -32002, 200, "Resource not found";
    UnknownModernResource: INVALID_PARAMS, 200, "Resource not found";
    UnknownReference: INVALID_PARAMS, 200, "Nothing of that name can be completed";
    BadRequestState: INVALID_PARAMS, 200, "requestState is damaged, expired or from another request";
    BadInputResponses: INVALID_PARAMS, 200, "inputResponses must map names to results";

    ForeignOrigin: INVALID_REQUEST, 403, "This Origin is not allowed";
    ForeignHost: INVALID_REQUEST, 403, "This Host is not allowed";
    UnknownPath: INVALID_REQUEST, 404, "There is no endpoint at this path";
    WrongVerb: INVALID_REQUEST, 405, "This HTTP method is not allowed";
    NotAcceptable: INVALID_REQUEST, 406, "Accept must admit";
    WrongContentType: INVALID_REQUEST, 415, "Content-Type must be application/json";
    MissingSession: INVALID_REQUEST, 400, "The session id is missing";
    UnknownSession: INVALID_REQUEST, 404, "There is no such session";
    UnknownEvent: INVALID_REQUEST, 400, "No stream can be resumed from this Last-Event-ID";
    BadVersionHeader: INVALID_REQUEST, 400, "Unsupported MCP-Protocol-Version";
    UnexpectedResponse: INVALID_REQUEST, 400, "On this revision a client sends no responses";
    MissingVersionHeader: HEADER_MISMATCH, 400, "MCP-Protocol-Version is missing; this server speaks";
    VersionHeaderMismatch: HEADER_MISMATCH, 400, "MCP-Protocol-Version differs from the body";
    MissingMethodHeader: HEADER_MISMATCH, 400, "Mcp-Method is missing";
    MethodHeaderMismatch: HEADER_MISMATCH, 400, "Mcp-Method differs from the body";
    MissingNameHeader: HEADER_MISMATCH, 400, "Mcp-Name is missing";
    NameHeaderMismatch: HEADER_MISMATCH, 400, "Mcp-Name differs from the body";
    MissingParamHeader: HEADER_MISMATCH, 400, "A mirrored parameter has no header";
    ParamHeaderMismatch: HEADER_MISMATCH, 400, "A mirrored parameter differs from its header";
}

impl Cause {
    pub fn status(self) -> u16 {
        self.row().1
    }

    /// A refusal whose message ends with `detail`, cut short because it may come from the client.
    pub fn about(self, detail: &str) -> Refusal {
        let detail: String = detail.chars().take(200).collect();
        Refusal { cause: self, message: format!("{}: {detail}", self.row().2), data: None }
    }
}

#[derive(Debug)]
pub struct Refusal {
    pub cause: Cause,
    pub message: String,
    data: Option<Value>,
}

impl From<Cause> for Refusal {
    fn from(cause: Cause) -> Self {
        Self { cause, message: cause.row().2.to_owned(), data: None }
    }
}

impl Refusal {
    pub fn with(self, data: Value) -> Self {
        Self { data: Some(data), ..self }
    }

    /// The `error` member of a response.
    pub fn into_error(self) -> Value {
        let mut error = json!({"code": self.cause.row().0, "message": self.message});
        if let Some(data) = self.data {
            error["data"] = data;
        }
        error
    }
}
