//! The `lightcone` format.
