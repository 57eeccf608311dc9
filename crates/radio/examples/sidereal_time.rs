//! Prints the local sidereal time at SKA-Low through one day.

use spinflip_radio::time::{TimeError, Utc};

const LONGITUDE_DEG: f64 = 116.76;

fn main() -> Result<(), TimeError> {
    for hour in [0.0, 6.0, 12.0, 18.0] {
        let time = Utc::from_mjd(60676.0 + hour / 24.0)?;
        println!("{hour:2} h UTC on 1 January 2025: LST {:.3} h", time.lst_hours(LONGITUDE_DEG));
    }
    Ok(())
}
