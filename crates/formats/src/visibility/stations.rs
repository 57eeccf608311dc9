//! The numbers by which a file's rows name its stations.

/// Each station's number and its index in the layout, in the order of the numbers.
pub(crate) struct StationNumbers(Vec<(i64, usize)>);

impl StationNumbers {
    /// The numbers of the stations, in the layout's order.
    pub fn new(numbers: &[f64]) -> Result<Self, String> {
        let mut sorted: Vec<_> = numbers.iter().map(|&number| number as i64).zip(0..).collect();
        sorted.sort_unstable();
        match sorted.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(format!("two antennas have the number {}", pair[0].0)),
            None => Ok(Self(sorted)),
        }
    }

    /// The indices of a baseline's stations.
    pub fn indices(&self, [first, second]: [f64; 2]) -> Result<[usize; 2], String> {
        let index = |number: f64| {
            self.index(number).ok_or_else(|| format!("antenna {number} is not among the file's antennas"))
        };
        Ok([index(first)?, index(second)?])
    }

    fn index(&self, number: f64) -> Option<usize> {
        let nearest = number.is_finite().then_some((number + 0.5_f64.copysign(number)) as i64)?;
        // Most arrays are numbered without gaps.
        let guess = self.0.get(nearest.wrapping_sub(self.0.first()?.0) as usize).filter(|entry| entry.0 == nearest);
        let search = || self.0.get(self.0.binary_search_by_key(&nearest, |entry| entry.0).ok()?);
        guess.or_else(search).map(|entry| entry.1)
    }
}

/// The stations' diameter, if they have one and the same.
pub(crate) fn common_diameter_m(diameters_m: &[f64]) -> Option<f64> {
    diameters_m.first().copied().filter(|&first| first > 0.0 && diameters_m.iter().all(|&other| other == first))
}
