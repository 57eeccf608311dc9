//! Prints the mean of one column of any text table: `cargo run --example column_mean -- FILE HEADING`.

use spinflip_formats::table::Table;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, heading] = &arguments[..] else { return Err("give a file and a column's heading".into()) };
    let table = Table::read(path.as_ref())?;
    let values = table.numbers(table.require(&[heading])?)?;
    println!("{} rows, with a mean of {}", values.len(), values.iter().sum::<f64>() / values.len() as f64);
    Ok(())
}
