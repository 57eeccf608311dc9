//! The sky, the antenna and simulated observations.
