//! Threads, limits, progress, cancellation and checkpoints.

use std::collections::HashMap;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use spinflip_samplers::{Checkpoint, Control, Method, SampleError, Settings, Warning, sample};
use spinflip_tasks::{Monitor, Progress, Store};

use crate::support::{METHODS, on_square, peak, run};

/// Checkpoints as JSON, so that they make the round trip that a file would.
#[derive(Default)]
struct Memory(Mutex<HashMap<usize, String>>);

impl Store<Checkpoint> for Memory {
    fn load(&self, index: usize) -> io::Result<Option<Checkpoint>> {
        Ok(self.0.lock().unwrap().get(&index).map(|text| serde_json::from_str(text)).transpose()?)
    }

    fn save(&self, index: usize, part: &Checkpoint) -> io::Result<()> {
        self.0.lock().unwrap().insert(index, serde_json::to_string(part)?);
        Ok(())
    }
}

/// Cancels once this many calls have been reported.
struct Deadline(u64, AtomicU64);

impl Monitor for Deadline {
    fn progress(&self, progress: Progress<'_>) {
        self.1.store(progress.done, Ordering::Relaxed);
    }

    fn cancelled(&self) -> bool {
        self.1.load(Ordering::Relaxed) >= self.0
    }
}

#[test]
fn threads_do_not_change_the_result() {
    // Slow enough for batches to be shared out.
    let model = on_square(|p| (0..400).fold(0.0, |_, _| peak(std::hint::black_box(p))));
    for method in METHODS {
        let on = |threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| run(&model, method, 5))
        };
        assert!(on(1) == on(3), "{method}");
    }
}

#[test]
fn a_killed_run_resumes_to_the_same_result_and_repeats_only_what_was_not_saved() {
    let calls = AtomicU64::new(0);
    let model = on_square(|p| {
        calls.fetch_add(1, Ordering::Relaxed);
        peak(p)
    });
    for method in METHODS {
        let (unbroken, store) = (run(&model, method, 2), Memory::default());
        let control = Control::default().with_checkpoints(&store, Duration::ZERO);
        assert!(sample(&model, &method.into(), 2, control).unwrap() == unbroken);
        // A kill leaves the pieces that were saved before it.
        let pieces = store.0.lock().unwrap().len();
        for kept in [pieces - 1, pieces / 2, 1] {
            store.0.lock().unwrap().retain(|&index, _| index < kept);
            calls.store(0, Ordering::Relaxed);
            assert!(sample(&model, &method.into(), 2, control).unwrap() == unbroken, "{method}");
            assert!(calls.load(Ordering::Relaxed) < if kept == pieces - 1 { 10 } else { unbroken.calls });
        }
    }
}

#[test]
fn a_cancelled_run_is_not_converged_and_can_be_resumed() {
    let model = on_square(peak);
    for method in METHODS {
        let (unbroken, store) = (run(&model, method, 3), Memory::default());
        let (deadline, never) = (Deadline(unbroken.calls / 2, AtomicU64::new(0)), Duration::MAX);
        let error = sample(&model, &method.into(), 3, Control::new(&deadline).with_checkpoints(&store, never));
        let error = error.unwrap_err();
        assert!(matches!(error, SampleError::Cancelled { .. }) && !error.partial().unwrap().converged);
        let resumed = sample(&model, &method.into(), 3, Control::default().with_checkpoints(&store, never));
        assert!(resumed.unwrap() == unbroken, "{method}");
    }
}

#[test]
fn a_checkpoint_of_another_likelihood_is_refused() {
    let store = Memory::default();
    let control = Control::default().with_checkpoints(&store, Duration::ZERO);
    sample(&on_square(peak), &Settings::default(), 1, control).unwrap();
    let error = sample(&on_square(|p| 2.0 * peak(p)), &Settings::default(), 1, control).unwrap_err();
    assert!(error.to_string().contains("other data"), "{error}");
}

#[test]
fn a_run_that_reaches_the_call_limit_is_never_converged() {
    let model = on_square(peak);
    for method in METHODS {
        let whole = run(&model, method, 1).calls;
        for max_calls in [1, 10, whole / 3, whole - 100] {
            let posterior = run(&model, Settings { max_calls, ..method.into() }, 1);
            assert!(!posterior.converged && posterior.warnings.contains(&Warning::CallLimit(max_calls)));
            assert!(posterior.calls <= max_calls && !posterior.samples.is_empty());
        }
    }
}

#[test]
fn progress_counts_the_calls() {
    let deadline = Deadline(u64::MAX, AtomicU64::new(0));
    let posterior = sample(&on_square(peak), &Method::Nested.into(), 1, Control::new(&deadline)).unwrap();
    assert_eq!(deadline.1.into_inner(), posterior.calls);
}

#[test]
fn a_setting_out_of_range_is_named() {
    let mut settings = Settings::default();
    settings.nested.live_points = Some(3);
    let error = sample(&on_square(peak), &settings, 1, Control::default()).unwrap_err();
    assert!(error.is_bad_input() && error.to_string().contains("nested.live_points"), "{error}");
}

#[test]
fn the_later_passes_alone_start_larger_and_find_the_same_evidence() {
    let model =
        spinflip_samplers::FnModel::new([("x", spinflip_samplers::Prior::uniform(-5.0, 5.0))], |p| -0.5 * p[0] * p[0]);
    let [first, later] = [spinflip_samplers::Passes::First, spinflip_samplers::Passes::Later].map(|passes| {
        let mut settings = Settings::default();
        (settings.nested.live_points, settings.nested.passes) = (Some(100), passes);
        let posterior = sample(&model, &settings, 1, Control::default()).unwrap();
        assert!((posterior.evidence.unwrap().log_z - (std::f64::consts::TAU.sqrt() / 10.0).ln()).abs() < 0.1);
        posterior.nested.unwrap().births.len()
    });
    assert!(later > 2 * first, "{first} and {later}");
}
