//! The numbers by which a file's rows name its stations.

use std::collections::HashMap;

/// Each station's index in the layout, by its number.
pub(crate) struct StationNumbers(HashMap<i64, usize>);

impl StationNumbers {
    /// The numbers of the stations, in the layout's order.
    pub fn new(numbers: &[f64]) -> Result<Self, String> {
        let mut indices = HashMap::new();
        match numbers.iter().enumerate().find(|&(index, &number)| indices.insert(number as i64, index).is_some()) {
            Some((_, number)) => Err(format!("two antennas have the number {number}")),
            None => Ok(Self(indices)),
        }
    }

    /// The indices of a baseline's stations.
    pub fn indices(&self, [first, second]: [f64; 2]) -> Result<[usize; 2], String> {
        let index = |number: f64| {
            let found = self.0.get(&(number.round() as i64)).filter(|_| number.is_finite());
            found.copied().ok_or_else(|| format!("antenna {number} is not among the file's antennas"))
        };
        Ok([index(first)?, index(second)?])
    }
}

/// The stations' diameter, if they have one and the same.
pub(crate) fn common_diameter_m(diameters_m: &[f64]) -> Option<f64> {
    diameters_m.first().copied().filter(|&first| first > 0.0 && diameters_m.iter().all(|&other| other == first))
}
