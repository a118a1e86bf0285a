//! The README's chart: space over the limit against the time to probe for an absent key.

mod labels;

use crate::results::{CACHED, Case, LARGE, MANY, Row};
use labels::{Rect, Xy, distance};

const WIDTH: f64 = 1060.0;
const HEIGHT: f64 = 470.0;
const PANELS: [(&str, &str, f64); 3] = [
    (MANY, "One probe of each of 1,024 filters", 64.0),
    (CACHED, "Fastest call, 100k keys", 404.0),
    (LARGE, "Fastest call, 100M keys", 744.0),
];
const PANEL_TOP: f64 = 72.0;
const PANEL_WIDTH: f64 = 300.0;
const PANEL_HEIGHT: f64 = 340.0;
/// Keeps points off the edges of a panel.
const MARGIN: f64 = 24.0;

/// The chart paints its own background, so it is legible even where the page's theme is not the
/// browser's.
const STYLE: &str = "
text { font: 12px system-ui, 'Segoe UI', Helvetica, Arial, sans-serif; fill: #1f2328 }
.title { font-size: 14px; font-weight: 600 }
.page { fill: #fff; stroke: #d1d9e0 }
.grid { stroke: #e6eaef }
.leader { stroke: #818b98; stroke-width: .7 }
.ours { fill: #0757ba }
.peer { fill: #59636e }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc }
  .page { fill: #0d1117; stroke: #3d444d }
  .grid { stroke: #232a33 }
  .ours { fill: #58a6ff }
  .peer { fill: #aab2bd }
}
";

struct Point<'a> {
    filter: &'a str,
    ns: f64,
    over_limit: f64,
    class: &'static str,
}

/// The chart of the peers and of cribble on this back end, as an SVG document.
pub fn render(rows: &[Row], backend: &str) -> String {
    let panels = PANELS.map(|(workload, ..)| points(rows, workload, backend));
    // The panels share the space axis, which ends on a multiple of ten.
    let most = panels.iter().flatten().map(|point| point.over_limit).fold(10.0, f64::max);
    let top = (most / 10.0).ceil() * 10.0;

    let mut svg = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" height="{HEIGHT}" role="img">"#
        ),
        "<title>Space over the limit against probe time, for cribble and its peers</title>".into(),
        format!("<style>{STYLE}</style>"),
        format!(
            r#"<rect class="page" x=".5" y=".5" width="{}" height="{}" rx="6"/>"#,
            WIDTH - 1.0,
            HEIGHT - 1.0
        ),
        format!(
            r#"<g transform="translate(16 {}) rotate(-90)">{}</g>"#,
            PANEL_TOP + PANEL_HEIGHT / 2.0,
            text((0.0, 0.0), "middle", "", "space over the limit, log2(1/rate) bits a key")
        ),
        text(
            (64.0, 24.0),
            "start",
            "",
            "Absent keys, with huge pages for all. Lower and further left is better.",
        ),
    ];
    let legend = [(904.0, "ours", "cribble"), (984.0, "peer", "peers")];
    for (x, class, name) in legend {
        svg.extend([circle((x + 4.0, 24.0), class), text((x + 14.0, 24.0), "start", "", name)]);
    }
    for ((_, title, x), points) in PANELS.into_iter().zip(&panels) {
        let area = Rect { x, y: PANEL_TOP, width: PANEL_WIDTH, height: PANEL_HEIGHT };
        svg.push(text((x, PANEL_TOP - 16.0), "start", "title", title));
        let axes = Axes::new(area, points, top);
        svg.extend(axes.grid());
        svg.extend(plot(&axes, points));
    }
    svg.join("\n") + "\n</svg>\n"
}

/// A point for each filter that was probed, at the faster of its batch and single calls.
fn points<'a>(rows: &'a [Row], workload: &str, backend: &str) -> Vec<Point<'a>> {
    let point = |row: &'a Row| {
        Some(Point {
            filter: &row.filter,
            ns: row.fastest(&[Case::BatchAbsent, Case::SingleAbsent])?,
            over_limit: row.over_limit(),
            class: if row.backend.is_some() { "ours" } else { "peer" },
        })
    };
    let shown = |row: &&Row| row.workload == workload && row.goes_with(backend) && !row.is_variant;
    rows.iter().filter(shown).filter_map(point).collect()
}

/// Time runs right on a logarithmic scale; space runs up from zero.
struct Axes {
    area: Rect,
    least_ns: f64,
    most_ns: f64,
    top: f64,
}

impl Axes {
    fn new(area: Rect, points: &[Point], top: f64) -> Self {
        let times = || points.iter().map(|point| point.ns);
        // The slack leaves room for labels, and a span wide enough to hold a tick.
        let least_ns = times().fold(f64::INFINITY, f64::min) / 1.6;
        let most_ns = times().fold(0.0, f64::max) * 2.0;
        Self { area, least_ns, most_ns, top }
    }

    fn at(&self, ns: f64, over_limit: f64) -> Xy {
        let right = (ns / self.least_ns).log(self.most_ns / self.least_ns);
        let down = 1.0 - over_limit / self.top;
        let Rect { x, y, width, height } = self.area;
        (x + right * width, y + MARGIN / 2.0 + down * (height - 1.5 * MARGIN))
    }

    fn grid(&self) -> Vec<String> {
        let Rect { x: left, y: top, width, height } = self.area;
        let bottom = top + height;
        let caption = "ns a probe (log scale)";
        let mut svg = vec![text((left + width / 2.0, bottom + 36.0), "middle", "", caption)];
        let ticks = (0..7).flat_map(|power| [1, 2, 5].map(|digit| digit * 10i32.pow(power)));
        for ns in ticks.map(|tenths| f64::from(tenths) / 10.0) {
            if (self.least_ns..=self.most_ns).contains(&ns) {
                let (x, _) = self.at(ns, 0.0);
                svg.push(line((x, top), (x, bottom), "grid"));
                svg.push(text((x, bottom + 14.0), "middle", "", &ns.to_string()));
            }
        }
        for percent in (0..=self.top as u32).step_by(10 * (self.top / 100.0).ceil() as usize) {
            let (_, y) = self.at(self.least_ns, percent.into());
            svg.push(line((left, y), (left + width, y), "grid"));
            svg.push(text((left - 6.0, y), "end", "", &format!("{percent}%")));
        }
        svg
    }
}

fn plot(axes: &Axes, points: &[Point]) -> Vec<String> {
    let solid: Vec<(Xy, &str)> =
        points.iter().map(|p| (axes.at(p.ns, p.over_limit), p.filter)).collect();
    let marks: Vec<Xy> = solid.iter().map(|&(at, _)| at).collect();
    let rects = labels::place(&solid, &marks, axes.area);
    let (mut under, mut over) = (Vec::new(), Vec::new());
    for ((&Point { filter: name, class, .. }, at), rect) in points.iter().zip(marks).zip(rects) {
        let end = rect.end_towards(at);
        if distance(at, end) > 9.0 {
            under.push(line(at, end, "leader"));
        }
        let (anchor, gap) = if end.0 == rect.x { ("start", 2.0) } else { ("end", -2.0) };
        over.extend([circle(at, class), text((end.0 + gap, end.1), anchor, class, name)]);
    }
    [under, over].concat()
}

fn circle((x, y): Xy, class: &str) -> String {
    format!(r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="4"/>"#)
}

fn line((x1, y1): Xy, (x2, y2): Xy, class: &str) -> String {
    format!(r#"<line class="{class}" x1="{x1:.1}" y1="{y1:.1}" x2="{x2:.1}" y2="{y2:.1}"/>"#)
}

/// Text centred vertically on `y`.
fn text((x, y): Xy, anchor: &str, class: &str, text: &str) -> String {
    let y = y + 4.0;
    format!(r#"<text class="{class}" x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
}
