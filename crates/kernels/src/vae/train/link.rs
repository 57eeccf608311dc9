//! Two threads that swap gradients at every step.
//!
//! A step takes microseconds, less than waking a thread, so each waits for the other by spinning. Neither needs the
//! other: one that is kept waiting, as on a busy machine, drops the link and goes on alone.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock, Weak};
use std::time::{Duration, Instant};

/// Longer than an interrupt or the waking of a thread, and shorter than a turn of the scheduler.
const PATIENCE: Duration = Duration::from_micros(300);
/// A link that lasted this long has paid for itself, and is made again at once.
const WORTHWHILE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
const UNPOISONED: &str = "the other thread has not panicked";

/// A value on cache lines of its own.
#[repr(align(128))]
struct Apart<T>(T);

/// What one thread shows the other. It writes to the slots in turn, and so never to one that is still being read.
struct Side {
    published: Apart<AtomicUsize>,
    slots: [Apart<RwLock<Vec<f32>>>; 2],
}

/// One thread's end of a link.
pub(super) struct Link {
    sides: Arc<[Side; 2]>,
    side: usize,
    swaps: usize,
    pub patience: Duration,
}

impl Link {
    /// Both ends, for gradients of `len` values.
    pub fn pair(len: usize) -> [Self; 2] {
        let slots = || [(); 2].map(|()| Apart(RwLock::new(vec![0.0; len])));
        let sides = Arc::new([(); 2].map(|()| Side { published: Apart(AtomicUsize::new(0)), slots: slots() }));
        [0, 1].map(|side| Self { sides: sides.clone(), side, swaps: 0, patience: PATIENCE })
    }

    /// Has `find` write the gradient of this side, 0 or 1, and gives both sides' to `apply`. If the other's is late,
    /// `apply` is not called and the link is lost.
    pub fn swap<T>(
        mut self,
        state: &mut T,
        find: impl FnOnce(&mut T, usize, &mut [f32]),
        apply: impl FnOnce(&mut T, [&[f32]; 2]),
    ) -> Option<Self> {
        let (own, other, slot) = (&self.sides[self.side], &self.sides[1 - self.side], self.swaps % 2);
        let started = Instant::now();
        find(state, self.side, &mut own.slots[slot].0.write().expect(UNPOISONED));
        self.swaps += 1;
        own.published.0.store(self.swaps, Ordering::Release);

        // In a large network the threads drift apart by a part of their work.
        let deadline = started + 3 * started.elapsed() / 2 + self.patience;
        while other.published.0.load(Ordering::Acquire) < self.swaps {
            if Instant::now() > deadline {
                return None;
            }
            std::hint::spin_loop();
        }
        let [first, second] = self.sides.each_ref().map(|side| side.slots[slot].0.read().expect(UNPOISONED));
        apply(state, [&first, &second]);
        drop((first, second));
        Some(self)
    }
}

/// Decides when to try for a new link, ever more rarely while they keep being lost.
pub(super) struct Attempts {
    latest: Weak<[Side; 2]>,
    linked_at: Option<Instant>,
    pause: Duration,
    next: Instant,
}

impl Attempts {
    pub fn new() -> Self {
        Self { latest: Weak::new(), linked_at: None, pause: Duration::ZERO, next: Instant::now() }
    }

    /// A new link, if it is time for one and both ends of the last are gone.
    pub fn link(&mut self, len: usize) -> Option<[Link; 2]> {
        if self.latest.strong_count() > 0 {
            return None;
        }
        let now = Instant::now();
        if let Some(linked_at) = self.linked_at.take() {
            let longer = LONGEST_PAUSE.min(2 * self.pause + PATIENCE);
            self.pause = if now - linked_at > WORTHWHILE { Duration::ZERO } else { longer };
            self.next = now + self.pause;
        }
        (now >= self.next).then(|| {
            let ends = Link::pair(len);
            (self.latest, self.linked_at) = (Arc::downgrade(&ends[0].sides), Some(now));
            ends
        })
    }
}
