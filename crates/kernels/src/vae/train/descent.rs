//! The epochs of training, on one thread or two.
//!
//! A batch's gradient is the sum of those of its halves. A second thread takes a copy of the whole state, finds one
//! half of each batch and makes the same updates, so its coming and going changes nothing but the time.

use ndarray::ArrayView2;
use rand::seq::SliceRandom;
use spinflip_tasks::{Monitor, Progress, stream};

use super::TrainSettings;
use super::dense::Batch;
use super::link::{Attempts, Link};
use super::network::Network;
use super::stack::Step;
use crate::vae::VaeError;

/// Trains a network on these `rows` of `inputs`.
pub(super) fn fit(
    inputs: ArrayView2<'_, f32>,
    rows: &[usize],
    settings: &TrainSettings,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Network, VaeError> {
    let mut descent = Descent::new(inputs, rows, settings, seed);
    let can_share = rayon::current_num_threads() > 1 && descent.batch_size > descent.network.capacity();
    rayon::in_place_scope(|scope| {
        let (mut attempts, mut link) = (Attempts::new(), None);
        for epoch in 1..=settings.epochs {
            monitor.check()?;
            if can_share && let Some([ours, theirs]) = attempts.link(descent.network.param_count()) {
                let mut copy = descent.clone();
                scope.spawn(move |_| copy.follow(theirs));
                link = Some(ours);
            }
            for _ in 0..descent.batches() {
                link = descent.step(link);
            }
            if !descent.network.is_finite() {
                return Err(VaeError::Diverged { epoch });
            }
            monitor.progress(Progress { stage: "training", done: epoch as u64, total: Some(settings.epochs as u64) });
        }
        Ok(descent.network)
    })
}

/// All that decides the steps to come.
#[derive(Clone)]
struct Descent<'a> {
    inputs: ArrayView2<'a, f32>,
    settings: &'a TrainSettings,
    seed: u64,
    network: Network,
    batch_size: usize,
    /// The rows in this epoch's order.
    order: Vec<usize>,
    steps: usize,
    /// Room for each half's gradient.
    gradients: [Vec<f32>; 2],
}

impl<'a> Descent<'a> {
    fn new(inputs: ArrayView2<'a, f32>, rows: &[usize], settings: &'a TrainSettings, seed: u64) -> Self {
        let batch_size = settings.batch_size.min(rows.len());
        let half = batch_size.div_ceil(2).next_multiple_of(Batch::SPECTRA_IN_LINE);
        let network = Network::new(inputs.ncols(), half, settings, &mut stream(seed, "vae weights", 0));
        let gradients = [(); 2].map(|()| vec![0.0; network.param_count()]);
        Self { inputs, settings, seed, network, batch_size, order: rows.to_vec(), steps: 0, gradients }
    }

    fn batches(&self) -> usize {
        self.order.len().div_ceil(self.batch_size)
    }

    /// Keeps step with the other end of `link` for as long as it lasts.
    fn follow(&mut self, link: Link) {
        let mut link = Some(link);
        while link.is_some() && self.steps < self.settings.epochs * self.batches() {
            link = self.step(link);
        }
    }

    /// Learns from the next batch, and gives the link back unless it is lost.
    fn step(&mut self, mut link: Option<Link>) -> Option<Link> {
        let (index, batches) = (self.steps, self.batches());
        self.steps += 1;
        if index % batches == 0 {
            self.order.shuffle(&mut stream(self.seed, "vae order", (index / batches) as u64));
        }
        let batch = self.order.chunks(self.batch_size).nth(index % batches).expect("the batches were counted");
        let halves: [&[usize]; 2] = batch.split_at(batch.len().min(self.network.capacity())).into();
        let TrainSettings { optimiser, learning_rate, epochs, .. } = *self.settings;
        let step = Step::new(optimiser, learning_rate, index, epochs * batches);

        let find = |network: &mut Network, half: usize, gradient: &mut [f32]| match halves[half] {
            [] => gradient.fill(0.0),
            rows => {
                let mut deviates = stream(self.seed, "vae deviates", (2 * index + half) as u64);
                network.find_gradient(self.inputs, rows, &mut deviates, gradient);
            }
        };
        link = link.and_then(|link| link.swap(&mut self.network, find, |network, halves| network.update(step, halves)));
        if link.is_none() {
            self.gradients.iter_mut().enumerate().for_each(|(half, gradient)| find(&mut self.network, half, gradient));
            self.network.update(step, self.gradients.each_ref().map(Vec::as_slice));
        }
        link
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ndarray::Array2;

    use super::*;

    #[test]
    fn a_partner_that_joins_and_leaves_changes_no_weight() {
        let inputs = Array2::from_shape_fn((90, 5), |(row, bin)| ((row * bin) as f32).sin());
        let (rows, settings) = (Vec::from_iter(0..90), TrainSettings { batch_size: 40, ..Default::default() });
        let weights = |descent: &Descent<'_>| descent.network.decoder.export();
        let steps = |descent: &mut Descent<'_>, link, count| (0..count).fold(link, |link, _| descent.step(link));
        let mut alone = Descent::new(inputs.view(), &rows, &settings, 1);
        steps(&mut alone, None, 2);

        let (mut first, mut second) = (alone.clone(), alone.clone());
        let patient = |mut link: Link| {
            link.patience = Duration::from_secs(60);
            Some(link)
        };
        let [ours, theirs] = Link::pair(alone.network.param_count()).map(patient);
        let mut link = std::thread::scope(|scope| {
            scope.spawn(|| steps(&mut second, theirs, 7));
            steps(&mut first, ours, 7).expect("the partner kept up")
        });
        steps(&mut alone, None, 7);
        assert!(weights(&first) == weights(&alone) && weights(&second) == weights(&alone));

        link.patience = Duration::ZERO;
        assert!(steps(&mut first, Some(link), 3).is_none());
        steps(&mut alone, None, 3);
        assert!(weights(&first) == weights(&alone) && weights(&second) != weights(&alone));
    }
}
