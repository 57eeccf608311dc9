//! Divides points into clusters that one Gaussian each describes well.

use faer::Mat;

use super::{Shape, column_sum, dot, product, select_rows, squared_lengths};

/// A cluster with less than this share of the points is not split, which bounds the time and the number of clusters.
const LEAST_SHARE: f64 = 1.0 / 40.0;

/// A split that loses more nats than this for each point is not followed further. Halving a Gaussian loses 0.19, and
/// halving anything evenly spread loses nothing.
const PATIENCE: f64 = 0.12;

/// A split is the best of several tried, so it fits noise better than Akaike's criterion allows for.
const OPTIMISM: f64 = 1.3;

#[derive(Clone, Debug)]
pub(crate) struct Cluster {
    /// The rows of its points.
    pub members: Vec<usize>,
    pub shape: Shape,
    /// Whether it has too few points for a covariance, and has taken its neighbour's.
    pub borrowed: bool,
    /// Minus the expected log-likelihood of as many new points, up to a term that is the same for every partition.
    pub cost: f64,
}

impl Cluster {
    /// All the points as one cluster.
    pub fn whole(points: &Mat<f64>) -> Self {
        Self::own(points, (0..points.nrows()).collect())
    }

    fn own(points: &Mat<f64>, members: Vec<usize>) -> Self {
        let (count, dim) = (members.len() as f64, points.ncols() as f64);
        let shape = Shape::fit(&select_rows(points, &members));
        // Akaike's criterion with the correction for small samples (Hurvich and Tsai 1989).
        let overfit = 0.5 * dim * (dim + 3.0) * count / (count - dim - 2.0).max(1.0);
        let cost = count * (shape.ln_scale() + 0.5 * dim - count.ln()) + OPTIMISM * (overfit + 1.0);
        Self { members, shape, borrowed: false, cost }
    }

    fn beside(neighbour: &Self, points: &Mat<f64>, members: Vec<usize>) -> Self {
        let (count, rows) = (members.len() as f64, select_rows(points, &members));
        let centre = (0..rows.ncols()).map(|axis| rows.col_as_slice(axis).iter().sum::<f64>() / count).collect();
        let shape = neighbour.shape.moved(centre);
        let misfit = 0.5 * shape.squared_radii(&rows).iter().sum::<f64>();
        let cost = count * (shape.ln_scale() - count.ln()) + misfit + OPTIMISM * (2.0 * rows.ncols() as f64 + 2.0);
        Self { members, shape, borrowed: true, cost }
    }

    /// The fewest points that have a covariance of their own.
    pub fn fewest(dim: usize) -> usize {
        dim + dim / 2 + 4
    }
}

/// The clusters that predict new points best. Splits are followed down even where they gain nothing at first, since
/// halving a lattice of peaks or a ring pays only some levels later.
pub(crate) fn partition(points: &Mat<f64>) -> Vec<Cluster> {
    best_below(points, Cluster::whole(points))
}

fn best_below(points: &Mat<f64>, cluster: Cluster) -> Vec<Cluster> {
    let total = |clusters: &[Cluster]| clusters.iter().map(|cluster| cluster.cost).sum::<f64>();
    let large = cluster.members.len() as f64 >= LEAST_SHARE * points.nrows() as f64;
    let halves = if large && !cluster.borrowed { split(points, &cluster) } else { None };
    let promising = |halves: &[Cluster; 2]| {
        let patience = if halves[1].borrowed { 0.0 } else { PATIENCE };
        total(halves) < cluster.cost + patience * cluster.members.len() as f64
    };
    let Some(halves) = halves.filter(promising) else { return vec![cluster] };
    let leaves: Vec<Cluster> = halves.into_iter().flat_map(|half| best_below(points, half)).collect();
    if total(&leaves) < cluster.cost { leaves } else { vec![cluster] }
}

/// Halves the largest clusters, while there are fewer than `most` and the halves would hold `size` points on average.
pub(crate) fn subdivide(points: &Mat<f64>, mut open: Vec<Cluster>, size: usize, most: usize) -> Vec<Cluster> {
    let mut closed = Vec::new();
    loop {
        open.sort_by_key(|cluster| cluster.members.len());
        let room = open.len() + closed.len() < most;
        let Some(largest) = open.pop_if(|cluster| room && cluster.members.len() >= 2 * size) else { break };
        match split(points, &largest).filter(|halves| halves[1].members.len() >= size / 3) {
            Some(halves) => open.extend(halves),
            None => closed.push(largest),
        }
    }
    closed.append(&mut open);
    closed
}

