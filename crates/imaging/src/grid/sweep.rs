//! One pass through the planes, in rising w.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, MutexGuard};

use ndarray::{Array2, ArrayView2};
use num_complex::{Complex, Complex64};
use rayon::prelude::*;
use rustfft::{FftDirection, FftPlanner};
use spinflip_radio::cube::Field;

use super::batch::Polynomials;
use super::crowded::Crowded;
use super::kernel::{Kernel, MAX_WIDTH};
use super::lines::{Half, Transform};
use super::plan::{Extent, Plan, TILE};
use super::real::Real;
use super::screen::{Correction, paired_rows};
use super::sort::{Bin, blocks, planes, sort};
use super::spread::Samples;
use super::strips::{strips, visits};
use super::{Coverage, Stream};

/// What it costs to move a tile's cells, and to use one more byte for a layer.
const TILE_NS: f64 = 500.0;
const BYTE_NS: f64 = 1.0;
/// A layer of several planes takes no more than this.
const MAX_LAYER_BYTES: usize = 1 << 30;

/// The gridder in one precision.
pub(super) struct Engine<T: Real> {
    field: Field,
    kernels: Vec<Kernel>,
    planner: Mutex<FftPlanner<T>>,
    /// What earlier calls have used: fresh memory costs as much as a transform.
    spare: Mutex<Vec<Vec<Half<T>>>>,
}

/// What one call's steps share.
struct Sweep<'a, T> {
    samples: Samples<'a, T>,
    layers: Vec<Range<usize>>,
    crowded: Crowded<T>,
    /// Each strip's other tiles, whose samples are visited in each layer that they touch.
    sparse: Vec<Vec<Bin>>,
}

impl<'a, T: Real> Sweep<'a, T> {
    fn new(plan: &'a Plan<'a>, parts: &[Coverage<'a>], streams: usize) -> Self {
        let blocks = blocks(parts);
        let (polynomials, mut sparse) = rayon::join(|| Polynomials::new(plan), || sort(plan, &blocks));
        let (planes, crowded) = (planes(plan, &sparse), Crowded::take(plan, &mut sparse, streams));
        let depth = layer_depth::<T>(plan, &sparse, streams);
        let in_layers =
            |Range { start, end }| (start..end).step_by(depth).map(move |first| first..usize::min(end, first + depth));
        let layers = planes.into_iter().flat_map(in_layers).collect();
        Self { samples: Samples { plan, polynomials, blocks }, layers, crowded, sparse }
    }
}

/// The planes in a layer. More of them save visits to the sparse tiles, and take more memory.
fn layer_depth<T: Real>(plan: &Plan<'_>, sparse: &[Vec<Bin>], streams: usize) -> usize {
    let sample_ns: f64 = plan.visit_nanoseconds(size_of::<T>()).iter().sum();
    let visit_ns = |bin: &Bin| {
        (plan.w.width - 1) as f64 * sample_ns * bin.samples as f64 + (plan.w.width + bin.slabs.len()) as f64 * TILE_NS
    };
    let visits_ns = streams as f64 * sparse.iter().flatten().map(visit_ns).sum::<f64>();
    let lines = TILE * sparse.iter().filter(|bins| !bins.is_empty()).count();
    let plane_bytes = lines * plan.field.pixels * size_of::<Complex<T>>();
    let ns = |&depth: &usize| (visits_ns / depth as f64 + BYTE_NS * (depth * plane_bytes) as f64) as u64;
    (1..=T::LAYER.min(MAX_LAYER_BYTES / plane_bytes.max(1))).min_by_key(ns).unwrap_or(1)
}

impl<T: Real> Engine<T> {
    /// `epsilon` is the rounding of `T`.
    pub fn new(field: Field, accuracy: f64, epsilon: f64) -> Self {
        let kernels = (3..=MAX_WIDTH).filter_map(|width| Kernel::least_oversampled(width, accuracy, epsilon)).collect();
        Self { field, kernels, planner: Mutex::new(FftPlanner::new()), spare: Mutex::default() }
    }

