//! One pass through the planes, in rising w.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use ndarray::{Array2, ArrayView2};
use num_complex::Complex64;
use rayon::prelude::*;
use rustfft::{FftDirection, FftPlanner};
use spinflip_radio::cube::Field;

use super::batch::{Cursor, Polynomials};
use super::kernel::{Kernel, MAX_WIDTH};
use super::plan::{Extent, Plan};
use super::real::{Real, Vectorised};
use super::screen::{Correction, paired_rows};
use super::sort::Sorted;
use super::spread::{Interpolate, Spread, Visit, Workspace};
use super::tile::Tiles;
use super::transform::Transform;
use super::{Coverage, Stream};

/// The gridder in one precision.
pub(super) struct Engine<T: Real> {
    field: Field,
    kernels: Vec<Kernel>,
    planner: Mutex<FftPlanner<T>>,
}

/// What one call's steps share.
struct Sweep<'a, T> {
    plan: &'a Plan<'a>,
    polynomials: Polynomials<T>,
    sorted: Sorted<'a>,
    tiles: Tiles<T>,
    streams: usize,
}

impl<'a, T: Real> Sweep<'a, T> {
    fn new(plan: &'a Plan<'a>, parts: &[Coverage<'a>], streams: usize) -> Self {
        let (polynomials, sorted) = (Polynomials::new(plan), Sorted::new(plan, parts));
        Self { plan, polynomials, sorted, tiles: Tiles::new(streams), streams }
    }

    /// Gives `work` the samples of each tile of a slab.
    fn visit(&mut self, slab: usize, work: impl Fn(Visit<'_, T>) + Sync) {
        let Self { plan, polynomials, sorted, tiles, streams } = self;
        let (plan, polynomials, sorted) = (*plan, &*polynomials, &*sorted);
        // A few tiles hold most samples, so each thread takes the next tile as it becomes free.
        tiles.of_slab(sorted, slab).into_iter().par_bridge().for_each_init(
            || None,
            |workspace, (tile, groups)| {
                let workspace = workspace.get_or_insert_with(|| Workspace::new(plan, *streams));
                work(Visit { plan, polynomials, cursor: Cursor::new(sorted, groups), slab, tile, workspace });
            },
        );
    }
}

impl<T: Real> Engine<T> {
    /// `epsilon` is the rounding of `T`.
    pub fn new(field: Field, accuracy: f64, epsilon: f64) -> Self {
        let kernels = (3..=MAX_WIDTH).filter_map(|width| Kernel::least_oversampled(width, accuracy, epsilon)).collect();
        Self { field, kernels, planner: Mutex::new(FftPlanner::new()) }
    }

    fn plan(&self, parts: &[Coverage<'_>], streams: usize) -> Plan<'_> {
        Plan::cheapest(self.field, &self.kernels, Extent::of(parts, self.field), streams, size_of::<T>())
    }

    fn transform<'a>(&self, plan: &'a Plan<'a>, direction: FftDirection) -> Transform<'a, T> {
        Transform::new(plan, self.planner.lock().expect("planning does not panic").plan_fft(plan.size, direction))
    }

    pub fn grid(&self, parts: &[Coverage<'_>], streams: &[Vec<Stream<'_>>]) -> Vec<Array2<f64>> {
        let plan = &self.plan(parts, streams.len());
        let mut images: Vec<_> =
            streams.iter().map(|_| vec![T::zero(); paired_rows(plan) * self.field.pixels]).collect();
        let mut transform = self.transform(plan, FftDirection::Forward);
        let mut sweep = Sweep::<T>::new(plan, parts, streams.len());
        for plane in sweep.sorted.planes(plan.w.width) {
            sweep.tiles.enter(plan, &sweep.sorted, plane);
            sweep.visit(plane, |visit| Spread(visit, streams).dispatch());
            for (stream, image) in images.iter_mut().enumerate() {
                transform.add_to_image(sweep.tiles.strips(plan, stream, plane), plan.plane_w(plane), image);
            }
        }
        drop((sweep, transform));
        let correction = Correction::new(plan);
        images.into_iter().map(|image| correction.unpair(&image, self.field.pixels)).collect()
    }

    pub fn degrid(&self, parts: &[Coverage<'_>], image: ArrayView2<'_, f64>) -> Vec<Complex64> {
        let plan = &self.plan(parts, 1);
        let image = Correction::new(plan).pair::<T>(image);
        let mut transform = self.transform(plan, FftDirection::Inverse);
        let mut sweep = Sweep::<T>::new(plan, parts, 1);
        // Threads write to scattered samples, each of which belongs to one tile.
        let samples = parts.iter().map(Coverage::samples).sum();
        let output: Vec<[AtomicU64; 2]> = (0..samples).into_par_iter().map(|_| Default::default()).collect();
        for plane in sweep.sorted.planes(plan.w.width) {
            sweep.tiles.enter(plan, &sweep.sorted, plane);
            transform.read_from_image(sweep.tiles.strips(plan, 0, plane), plan.plane_w(plane), &image);
            if let Some(slab) = (plane + 1).checked_sub(plan.w.width) {
                sweep.visit(slab, |visit| Interpolate(visit, &output).dispatch());
            }
        }
        let number = |bits: AtomicU64| f64::from_bits(bits.into_inner());
        output.into_iter().map(|[re, im]| Complex64::new(number(re), number(im))).collect()
    }
}
