//! Fits a line to five points, and weighs it against a constant by their evidences.

use spinflip_samplers::{Control, FnModel, Prior, SampleError, Settings, sample};

const POINTS: [(f64, f64); 5] = [(0.0, 1.1), (1.0, 1.4), (2.0, 2.1), (3.0, 2.4), (4.0, 3.0)];
const NOISE: f64 = 0.1;

fn main() -> Result<(), SampleError> {
    for (name, slope) in [("line", Prior::normal(0.0, 1.0)), ("constant", Prior::fixed(0.0))] {
        let model = FnModel::new([("offset", Prior::uniform(-5.0, 5.0)), ("slope", slope)], |p| {
            POINTS.iter().map(|(x, y)| -0.5 * ((y - p[0] - p[1] * x) / NOISE).powi(2)).sum()
        });
        let posterior = sample(&model, &Settings::default(), 1, Control::default())?;
        let evidence = posterior.evidence.expect("nested sampling gives an evidence");
        println!("{name}: log Z = {:.2} ± {:.2}", evidence.log_z, evidence.error);
        for (parameter, summary) in posterior.samples.summaries() {
            println!("  {parameter} = {:.3} ± {:.3}", summary.mean, summary.sd);
        }
    }
    Ok(())
}
