//! The sending side of a stream: the server's bytes, and the answers to probes.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::{FutureExt, Stream, stream};
use http_body::Body as _;
use http_body_util::BodyExt;
use tokio::sync::{Notify, mpsc};
use tokio::task::{AbortHandle, yield_now};
use tokio::time::{Instant, sleep_until};
use tonic::Status;

use crate::v1::validate_stream_request::Event;
use crate::v1::{Open, Probe, ValidateStreamRequest};
use crate::{Body, BoxError};

/// Keeps a message within one HTTP/2 flow-control window.
const MAX_CHUNK: usize = 60 << 10;
/// Bytes that are ready take a moment to come through other threads, and a few turns of the runtime
/// to come through other tasks. Turns are counted too, since one busy turn can outlast any wait.
const PROBE_WAIT: Duration = Duration::from_millis(1);
const QUIET_TURNS: usize = 16;

#[derive(Default)]
struct State {
    probed: Notify,
    ended: OnceLock<Ending>,
}

/// How the server's body ended.
#[derive(PartialEq)]
enum Ending {
    Whole,
    BrokenOff,
}

/// A task that reads the server's body no faster than the service takes it. Dropping this stops the
/// task, which drops that body.
pub(crate) struct Sender {
    state: Arc<State>,
    task: Option<AbortHandle>,
}

impl Sender {
    /// Also returns the call's messages.
    pub(crate) fn start(open: Open, body: Body) -> (Self, impl Stream<Item = ValidateStreamRequest> + Send + 'static) {
        let state = Arc::new(State::default());
        let (events, mut queue) = mpsc::channel(1);
        let task = if body.is_end_stream() {
            let _ = state.ended.set(Ending::Whole);
            None
        } else {
            Some(tokio::spawn(run(body, events, state.clone())).abort_handle())
        };
        let mut open = Some(Event::Open(open));
        let messages = stream::poll_fn(move |context| {
            let next = match open.take() {
                Some(open) => Some(open).into(),
                None => queue.poll_recv(context),
            };
            next.map(|event| event.map(|event| ValidateStreamRequest { event: Some(event) }))
        });
        (Self { state, task }, messages)
    }

    pub(crate) fn answer_probe(&self) {
        self.state.probed.notify_one();
    }

    pub(crate) fn broke_off(&self) -> bool {
        self.state.ended.get() == Some(&Ending::BrokenOff)
    }

    /// Returns a wrapper for the call's HTTP body that resets the stream if the task is stopped.
    /// tonic would close the sending side instead, which blames the server for a client that left.
    pub(crate) fn cancel_on_drop(&self) -> impl Fn(tonic::body::Body) -> tonic::body::Body + Send + 'static + use<> {
        let state = self.state.clone();
        move |body| {
            let state = state.clone();
            let last = async move { state.ended.get().is_none().then(|| Err(Status::cancelled("the client left"))) };
            tonic::body::Body::new(body.with_trailers(last))
        }
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        if let Some(task) = &self.task {
            task.abort();
        }
    }
}

/// A body that fails or panics ends as if the server had died, and the service answers for it.
async fn run(body: Body, events: mpsc::Sender<Event>, state: Arc<State>) {
    let outcome = AssertUnwindSafe(send_body(body, &events, &state.probed)).catch_unwind().await;
    let ending = if matches!(outcome, Ok(Ok(()))) { Ending::Whole } else { Ending::BrokenOff };
    if let Ok(Err(error)) = outcome
        && !events.is_closed()
    {
        tracing::warn!(%error, "the MCP server's response broke off");
    }
    let _ = state.ended.set(ending);
}

async fn send_body(mut body: Body, events: &mpsc::Sender<Event>, probed: &Notify) -> Result<(), BoxError> {
    let mut probed_at = None;
    loop {
        tokio::select! {
            biased;
            () = probed.notified() => probed_at = Some(Instant::now()),
            frame = body.frame() => {
                let Some(frame) = frame else { return Ok(()) };
                let mut data = frame?.into_data().unwrap_or_default();
                while !data.is_empty() {
                    let chunk = data.split_to(data.len().min(MAX_CHUNK));
                    events.send(Event::Chunk(chunk)).await?;
                }
            }
            Some(()) = silence(probed_at) => {
                probed_at = None;
                events.send(Event::CaughtUp(Probe {})).await?;
            }
        }
    }
}

/// Waits until a probe can be answered. It gives `None` if there is no probe.
async fn silence(probed_at: Option<Instant>) -> Option<()> {
    sleep_until(probed_at? + PROBE_WAIT).await;
    for _ in 0..QUIET_TURNS {
        yield_now().await;
    }
    Some(())
}
