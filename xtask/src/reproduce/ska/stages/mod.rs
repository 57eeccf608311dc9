//! The costly steps behind the SKA-Low figures. Each file's text is part of the keys of its own stages.

mod coverage;
mod fits;
mod observation;
mod training;

pub use coverage::coverage;
pub use fits::{Drawn, ModelFit, Observed, Spread};
pub use observation::check_observation;
pub use training::training_set;
