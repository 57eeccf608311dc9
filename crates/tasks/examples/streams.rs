//! Shows that a task's random numbers depend on its key, and not on the order in which tasks run.

use spinflip_tasks::rand::RngExt;
use spinflip_tasks::stream;

fn main() {
    for task in [0, 1, 2, 2, 1, 0] {
        println!("task {task} of seed 7 draws {:.6}", stream(7, "example", task).random::<f64>());
    }
}
