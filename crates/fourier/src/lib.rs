//! n-D FFTs, windows, k-binning and Gaussian random fields.
