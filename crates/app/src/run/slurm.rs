//! Slurm: the shard that an array task stands for, and the batch script of a job.

use std::env;
use std::ffi::{OsStr, OsString};

use spinflip_tasks::Shard;

use crate::{Error, Result};

/// The shard of this process, if it is a task of a job array.
pub(super) fn array_shard() -> Result<Option<Shard>> {
    let number = |name| env::var(format!("SLURM_ARRAY_TASK_{name}")).ok()?.parse().ok();
    let Some(id) = number("ID") else { return Ok(None) };
    let min = number("MIN").unwrap_or(0);
    let place = number("COUNT")
        .and_then(|count| place_in_array(id, min, number("MAX").unwrap_or((min + count).saturating_sub(1)), count));
    let cause =
        "this task's place in its Slurm array is unknown, as the indices are not evenly spaced; give --shard I/N";
    place.map(Some).ok_or_else(|| Error::bad_input(cause))
}

/// The step is worked out, because Slurm reports 1 for a list such as `3,7`. An array of one task owns the whole job,
/// and so does whatever an earlier array left undone.
fn place_in_array(id: usize, min: usize, max: usize, count: usize) -> Option<Shard> {
    let (offset, span, gaps) = (id.checked_sub(min)?, max.checked_sub(min)?, count.checked_sub(1)?);
    let step = span.checked_div(gaps).unwrap_or(1);
    let even = step * gaps == span && offset.checked_rem(step)? == 0;
    even.then(|| Shard::new(offset / step, count).ok())?
}

/// The script that runs this process's own command line as `stages` job arrays, each followed by its merge.
pub(super) fn script(job: &str, shards: u16, stages: u8, threads: Option<u16>) -> Result<String> {
    let program = env::current_exe().map_err(Error::failed)?;
    let words: Vec<OsString> = [program.into()].into_iter().chain(env::args_os().skip(1)).collect();
    let stages: Vec<String> = (1..=stages).map(|stage| stage.to_string()).collect();
    Ok(format!(
        include_str!("../../assets/slurm.sh"),
        name = job.replace(' ', "-"),
        cpus = threads.unwrap_or(1).max(1),
        shards = shards,
        stages = stages.join(" "),
        folder = quoted(env::current_dir().map_err(Error::failed)?.as_os_str())?,
        command = command_line(&words)?,
    ))
}

/// `words` for the shell, with the script's own arguments in the place of `--slurm`.
fn command_line(words: &[OsString]) -> Result<String> {
    let is_flag = |word: &OsString| word.to_str().is_some_and(|word| word.split('=').next() == Some("--slurm"));
    let flag = words.iter().position(is_flag);
    let spelt =
        words.iter().enumerate().map(|(at, word)| if Some(at) == flag { Ok("\"$@\"".into()) } else { quoted(word) });
    Ok(spelt.collect::<Result<Vec<_>>>()?.join(" "))
}

fn quoted(word: &OsStr) -> Result<String> {
    let quoted = word.to_str().and_then(|word| shlex::try_quote(word).ok());
    quoted.map(Into::into).ok_or_else(|| Error::bad_input(format!("{word:?} is not UTF-8 text, as a script must be")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shards(indices: &[usize]) -> Vec<String> {
        let place = |&id| place_in_array(id, indices[0], indices[indices.len() - 1], indices.len());
        indices.iter().map(|id| place(id).map_or("none".into(), |shard| shard.to_string())).collect()
    }

    #[test]
    fn evenly_spaced_arrays_cover_the_job_once() {
        for indices in [[0, 1, 2], [1, 2, 3], [10, 14, 18]] {
            assert_eq!(shards(&indices), ["0/3", "1/3", "2/3"]);
        }
        assert_eq!(shards(&[3, 7]), ["0/2", "1/2"]);
        assert_eq!(shards(&[5]), ["0/1"]);
        assert_eq!(shards(&[1, 2, 8]), ["none"; 3]);
    }
}
