//! Connected regions of an image.

use ndarray::Array2;

/// A row and a column.
pub(crate) type Pixel = [usize; 2];

/// The pixels of an image within `reach` rows and columns of one, itself included.
pub(crate) fn around([row, column]: Pixel, reach: usize, shape: (usize, usize)) -> impl Iterator<Item = Pixel> {
    let span = move |centre: usize, count: usize| centre.saturating_sub(reach)..(centre + reach + 1).min(count);
    span(row, shape.0).flat_map(move |row| span(column, shape.1).map(move |column| [row, column]))
}

/// The seed and the open pixels that are joined to it by sides or corners. They are closed as they are taken.
pub(crate) fn flood(open: &mut Array2<bool>, seed: Pixel) -> Vec<Pixel> {
    open[seed] = false;
    let (mut region, mut visited) = (vec![seed], 0);
    while let Some(&pixel) = region.get(visited) {
        region.extend(around(pixel, 1, open.dim()).filter(|&next| std::mem::take(&mut open[next])));
        visited += 1;
    }
    region
}

/// Every connected region of open pixels.
pub(crate) fn regions(mut open: Array2<bool>) -> Vec<Vec<Pixel>> {
    let (mut found, (rows, columns)) = (Vec::new(), open.dim());
    for row in 0..rows {
        for column in 0..columns {
            if open[[row, column]] {
                found.push(flood(&mut open, [row, column]));
            }
        }
    }
    found
}
