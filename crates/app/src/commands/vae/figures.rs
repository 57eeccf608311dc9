//! What a trained kernel has learnt.

use ndarray::{ArrayView1, ArrayView2, aview1};
use spinflip_kernels::vae::{Trained, Vae};
use spinflip_plot::{Axis, Figure, Panel, Style};

/// Each figure with its name and caption. `delta2` is the whole training set.
pub fn all(trained: &Trained, delta2: ArrayView2<'_, f64>) -> [(&'static str, Figure, &'static str); 2] {
    let reconstruction = "Five spectra that were held out (dots) and their reconstructions (lines), \
        at the 10th, 30th, 50th, 70th and 90th percentiles of the error.";
    let prior = "Left: where the held-out spectra lie in the prior's square. Right: their shapes (blue), \
        over those of a grid of points across the square (grey).";
    [
        ("reconstruction", Figure::single(reconstructions(trained, delta2)), reconstruction),
        ("latent", Figure::grid(2, [latent_points(trained), prior_shapes(trained, delta2)]), prior),
    ]
}

fn shape_panel() -> Panel {
    Panel::new(Axis::log("k (h Mpc^{-1})"), Axis::log("Δ^{2} / geometric mean"))
}

fn shape(delta2: ArrayView1<'_, f64>) -> Vec<f64> {
    (&delta2 / delta2.ln().mean().unwrap_or_default().exp()).to_vec()
}

fn decoded_shape(vae: &Vae, latent: [f64; 2]) -> Vec<f64> {
    shape(aview1(&vae.delta2(latent, vae.k_h_mpc())))
}

fn reconstructions(Trained { vae, held_out, .. }: &Trained, delta2: ArrayView2<'_, f64>) -> Panel {
    let mut ranked = held_out.clone();
    ranked.sort_by(|a, b| a.error.total_cmp(&b.error));
    (0..5).fold(shape_panel(), |panel, index| {
        let spectrum = ranked[(2 * index + 1) * ranked.len() / 10];
        let line = Style::color(index).label(format!("error {:.1}%", 100.0 * spectrum.error));
        let panel = panel.line(vae.k_h_mpc(), &decoded_shape(vae, spectrum.latent), line);
        panel.points(vae.k_h_mpc(), &shape(delta2.row(spectrum.row)), Style::color(index))
    })
}

fn latent_points(Trained { held_out, .. }: &Trained) -> Panel {
    let (x1, x2): (Vec<f64>, Vec<f64>) = held_out.iter().map(|spectrum| spectrum.latent.into()).unzip();
    let square = |signs: [f64; 5]| signs.map(|sign| sign * Vae::LATENT_EXTENT);
    Panel::new(Axis::linear("x_{1}"), Axis::linear("x_{2}"))
        .line(&square([-1.0, 1.0, 1.0, -1.0, -1.0]), &square([-1.0, -1.0, 1.0, 1.0, -1.0]), Style::grey().dashed())
        .points(&x1, &x2, Style::color(0).opacity(0.5))
}

fn prior_shapes(Trained { vae, held_out, .. }: &Trained, delta2: ArrayView2<'_, f64>) -> Panel {
    let steps = (-4..=4).map(|step| Vae::LATENT_EXTENT * f64::from(step) / 4.0);
    let grid = steps.clone().flat_map(|x1| steps.clone().map(move |x2| [x1, x2]));
    let decoded = grid.map(|latent| (decoded_shape(vae, latent), Style::grey().opacity(0.4)));
    let real = held_out.iter().take(100).map(|held| (shape(delta2.row(held.row)), Style::color(0).opacity(0.3)));
    decoded.chain(real).fold(shape_panel(), |panel, (shape, style)| panel.line(vae.k_h_mpc(), &shape, style))
}
