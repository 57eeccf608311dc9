//! The spectra of a known signal, measured as a fit measures its own.

use spinflip_fourier::Window;
use spinflip_pspec::{Cylindrical, Estimator, Settings, Spherical};
use spinflip_radio::cube::Cube;

use crate::{GprError, Observation};

/// What each of a fit's spectra should find. A signal that evolves along the band looks different under a taper.
#[derive(Clone, Debug)]
pub struct Truth {
    /// For the band powers, which use no taper.
    pub spectrum: Spherical,
    /// For the kernel spectrum, under the observation's taper.
    pub kernel_spectrum: Spherical,
    /// For its cylindrical form.
    pub cylindrical: Cylindrical,
}

impl Truth {
    /// Measures a cube of the signal alone, under the selections of `observation`.
    pub fn new(observation: &Observation, signal: &Cube) -> Result<Self, GprError> {
        let signal = observation.same_part_of(signal)?;
        let untapered = Settings { window: Window::Boxcar, ..observation.selection.0.clone() };
        let spectrum = Estimator::new(observation.cube(), &untapered)?.spectra(&signal)?.spherical;
        let tapered = observation.estimator().spectra(&signal)?;
        Ok(Self { spectrum, kernel_spectrum: tapered.spherical, cylindrical: tapered.cylindrical })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Night;
    use crate::linear::mean;
    use crate::testing::{observe, small};

    #[test]
    fn the_band_powers_truth_counts_the_edges_of_the_band() {
        let mock = small().draw(4).unwrap();
        let observation = observe(Night { data: mock.data, noise: Some(mock.noise) });
        // The variance is multiplied by 1 + 4 cos², whose mean is 3 over the band and 5/3 under a Hann taper.
        let mut values_k = mock.signal.data_k().to_owned();
        let channels = values_k.nrows() as f64;
        for (channel, mut row) in values_k.rows_mut().into_iter().enumerate() {
            let from_middle = (std::f64::consts::PI * channel as f64 / channels).cos();
            row.mapv_inplace(|value| value * (1.0 + 4.0 * from_middle.powi(2)).sqrt());
        }
        let [steady, evolving] = [mock.signal.clone(), mock.signal.with_data(values_k).unwrap()]
            .map(|signal| Truth::new(&observation, &signal).unwrap());
        let gain = |of: fn(&Truth) -> &Spherical| {
            mean(
                of(&evolving)
                    .delta2_mk2
                    .iter()
                    .zip(&of(&steady).delta2_mk2)
                    .map(|(a, b)| a / b)
                    .filter(|r| r.is_finite()),
            )
        };
        let (untapered, tapered) = (gain(|truth| &truth.spectrum), gain(|truth| &truth.kernel_spectrum));
        assert!(
            (untapered / 3.0 - 1.0).abs() < 0.25 && (tapered / (5.0 / 3.0) - 1.0).abs() < 0.15,
            "{untapered} {tapered}"
        );
    }
}
