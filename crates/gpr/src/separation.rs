//! The posterior of the components themselves: cubes of their means, and draws.

use ndarray::{Array2, ArrayView2, Axis};
use num_complex::Complex64;
use rand::Rng;
use spinflip_kernels::{Conditional, Context, Cov, KernelError};
use spinflip_radio::cube::Cube;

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
            columns: groups.iter().map(|group| observation.columns(&group.members)).collect(),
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
        for (parts, &row) in columns.outer_iter().zip(rows) {
            let mut values_k = values_k.row_mut(row);
            for (index, member) in group.members.iter().enumerate() {
                values_k[member.cell] =
                    self.observation.unit_k * Complex64::new(parts[2 * index], parts[2 * index + 1]);
            }
        }
    }
}

/// Hands `take` each component's posterior mean, then `foreground`, `residual` and `residual_draw`.
pub(crate) fn for_each_cube<E: From<GprError>>(
    observation: &Observation,
    model: &BoundModel,
    theta: &[f64],
    rng: &mut impl Rng,
    mut take: impl FnMut(&str, Cube) -> Result<(), E>,
) -> Result<(), E> {
    let (separator, data) = (Separator::new(observation, model, FINE_GROUPS), observation.cube());
    let mean_of = |names: &[&str]| -> Result<Cube, GprError> { Ok(data.with_data(separator.mean(names, theta)?)?) };
    for term in &model.terms {
        take(&term.name, mean_of(&[&term.name])?)?;
    }
    let foreground = mean_of(&model.names(Term::is_removed))?;
    let residual = data.with_data(&data.data_k() - &foreground.data_k()).map_err(GprError::from)?;
    take("foreground", foreground)?;
    take("residual", residual)?;

    let drawn = separator.draw_removed(theta, rng).map_err(GprError::from)?;
    take("residual_draw", data.with_data(&data.data_k() - &drawn).map_err(GprError::from)?)
}