/// Cuts a cluster across its most two-peaked direction, then lets each point go to the half that fits it better.
/// The larger half comes first.
fn split(points: &Mat<f64>, cluster: &Cluster) -> Option<[Cluster; 2]> {
    if cluster.members.len() < Cluster::fewest(points.ncols()) + 2 {
        return None;
    }
    let rows = select_rows(points, &cluster.members);
    let mut sides = cut(&most_bimodal(&rows, &cluster.shape));
    let mut halves = divide(points, &cluster.members, &sides)?;
    for _ in 0..2 {
        let [first, second] = halves.each_ref().map(|half| {
            let offset = 2.0 * (half.shape.ln_scale() - (half.members.len() as f64).ln());
            half.shape.squared_radii(&rows).into_iter().map(move |radius| radius + offset)
        });
        let moved: Vec<bool> = first.zip(second).map(|(first, second)| second < first).collect();
        let changes = moved.iter().zip(&sides).filter(|(now, before)| now != before).count();
        if changes % sides.len() == 0 {
            break;
        }
        let Some(better) = divide(points, &cluster.members, &moved) else { break };
        (halves, sides) = (better, moved);
    }
    Some(halves)
}

fn divide(points: &Mat<f64>, members: &[usize], sides: &[bool]) -> Option<[Cluster; 2]> {
    let mut halves = [(); 2].map(|()| Vec::with_capacity(members.len()));
    members.iter().zip(sides).for_each(|(&member, &side)| halves[usize::from(side)].push(member));
    halves.sort_by_key(Vec::len);
    let ([small, large], fewest) = (halves, Cluster::fewest(points.ncols()));
    if small.len() < 2 || large.len() < fewest {
        return None;
    }
    let large = Cluster::own(points, large);
    let small = if small.len() < fewest { Cluster::beside(&large, points, small) } else { Cluster::own(points, small) };
    Some([large, small])
}

/// The points' positions along the candidate direction with the least kurtosis minus squared skewness, which is 3 for
/// a Gaussian and 1 for any two spikes. The candidates are the axes, the whitened axes, the direction of skew, and the
/// longest direction after scaling each axis to unit spread.
fn most_bimodal(rows: &Mat<f64>, shape: &Shape) -> Vec<f64> {
    let (whitened, dim) = (shape.whiten(rows), rows.ncols());
    let radii = squared_lengths(&whitened, 0..dim);
    let scaled: Vec<Vec<f64>> =
        (0..dim).map(|axis| shape.row(axis).iter().map(|value| value / shape.spread(axis)).collect()).collect();
    let skew: Vec<f64> = (0..dim).map(|axis| column_sum(whitened.col_as_slice(axis), &radii, |z, r2| z * r2)).collect();
    let longest = longest_direction(&scaled);
    let directions = Mat::from_fn(dim, dim + 2, |axis, candidate| match scaled.get(candidate) {
        Some(row) => row.get(axis).copied().unwrap_or_default(),
        None => [&skew, &longest][candidate - dim][axis],
    });
    let along = product(whitened.as_ref(), directions.as_ref(), 1.0);
    let candidates = (0..dim + 2).map(|j| along.col_as_slice(j)).chain((1..dim).map(|j| whitened.col_as_slice(j)));
    let scored = candidates.map(|values| {
        let m2 = column_sum(values, values, |v, _| v * v);
        let m3 = column_sum(values, values, |v, _| v * v * v);
        let m4 = column_sum(values, values, |v, _| (v * v) * (v * v));
        ((m4 - m3 * m3 / m2) / (m2 * m2), values)
    });
    let best =
        scored.fold((f64::INFINITY, whitened.col_as_slice(0)), |best, next| if next.0 < best.0 { next } else { best });
    best.1.to_vec()
}

/// The leading right singular vector of a lower-triangular matrix, roughly, by power iteration.
fn longest_direction(rows: &[Vec<f64>]) -> Vec<f64> {
    (0..6).fold(vec![1.0; rows.len()], |direction, _| {
        let mut next = vec![0.0; rows.len()];
        for row in rows {
            let along = dot(row, &direction);
            next.iter_mut().zip(row).for_each(|(next, value)| *next += along * value);
        }
        next
    })
}

/// The two sides of the threshold that leaves the least variance within them (Otsu 1979), for values of mean zero.
fn cut(values: &[f64]) -> Vec<bool> {
    let (mut sorted, count) = (values.to_vec(), values.len());
    sorted.sort_unstable_by(f64::total_cmp);
    let (mut sum, mut best) = (0.0, (0.0, sorted[0]));
    for (index, &value) in sorted[..count - 1].iter().enumerate() {
        sum += value;
        let between = sum * sum / ((index + 1) * (count - index - 1)) as f64;
        if between > best.0 {
            best = (between, value);
        }
    }
    values.iter().map(|&value| value > best.1).collect()
}
