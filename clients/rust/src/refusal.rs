//! What the client gets in place of traffic that must not pass.

use std::error::Error;
use std::fmt;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use serde_json::{Value, json};

use crate::v1::{Finding, Mismatch, Reason};
use crate::{Body, BoxError, headers};

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INTERNAL_ERROR: i32 = -32603;

/// Says that traffic must not be forwarded, and what to answer instead.
///
/// Its [`Error::source`] says why nothing could be judged. That is for logs: it can name the
/// service's address.
#[derive(Debug)]
pub struct Refusal {
    /// The rule that was broken, or [`Reason::Unavailable`].
    pub finding: Box<Finding>,
    /// The findings that would not have stopped the request.
    pub notes: Vec<Finding>,
    reply: Box<Response<Bytes>>,
    cause: Option<BoxError>,
}

impl Refusal {
    /// Returns the answer for the client, ready as it is. Its status may be 200.
    pub fn into_response(self) -> Response<Body> {
        (*self.reply).map(Body::from)
    }

    pub(crate) fn from_mismatch(mismatch: Mismatch, notes: Vec<Finding>) -> Result<Self, BoxError> {
        let sent = mismatch.reply.ok_or("the service refused with no reply")?;
        let mut reply = Response::new(sent.body);
        *reply.status_mut() = StatusCode::from_u16(sent.status.try_into()?)?;
        for line in &sent.headers {
            let (name, value) = headers::parse(line)?;
            reply.headers_mut().append(name, value);
        }
        Ok(Self { finding: Box::new(mismatch.finding.unwrap_or_default()), notes, reply: Box::new(reply), cause: None })
    }

    pub(crate) fn unavailable(cause: impl Into<BoxError>) -> Self {
        Self::cannot_judge("The gateway cannot check MCP traffic now.", cause.into())
    }

    pub(crate) fn consumed_body() -> Self {
        Self::cannot_judge(
            "An earlier middleware has consumed the request body, so it cannot be checked.",
            "an earlier middleware has consumed the request body".into(),
        )
    }

    pub(crate) fn broken_body() -> Self {
        let finding = finding(Reason::MalformedJson, "The request body could not be read to its end.");
        Self::local(StatusCode::BAD_REQUEST, PARSE_ERROR, finding, json!({}))
    }

    pub(crate) fn too_large(size: u64, limit: usize, id: String) -> Self {
        let message = format!("The body has at least {size} bytes, and the limit is {limit}.");
        let finding = Finding { id, ..finding(Reason::LimitExceeded, &message) };
        Self::local(StatusCode::PAYLOAD_TOO_LARGE, INVALID_REQUEST, finding, json!({"value": size, "limit": limit}))
    }

    fn cannot_judge(message: &str, cause: BoxError) -> Self {
        let finding = finding(Reason::Unavailable, message);
        Self { cause: Some(cause), ..Self::local(StatusCode::SERVICE_UNAVAILABLE, INTERNAL_ERROR, finding, json!({})) }
    }

    /// Makes a refusal in the service's form, for what never reaches the service.
    fn local(status: StatusCode, code: i32, finding: Finding, mut data: Value) -> Self {
        data["reason"] = finding.reason().as_str_name().trim_start_matches("REASON_").into();
        let error = json!({"code": code, "message": finding.message, "data": data});
        // The service gives an id as JSON text.
        let id = if finding.id.is_empty() { "null" } else { &finding.id };
        let mut reply = Response::new(format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#).into());
        *reply.status_mut() = status;
        reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Self { finding: Box::new(finding), notes: Vec::new(), reply: Box::new(reply), cause: None }
    }
}

fn finding(reason: Reason, message: &str) -> Finding {
    Finding { reason: reason.into(), message: message.to_owned(), ..Finding::default() }
}

impl fmt::Display for Refusal {
    /// Escapes the message, which can quote traffic.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.finding.message.escape_debug())
    }
}

impl Error for Refusal {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.cause.as_deref()?)
    }
}
