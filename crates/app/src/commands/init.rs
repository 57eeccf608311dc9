//! `spinflip init`: a job's defaults as a commented settings file.

use super::demo::DemoSettings;
use super::{cubes, global_fit, global_sky, gpr, image, observe, reion, simulate, sources, vae};
use crate::settings::{Template, names_job};
use crate::{Error, Result};

fn templates() -> Vec<Template> {
    let demo = &[Template::of::<DemoSettings>()];
    [
        demo,
        global_sky::JOBS,
        global_fit::JOBS,
        reion::JOBS,
        vae::JOBS,
        simulate::JOBS,
        image::JOBS,
        observe::JOBS,
        sources::JOBS,
        cubes::JOBS,
        gpr::JOBS,
    ]
    .concat()
}

/// The settings file of the job called `job`. `global` and `gpr` stand for their fits.
pub fn template(job: &str) -> Result<String> {
    let templates = templates();
    let find = |job: &str| templates.iter().find(|template| names_job(job, template.job));
    find(job).or_else(|| find(&format!("{job} fit"))).map(Template::text).ok_or_else(|| {
        let jobs: Vec<&str> = templates.iter().map(|template| template.job).collect();
        Error::bad_input(format!("there is no job `{job}`; the jobs are {}", jobs.join(", ")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_template_names_every_setting_and_gives_its_default() {
        for template in templates() {
            let (text, defaults) = (template.text(), (template.resolve)("").unwrap());
            assert_eq!((template.resolve)(&text), Ok(defaults.clone()), "{}", template.job);
            for (key, _) in defaults.lines().filter_map(|line| line.split_once(" = ")) {
                assert!(text.contains(&format!("{key} = ")), "`{}` lacks `{key}`", template.job);
            }
        }
    }
}
