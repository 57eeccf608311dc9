//! Progress and cancellation, as a callback that long computations are handed.

/// How far one stage of a computation has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress<'a> {
    /// A few words for the reader, such as `sampling`.
    pub stage: &'a str,
    /// Units of work finished.
    pub done: u64,
    /// Units of work in all, where that is known. An estimate may change between reports.
    pub total: Option<u64>,
}

/// Watches a computation, and may stop it. Any `Fn(Progress)` is a monitor that never cancels.
pub trait Monitor: Sync {
    /// Called from any thread, whenever a piece of work ends.
    fn progress(&self, _progress: Progress<'_>) {}

    /// Polled between pieces of work; `true` asks the computation to stop.
    fn cancelled(&self) -> bool {
        false
    }

    /// [`cancelled`](Self::cancelled) in the form that `?` takes.
    fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled() { Err(Cancelled) } else { Ok(()) }
    }
}

impl<F: Fn(Progress<'_>) + Sync> Monitor for F {
    fn progress(&self, progress: Progress<'_>) {
        self(progress);
    }
}

/// The monitor that shows nothing and never cancels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silent;

impl Monitor for Silent {}

/// The monitor asked the computation to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cancelled before the work was finished")]
pub struct Cancelled;
