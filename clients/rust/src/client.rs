//! The connection to the service.

use std::time::Duration;

use http::uri::Authority;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint};

use crate::BoxError;

/// The service's own limit on a message.
pub(crate) const MAX_MESSAGE: usize = 264 << 20;
const PING_INTERVAL: Duration = Duration::from_secs(10);
/// Unread releases count against both windows. The connection's is the largest that HTTP/2 allows,
/// so that clients who stop reading do not hold up the others.
const STREAM_WINDOW: u32 = 128 << 10;
const CONNECTION_WINDOW: u32 = (1 << 31) - 1;

/// The settings of a [`Client`].
#[derive(Clone)]
pub struct Options {
    /// The service's profile. Empty selects `default`.
    pub profile: String,
    /// The longest wait for a verdict, and for the head of a response.
    pub timeout: Duration,
    /// Secures the connection, mutually if it has an identity. `None` means plain text.
    pub tls: Option<ClientTlsConfig>,
}

impl Default for Options {
    fn default() -> Self {
        Self { profile: String::new(), timeout: Duration::from_secs(10), tls: None }
    }
}

/// A connection to the service. Its clones share that connection.
#[derive(Clone, Debug)]
pub struct Client {
    pub(crate) channel: Channel,
    pub(crate) profile: String,
    pub(crate) timeout: Duration,
}

impl Client {
    /// Returns a client of the service at `host:port` or `unix:PATH`, which need not be up yet.
    /// Call it inside a Tokio runtime.
    pub fn new(address: &str, options: Options) -> Result<Self, BoxError> {
        let mut endpoint = Endpoint::from_shared(uri(address, options.tls.is_some())?)?
            .connect_timeout(options.timeout)
            // A stream has no deadline, so only a ping can show that the service hangs.
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_INTERVAL)
            // Releases that cross a cancellation would count towards closing the connection.
            .http2_max_local_error_reset_streams(None)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW);
        if let Some(tls) = options.tls {
            endpoint = endpoint.tls_config(tls)?;
        }
        Ok(Self { channel: endpoint.connect_lazy(), profile: options.profile, timeout: options.timeout })
    }
}

fn uri(address: &str, has_tls: bool) -> Result<String, BoxError> {
    if address.starts_with("unix:") {
        return Ok(address.to_owned());
    }
    if !address.parse::<Authority>().is_ok_and(|authority| authority.port().is_some()) {
        return Err(format!("the address {address:?} is neither host:port nor unix:PATH").into());
    }
    let scheme = if has_tls { "https" } else { "http" };
    Ok(format!("{scheme}://{address}"))
}
