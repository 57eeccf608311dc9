//! One machine's share of a job.

use std::fmt;
use std::str::FromStr;

/// Share `index` of `count`, counted from 0: the tasks whose number leaves that remainder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

/// A shard that does not exist or is misspelt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a shard is written I/N, with I from 0 to N - 1; found `{0}`")]
pub struct ShardError(String);

impl Shard {
    /// Every task.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Share `index` of `count`.
    pub fn new(index: usize, count: usize) -> Result<Self, ShardError> {
        if index < count { Ok(Self { index, count }) } else { Err(ShardError(format!("{index}/{count}"))) }
    }

    /// The number of shares.
    pub fn count(self) -> usize {
        self.count
    }

    /// Whether `task` belongs to this share.
    pub fn owns(self, task: usize) -> bool {
        task % self.count == self.index
    }
}

impl FromStr for Shard {
    type Err = ShardError;

    fn from_str(text: &str) -> Result<Self, ShardError> {
        let number = |part: &str| part.trim().parse().ok();
        let parts = text.split_once('/').and_then(|(index, count)| number(index).zip(number(count)));
        let (index, count) = parts.ok_or_else(|| ShardError(text.into()))?;
        Self::new(index, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_shards_that_exist_parse() {
        assert_eq!("2/5".parse::<Shard>().unwrap().to_string(), "2/5");
        for bad in ["5/5", "0/0", "-1/3", "3", "a/b"] {
            assert!(bad.parse::<Shard>().unwrap_err().to_string().contains(bad));
        }
    }
}