    fn plan(&self, parts: &[Coverage<'_>], streams: usize) -> Plan<'_> {
        Plan::cheapest(self.field, &self.kernels, Extent::of(parts, self.field), streams, size_of::<T>())
    }

    fn transform<'a>(&self, plan: &'a Plan<'a>, direction: FftDirection) -> Transform<'a, T> {
        Transform::new(plan, self.planner.lock().expect("planning does not panic").plan_fft(plan.size, direction))
    }

    fn spare(&self) -> MutexGuard<'_, Vec<Vec<Half<T>>>> {
        self.spare.lock().expect("no task panics while it holds the list")
    }

    pub fn grid(&self, parts: &[Coverage<'_>], streams: &[Vec<Stream<'_>>]) -> Vec<Array2<f64>> {
        if streams.is_empty() {
            return Vec::new();
        }
        let plan = &self.plan(parts, streams.len());
        let images = self.paired_images(plan, parts, streams);
        let correction = Correction::new(plan);
        images.into_iter().map(|image| correction.unpair(&image, self.field.pixels)).collect()
    }

    fn paired_images(&self, plan: &Plan<'_>, parts: &[Coverage<'_>], streams: &[Vec<Stream<'_>>]) -> Vec<Vec<T>> {
        let Sweep { samples, layers, mut crowded, sparse } = Sweep::<T>::new(plan, parts, streams.len());
        let (transform, mut kept) =
            (self.transform(plan, FftDirection::Forward), self.spare().pop().unwrap_or_default());
        let blank = |_| rayon::iter::repeat_n(T::zero(), paired_rows(plan) * self.field.pixels).collect();
        let mut images: Vec<Vec<T>> = streams.iter().map(blank).collect();
        layers.iter().take(1).for_each(|first| crowded.spread(&samples, first, streams));
        for (index, layer) in layers.iter().enumerate() {
            let visits = visits(plan, &sparse, layer);
            for (stream, image) in images.iter_mut().enumerate() {
                let strips = strips(plan, &visits, crowded.pieces(plan, layer, stream));
                let halves = transform.halves(&mut kept, &strips, layer.len());
                transform.strips_to_halves(&samples, &streams[stream..=stream], layer, (strips, halves));
                // The rows are many small tasks, which fill the time that the fullest tile takes.
                let next = layers.get(index + 1).filter(|_| stream + 1 == streams.len());
                rayon::join(
                    || next.map(|next| crowded.spread(&samples, next, streams)),
                    || transform.halves_to_image(halves, layer, image),
                );
            }
        }
        self.spare().push(kept);
        images
    }

    pub fn degrid(&self, parts: &[Coverage<'_>], image: ArrayView2<'_, f64>) -> Vec<Complex64> {
        let plan = &self.plan(parts, 1);
        let image = Correction::new(plan).pair::<T>(image);
        let Sweep { samples, layers, mut crowded, sparse } = Sweep::<T>::new(plan, parts, 1);
        let (transform, mut kept) =
            (self.transform(plan, FftDirection::Inverse), self.spare().pop().unwrap_or_default());
        // Threads write to scattered samples, each of which belongs to one tile.
        let count = parts.iter().map(Coverage::samples).sum();
        let output: Vec<[AtomicU64; 2]> = (0..count).into_par_iter().map(|_| Default::default()).collect();
        for layer in &layers {
            crowded.enter(plan, layer);
            let visits = visits(plan, &sparse, layer);
            let strips = strips(plan, &visits, crowded.pieces(plan, layer, 0));
            let halves = transform.halves(&mut kept, &strips, layer.len());
            transform.image_to_halves(&image, layer, halves);
            transform.halves_to_strips(&samples, &output, layer, (strips, halves));
            crowded.interpolate(&samples, layer, &output);
        }
        self.spare().push(kept);
        let number = |bits: AtomicU64| f64::from_bits(bits.into_inner());
        output.into_iter().map(|[re, im]| Complex64::new(number(re), number(im))).collect()
    }
}
