//! The posterior of the components themselves: cubes of their means, and draws.

use ndarray::{Array2, ArrayView2, Axis};
use num_complex::Complex64;
use rand::Rng;
use rayon::prelude::*;
use spinflip_kernels::{Conditional, Context, Cov, KernelError};
use spinflip_radio::cube::Cube;
use spinflip_tasks::stream;

use crate::bands::FINE_GROUPS;
use crate::data::Group;
use crate::likelihood::split_alpha;
use crate::model::{BoundModel, Term};
use crate::{GprError, Observation};

/// The groups of the mean of the nights, with their columns.
pub(crate) struct Separator<'a> {
    observation: &'a Observation,
    model: &'a BoundModel,
    groups: Vec<Group>,
    columns: Vec<Array2<f64>>,
    covariance: Cov,
    /// The slots of the flagged channels.
    gaps: Vec<usize>,
}

/// One thread's means of drawing.
pub(crate) struct Drawer {
    removed: Conditional,
    /// What is kept, at the flagged channels, given the residual at the others.
    kept_in_gaps: Option<Conditional>,
}

impl<'a> Separator<'a> {
    /// `grouping` is as for [`Observation::groups`].
    pub fn new(observation: &'a Observation, model: &'a BoundModel, grouping: (usize, f64)) -> Self {
        let mut groups = observation.groups(grouping.0, grouping.1);
        groups.retain(|group| group.has_sky);
        let grid = observation.grid();
        Self {
            columns: groups.par_iter().map(|group| observation.columns(&group.members)).collect(),
            covariance: model.covariance(&groups),
            gaps: (0..grid.slot_count()).filter(|slot| grid.slots().binary_search(slot).is_err()).collect(),
            observation,
            model,
            groups,
        }
    }

    pub fn drawer(&self) -> Result<Drawer, KernelError> {
        let points = self.observation.points_mhz();
        let kept = self.covariance.component(&self.model.names(|term| !term.is_removed()))?;
        let gaps = self.observation.offsets_mhz(self.gaps.iter().copied());
        let contexts = vec![Context::default(); self.groups.len()];
        Ok(Drawer {
            removed: self.conditional(&self.model.names(Term::is_removed))?,
            kept_in_gaps: (!gaps.is_empty())
                .then(|| Conditional::new(&kept, &kept, &points, &gaps, &contexts))
                .transpose()?,
        })
    }

    /// The data less a draw of what is removed, in kelvin. Flagged channels get a draw of what is kept, and no noise.
    pub fn draw_residual(
        &self,
        drawer: &mut Drawer,
        theta: &[f64],
        rng: &mut impl Rng,
    ) -> Result<Array2<Complex64>, KernelError> {
        let (grid, (kernels, alpha)) = (self.observation.grid(), split_alpha(theta));
        let mut values_k = Array2::zeros((grid.slot_count(), grid.cell_count()));
        for (index, (group, columns)) in self.groups.iter().zip(&self.columns).enumerate() {
            let removed = drawer.removed.posterior(kernels, index, &group.noise, alpha)?.draw(columns.view(), rng);
            let residual = columns - removed;
            self.place(group, residual.view(), grid.slots(), &mut values_k);
            if let Some(kept) = &mut drawer.kept_in_gaps {
                let filled = kept.posterior(kernels, index, &group.noise, alpha)?.draw(residual.view(), rng);
                self.place(group, filled.view(), &self.gaps, &mut values_k);
            }
        }
        Ok(values_k)
    }

    /// A draw of what is removed, in kelvin, at the channels present.
    pub fn draw_removed(&self, theta: &[f64], rng: &mut impl Rng) -> Result<Array2<Complex64>, KernelError> {
        let residual = self.draw_residual(&mut self.drawer()?, theta, rng)?;
        Ok(&self.observation.cube().data_k() - &residual.select(Axis(0), self.observation.grid().slots()))
    }

    /// The posterior mean of the sum of the named components, in kelvin, at the channels present.
    fn mean(&self, names: &[&str], theta: &[f64]) -> Result<Array2<Complex64>, KernelError> {
        let (grid, (kernels, alpha)) = (self.observation.grid(), split_alpha(theta));
        let (mut conditional, mut values_k) = (self.conditional(names)?, Array2::zeros(grid.shape()));
        let rows: Vec<usize> = (0..grid.channel_count()).collect();
        for (index, (group, columns)) in self.groups.iter().zip(&self.columns).enumerate() {
            let mean = conditional.posterior(kernels, index, &group.noise, alpha)?.mean(columns.view());
            self.place(group, mean.view(), &rows, &mut values_k);
        }
        Ok(values_k)
    }

    fn conditional(&self, names: &[&str]) -> Result<Conditional, KernelError> {
        let (points, contexts) = (self.observation.points_mhz(), vec![Context::default(); self.groups.len()]);
        Conditional::new(&self.covariance, &self.covariance.component(names)?, &points, &points, &contexts)
    }

    /// Writes a group's `columns` to its cells in these `rows` of a cube.
    fn place(&self, group: &Group, columns: ArrayView2<'_, f64>, rows: &[usize], values_k: &mut Array2<Complex64>) {
        let (columns, unit_k) = (columns.as_standard_layout(), self.observation.unit_k);
        let (parts, _) = columns.as_slice().expect("it is in standard layout").as_chunks();
        for (parts, &row) in parts.chunks(group.members.len()).zip(rows) {
            let values_k = values_k.row_mut(row).into_slice().expect("a cube's rows are contiguous");
            for (&[re, im], member) in parts.iter().zip(&group.members) {
                values_k[member.cell] = unit_k * Complex64::new(re, im);
            }
        }
    }
}

/// The cubes that one thread makes.
enum Output<'a> {
    /// `foreground` and `residual`.
    Separated,
    ResidualDraw,
    Component(&'a str),
}

/// Hands `take` each component's posterior mean, `foreground`, `residual` and `residual_draw`.
pub(crate) fn for_each_cube<E: From<GprError> + Send>(
    observation: &Observation,
    model: &BoundModel,
    theta: &[f64],
    seed: u64,
    take: impl Fn(&str, Cube) -> Result<(), E> + Sync,
) -> Result<(), E> {
    /// The most values in the cubes that are in hand together, unless one alone has more.
    const MOST_VALUES: usize = 1 << 23;
    let (separator, data) = (Separator::new(observation, model, FINE_GROUPS), observation.cube());
    let cube = |values_k: Result<_, KernelError>| -> Result<Cube, GprError> { Ok(data.with_data(values_k?)?) };
    let make = |output: &Output<'_>| match *output {
        Output::Separated => {
            let foreground = cube(separator.mean(&model.names(Term::is_removed), theta))?;
            let residual = cube(Ok(&data.data_k() - &foreground.data_k()))?;
            take("foreground", foreground)?;
            take("residual", residual)
        }
        Output::ResidualDraw => {
            let drawn = separator.draw_removed(theta, &mut stream(seed, "residual cube", 0));
            take("residual_draw", cube(drawn.map(|drawn| &data.data_k() - &drawn))?)
        }
        Output::Component(name) => take(name, cube(separator.mean(&[name], theta))?),
    };
    let components = model.terms.iter().map(|term| Output::Component(&term.name));
    let outputs: Vec<_> = [Output::Separated, Output::ResidualDraw].into_iter().chain(components).collect();
    let mut waves = outputs.chunks((MOST_VALUES / data.data_k().len()).max(1));
    waves.try_for_each(|wave| wave.par_iter().with_max_len(1).try_for_each(make))
}
