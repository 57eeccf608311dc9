//! One of ps_eor's kernel sections, as a kernel of ours.

use std::f64::consts::{FRAC_PI_2, PI};
use std::path::PathBuf;

use spinflip_samplers::Prior;

use super::VaeChoice;
use super::keys::Keys;
use super::priors::{entry, mapped};
use crate::GprError;

const ANY: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);
const NOT_NEGATIVE: (f64, f64) = (0.0, f64::INFINITY);
/// ps_eor quotes a sloped length, and the VAE's variance, on the shortest baselines.
const PIVOT: &str = "pivot = \"shortest\"";

pub(super) struct Factor {
    pub variance: Prior,
    /// `None` where it must be fitted from scratch.
    pub variance_slope: Option<Prior>,
    /// The kernel's keys, with their values.
    pub entries: Vec<String>,
    pub pickle: Option<PathBuf>,
}

impl Factor {
    pub fn read(keys: &mut Keys, section: &str, vae: VaeChoice<'_>) -> Result<Self, GprError> {
        let kind = keys.text(&format!("{section}.type"))?;
        let shape = match kind.to_lowercase().as_str() {
            "mrbf" => "\"rbf\"",
            "mexponential" => "\"exponential\"",
            "mmat32" => "\"matern\", order = 1.5",
            "mmat52" => "\"matern\", order = 2.5",
            "mratquad" | "mratquad2" => "\"rational-quadratic\"",
            "mcosine" => "\"cosine\"",
            "vaekerntorch" => "\"vae\"",
            _ => {
                return Err(GprError::Import(format!(
                    "`{section}.type` is `{kind}`, but must be one of ps_eor 1.x: MRBF, MExponential, MMat32, MMat52, \
                     MRatQuad, MRatQuad2, MCosine or VAEKernTorch"
                )));
            }
        };
        let mut factor = Self {
            variance: keys.prior(&format!("{section}.variance"), NOT_NEGATIVE)?,
            variance_slope: Some(Prior::fixed(0.0)),
            entries: vec![format!("shape = {shape}")],
            pickle: None,
        };
        match shape.trim_matches('"') {
            "vae" => factor.read_vae(keys, section, vae)?,
            shape => factor.read_stationary(keys, section, shape)?,
        }
        Ok(factor)
    }

    fn set(&mut self, key: &str, prior: &Prior) {
        self.entries.push(format!("{key} = {}", entry(prior)));
    }

    fn read_vae(&mut self, keys: &mut Keys, section: &str, vae: VaeChoice<'_>) -> Result<(), GprError> {
        self.pickle = Some(keys.text(&format!("{section}.fitter_filename"))?.into());
        if keys.take(&format!("{section}.x3.prior")).is_some() {
            return Err(GprError::Import(format!("`{section}` has `x3`, and a VAE may have two latent coordinates")));
        }
        self.entries.push(PIVOT.into());
        let x1 = keys.prior(&format!("{section}.x1"), ANY)?;
        // The export gives a VAE of one coordinate a second that does nothing.
        let x2 = match keys.take(&format!("{section}.x2.prior")) {
            Some(_) => keys.prior(&format!("{section}.x2"), ANY)?,
            None => Prior::fixed(0.0),
        };
        if let VaeChoice::BuiltIn = vae {
            keys.note(section, "the built-in VAE replaces yours, as asked, so the priors of x1 and x2 are left out");
        } else {
            self.set("x1", &x1);
            self.set("x2", &x2);
        }
        keys.note(
            section,
            "the slope of the VAE's Δ² is limited to 2 above 0.3 h/Mpc, so that it cannot imitate noise",
        );
        Ok(())
    }

    fn read_stationary(&mut self, keys: &mut Keys, section: &str, shape: &str) -> Result<(), GprError> {
        let key = |name: &str| format!("{section}.{name}");
        if keys.flag(&key("use_uv_ps"))? {
            self.variance_slope = None;
            keys.note(&key("use_uv_ps"), "not carried over; the variance follows a fitted power of the baseline");
        } else {
            let slope = keys.prior(&key("var_alpha"), ANY)?;
            if slope != Prior::fixed(0.0) {
                let why = "`variance` is now that at the cells' geometric mean baseline, and not a mean over bins";
                keys.note(&key("var_alpha"), why);
            }
            self.variance_slope = Some(slope);
        }
        for (name, why) in [
            ("uv_min", "the component is on all baselines"),
            ("uv_max", "the component is on all baselines"),
            ("l_max", "the length scale has no cap"),
            ("uv_break", "the length scale has no cap"),
        ] {
            if let Some(value) = keys.number(&key(name))? {
                keys.note(&key(name), format!("{value} is not carried over; {why}"));
            }
        }

        let wedge = keys.flag(&key("wedge_parametrization"))?;
        // Our 1/l over ps_eor's, for the same covariance.
        let rate = match shape {
            // ps_eor has cos(π r), and under the wedge divides l by 2π; ours is cos(2π r).
            "cosine" if wedge => PI,
            "cosine" => 0.5,
            // ps_eor has (1 + r²/2)^-power; ours is (1 + r²/(2 power))^-power.
            "rational-quadratic" => {
                let power = keys.prior(&key("power"), NOT_NEGATIVE)?;
                self.set("power", &power);
                if !power.is_fixed() {
                    keys.note(&key("power"), "the length scale's prior is converted at the median power");
                }
                power.quantile(0.5).sqrt()
            }
            _ => 1.0,
        };
        if wedge {
            return self.read_wedge(keys, section, rate);
        }
        let length = mapped(&keys.prior(&key("lengthscale"), NOT_NEGATIVE)?, |length| length / rate);
        self.set(if shape == "cosine" { "period_mhz" } else { "length_mhz" }, &length);
        let slope = keys.prior(&key("ls_alpha"), ANY)?;
        if slope != Prior::fixed(0.0) {
            self.set("length_slope", &mapped(&slope, |slope| slope * rate));
            self.entries.push(PIVOT.into());
        }
        Ok(())
    }

    fn read_wedge(&mut self, keys: &mut Keys, section: &str, rate: f64) -> Result<(), GprError> {
        let key = |name: &str| format!("{section}.{name}");
        let tilt = keys.number(&key("latitude_deg"))?.map_or(0.0, |latitude| (90.0 - latitude).to_radians().sin());
        let mut theta = keys.prior(&key("theta_rad"), (0.0, FRAC_PI_2))?;
        if tilt != 0.0 || rate != 1.0 {
            // The bound is a little below π/2, which rounding would exceed.
            theta = mapped(&theta, |theta| (rate * (theta.sin() + tilt)).clamp(0.0, 1.0 - 1e-12).asin());
            keys.note(
                &key("theta_rad"),
                format!(
                    "for this shape and `latitude_deg`, our sin θ is {rate:.4} × (ps_eor's + {tilt:.4}), up to 1, \
                     and our buffer {rate:.4} × ps_eor's; the priors span the converted ranges"
                ),
            );
        }
        self.entries.push("wedge = true".into());
        self.set("theta_rad", &theta);
        self.set("buffer_us", &mapped(&keys.prior(&key("delay_buffer_us"), NOT_NEGATIVE)?, |buffer| buffer * rate));
        Ok(())
    }
}
