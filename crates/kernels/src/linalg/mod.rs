//! Dense linear algebra for the small matrices of a likelihood call, on which general libraries reach a fraction
//! of the machine's speed.

mod blocks;
mod factor;
mod product;
mod root;
mod scatter;
pub(crate) mod slices;
#[cfg(test)]
mod tests;
mod tile;
mod triangle;

pub(crate) use blocks::Blocks;
pub use factor::Factor;
pub(crate) use product::add_product;
pub use product::product;
pub(crate) use root::semidefinite_root;
pub use scatter::Scatter;
