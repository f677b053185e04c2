//! The times as bars, in SVG.

use super::report::Summary;
use super::sample::Metric;

const WIDTH: usize = 760;
const LEFT: usize = 190;
const LONGEST: f64 = 420.0;
const BAR: usize = 14;
const GAP: usize = 12;
const TOP: usize = 56;
/// Name and colour, in the order of a scenario's bars.
const SERIES: [(&str, &str); 3] = [("Floor", "#c9ced6"), ("Herdsman", "#0b7a54"), ("Original, tuned", "#d9822b")];

fn bar(x: usize, y: usize, width: f64, colour: &str, label: &str) -> String {
    let (height, text_x, text_y) = (BAR - 2, x as f64 + width + 6.0, y + BAR - 4);
    format!(
        "<rect x='{x}' y='{y}' width='{width:.1}' height='{height}' fill='{colour}'/>\
         <text x='{text_x:.1}' y='{text_y}'>{label}</text>\n"
    )
}

/// The seconds and the label of each series, if the scenario has a time and something to compare it with.
fn bars(summary: &Summary) -> Option<[Option<(f64, String)>; 3]> {
    let (time, bound) = (summary.figures.get(&Metric::WallSeconds)?, summary.bound());
    time.original.or(summary.floor).filter(|_| !summary.figures.contains_key(&Metric::CallsAnHour))?;
    let faster = time.ratio.map_or_default(|ratio| format!(", {bound}{ratio:.1}x as fast"));
    let bar = |seconds: f64, before: &str, after: &str| (seconds, format!("{before}{seconds:.1} s{after}"));
    Some([
        summary.floor.map(|floor| bar(floor.median, "", "")),
        Some(bar(time.herdsman.median, "", &faster)),
        time.original.map(|original| bar(original.median, bound, "")),
    ])
}

/// Times differ a thousandfold, so each scenario has a scale of its own.
pub fn svg(summaries: &[Summary]) -> String {
    let key = |(place, (name, colour))| bar(LEFT + place * 110, TOP - 26, 12.0, colour, name);
    let (mut body, mut y) = (SERIES.into_iter().enumerate().map(key).collect::<String>(), TOP);
    for (summary, bars) in summaries.iter().filter_map(|summary| Some((summary, bars(summary)?))) {
        let longest = bars.iter().flatten().map(|(seconds, _)| *seconds).fold(f64::MIN_POSITIVE, f64::max);
        let middle = y + bars.iter().flatten().count() * BAR / 2 + 3;
        body += &format!("<text x='{}' y='{middle}' text-anchor='end'>{}</text>\n", LEFT - 10, summary.title());
        for ((seconds, label), (_, colour)) in bars.into_iter().zip(SERIES).filter_map(|(bar, it)| Some((bar?, it))) {
            body += &bar(LEFT, y, (seconds / longest * LONGEST).max(1.0), colour, &label);
            y += BAR;
        }
        y += GAP;
    }
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {y}' width='{WIDTH}' height='{y}' \
         font-family='sans-serif' font-size='12' fill='#1f2328'>\n<rect width='100%' height='100%' fill='#fff'/>\n\
         <text x='{LEFT}' y='18' font-weight='bold'>Median time on simulated clouds; each scenario has its own scale</text>\n\
         {body}</svg>\n"
    )
}
