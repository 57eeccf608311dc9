//! Vector instructions that are chosen at run time.

/// Runs `work` compiled for this processor's widest vectors, so that its plain loops may use them.
///
/// `work` must be `#[inline(always)]`, with all that it calls.
// The bound makes a closure `FnOnce` alone. Any other kind is called through a shim that is compiled without them.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}
