use ndarray::Array2;
use spinflip_radio::spectra::{Grid, Template, TimeAxis, TimeKind};
use spinflip_tasks::{Silent, run};

use super::*;

fn night() -> Observation {
    let times = TimeAxis::new(TimeKind::Minutes, (0..8).map(|time| 45.0 * f64::from(time)).collect()).unwrap();
    let grid = Grid::new(times, (0..51).map(|channel| 50.0 + 3.0 * f64::from(channel)).collect()).unwrap();
    let values_k = Array2::from_shape_fn(grid.shape(), |(time, _)| 80.0 + 8.0 * time as f64);
    Observation::from_template(Template::single(grid, 230.0, values_k).unwrap(), &[2.55])
}

#[test]
fn the_default_is_the_papers_712_fits() {
    let settings = SweepSettings::default();
    let main = settings.grid(CaseSet::Main).unwrap();
    assert_eq!((main.amplitudes_k[7], main.periods_mhz[0], main.periods_mhz[7]), (0.31, 7.5, 60.0));
    assert_eq!(Sweep::new(settings, night(), 1).unwrap().task_count(), 712);
}

#[test]
fn a_case_has_the_same_result_in_any_sweep() {
    let sweep = |sets| {
        let settings = SweepSettings {
            sets,
            amplitudes_k: Some(vec![0.3]),
            periods_mhz: Some(vec![15.0]),
            phases_rad: vec![0.0],
            ..SweepSettings::default()
        };
        run(&Sweep::new(settings, night(), 1).unwrap(), &Silent).unwrap()
    };
    let (alone, with_clean) = (sweep(vec![CaseSet::Main]), sweep(vec![CaseSet::Clean, CaseSet::Main]));
    assert_eq!(alone.rows, with_clean.rows[2..]);
    let found: Vec<_> = with_clean.summaries().iter().map(|summary| summary.systematics_found).collect();
    assert_eq!(found, [None, Some(0), None, Some(1)]);
}

#[test]
fn empty_repeated_and_endless_lists_are_refused() {
    let refusal = |settings| Sweep::new(settings, night(), 1).err().unwrap().to_string();
    assert!(refusal(SweepSettings { likelihoods: Vec::new(), ..Default::default() }).contains("`likelihoods`"));
    assert!(
        refusal(SweepSettings { periods_mhz: Some(vec![5.0, 9.0, 5.0]), ..Default::default() })
            .contains("`periods_mhz`")
    );
    assert!(refusal(SweepSettings { repeats: usize::MAX, ..Default::default() }).contains("1000000 fits"));
}
