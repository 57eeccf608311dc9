//! Writes one figure of each kind, as PNG, into the current folder.

use spinflip_plot::{Axis, Figure, HeatMap, Marginal, Palette, Panel, Style, corner};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let k: Vec<f64> = (0..9).map(|i| 0.06 * 1.42f64.powi(i)).collect();
    let power = |factor: f64| k.iter().map(|k| 20.0 * k + factor * (1.0 + 8.0 * k * k)).collect::<Vec<_>>();
    let spectrum = Panel::new(Axis::log("k (h Mpc^{-1})"), Axis::log("Δ^{2}_{21} (mK^{2})"))
        .title("A spectrum")
        .band(&k, &power(-2.0), &power(2.0), Style::color(0).opacity(0.25).label("95%"))
        .error_bars(&k, &power(0.0), &power(-1.0), &power(1.0), Style::color(0).label("estimate"))
        .upper_limits(&k, &power(2.0), Style::color(1).label("upper limit"))
        .line(&k, &power(0.3), Style::black().dashed().label("truth"));
    let cells = HeatMap::from_centres(&k, &k, |i, j| (k[i] / k[j]).powi(3), Axis::log("ratio"));
    let map = Panel::new(Axis::linear("k_{⊥} (h Mpc^{-1})"), Axis::linear("k_{∥} (h Mpc^{-1})"))
        .heat_map(cells.palette(Palette::Diverging));
    std::fs::write("panels.png", Figure::grid(2, [spectrum, map]).render()?.png)?;

    let ring = |label: &str, value: fn(f64, f64) -> f64| Marginal {
        label: label.into(),
        values: (0..5000).map(f64::from).map(|i| value(i, 1.0 + 0.2 * (i * 1.7).sin())).collect(),
        truth: Some(value(1.0, 1.0)),
    };
    let marginals = [
        ring("x (m)", |angle, radius| radius * angle.cos()),
        ring("index", |angle, radius| 2.55 + 2e-6 * radius * angle.sin()),
        ring("radius (m)", |_, radius| 1e-5 * radius),
        ring("height (m)", |angle, radius| 700.0 * radius * (0.3 * angle).sin()),
    ];
    Ok(std::fs::write("corner.png", corner(&marginals, &[1.0; 5000]).render()?.png)?)
}
