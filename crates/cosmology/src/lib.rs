//! Distances, redshift and frequency, linear power and growth.
