//! Bayesian extraction of the cosmological 21-cm signal from bright foregrounds.
