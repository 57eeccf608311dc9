//! Nested sampling, MCMC and MAP estimation for cheap likelihoods.
