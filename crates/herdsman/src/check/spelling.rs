//! Guessing what a misspelt word was meant to be.

/// The known word that is a slip or two away, if there is one.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let most = if word.len() <= 5 { 1 } else { 2 };
    let close = known.into_iter().filter(|known| known.len().abs_diff(word.len()) <= most);
    let scored = close.map(|known| (distance(word.as_bytes(), known.as_bytes()), known));
    scored.filter(|(slips, _)| *slips <= most).min().map(|(_, known)| known)
}

/// How many letters must be added, removed, replaced or swapped with a neighbour. Case does not count.
fn distance(a: &[u8], b: &[u8]) -> usize {
    let is_same = |i: usize, j: usize| a[i - 1].eq_ignore_ascii_case(&b[j - 1]);
    let mut slips: Vec<Vec<_>> = (0..=a.len()).map(|i| (i..=i + b.len()).collect()).collect();
    for i in 1..=a.len() {
        for j in 1..=b.len() {
            let replaced = slips[i - 1][j - 1] + usize::from(!is_same(i, j));
            let is_swap = i > 1 && j > 1 && is_same(i - 1, j) && is_same(i, j - 1);
            let swapped = if is_swap { slips[i - 2][j - 2] + 1 } else { replaced };
            slips[i][j] = replaced.min(swapped).min(slips[i - 1][j] + 1).min(slips[i][j - 1] + 1);
        }
    }
    slips[a.len()][b.len()]
}
