//! The `spinflip` command.

fn main() {}
