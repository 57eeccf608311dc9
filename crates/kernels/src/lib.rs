//! Gaussian-process kernels, their algebra, and fast Gaussian likelihoods.
