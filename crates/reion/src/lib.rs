//! Excursion-set 21-cm brightness fields, light-cones and training spectra.
