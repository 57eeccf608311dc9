//! Dense linear algebra for the small matrices of a likelihood call, on which general libraries reach a fraction
//! of the machine's speed.

mod blocks;
mod factor;
mod root;
mod scatter;
pub(crate) mod slices;
#[cfg(test)]
mod tests;
mod tile;
mod triangle;

pub(crate) use blocks::Blocks;
pub use factor::Factor;
pub(crate) use root::semidefinite_root;
pub use scatter::Scatter;
