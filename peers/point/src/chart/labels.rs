//! Places labels so that they cover neither each other nor any point.

/// The height of a line of text.
const LINE: f64 = 14.0;
/// Wider than the average character of any common sans-serif font at the labels' size.
const CHARACTER: f64 = 6.6;
/// Half the side of the square kept clear around a point.
const CLEARANCE: f64 = 7.0;
/// The spacing of the positions that are tried.
const STEP: usize = 2;

pub type Xy = (f64, f64);

#[derive(Clone, Copy, Debug)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    fn around((x, y): Xy) -> Self {
        Self { x: x - CLEARANCE, y: y - CLEARANCE, width: 2.0 * CLEARANCE, height: 2.0 * CLEARANCE }
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.x < other.x + other.width
            && other.x < self.x + self.width
            && self.y < other.y + other.height
            && other.y < self.y + self.height
    }

    /// The middle of the left or right edge, whichever is nearer: where a label meets its point.
    pub fn end_towards(&self, (x, _): Xy) -> Xy {
        let left = x < self.x + self.width / 2.0;
        (if left { self.x } else { self.x + self.width }, self.y + self.height / 2.0)
    }

    /// Whether the line from `a` to `b` passes through, judged at sixteen places along it.
    fn is_crossed(&self, a: Xy, b: Xy) -> bool {
        (1..=16).map(|i| f64::from(i) / 17.0).any(|t| {
            let (x, y) = (a.0 + t * (b.0 - a.0), a.1 + t * (b.1 - a.1));
            self.overlaps(&Self { x, y, width: 0.0, height: 0.0 })
        })
    }
}

pub fn distance(a: Xy, b: Xy) -> f64 {
    (a.0 - b.0).hypot(a.1 - b.1)
}

/// Gives each label, in turn, the best free place in `area`. `marks` are all the points drawn.
///
/// # Panics
///
/// If the area is full, which takes several times as many labels as there are filters.
pub fn place(labels: &[(Xy, &str)], marks: &[Xy], area: Rect) -> Vec<Rect> {
    let mut placed: Vec<(Xy, Rect)> = Vec::new();
    for &(point, text) in labels {
        let width = CHARACTER * text.chars().count() as f64;
        let steps = |room: f64| (0..=room as u32).step_by(STEP).map(f64::from);
        let mut free: Vec<(f64, Rect)> = steps(area.width - width)
            .flat_map(|x| steps(area.height - LINE).map(move |y| (area.x + x, area.y + y)))
            .map(|(x, y)| Rect { x, y, width, height: LINE })
            .filter(|rect| !marks.iter().any(|&mark| rect.overlaps(&Rect::around(mark))))
            .filter(|rect| !placed.iter().any(|(_, other)| rect.overlaps(other)))
            .map(|rect| (distance(point, rect.end_towards(point)), rect))
            .collect();
        free.sort_by(|a, b| a.0.total_cmp(&b.0));

        // Near is good, but a leader through a label or another point is worth a detour.
        let mut best: Option<(f64, Rect)> = None;
        for (reach, rect) in free {
            if best.is_some_and(|(cost, _)| cost <= reach) {
                break;
            }
            let end = rect.end_towards(point);
            let labels_struck = placed.iter().filter(|(from, other)| {
                other.is_crossed(point, end) || rect.is_crossed(*from, other.end_towards(*from))
            });
            let marks_struck = marks.iter().filter(|&&mark| {
                distance(mark, point) > CLEARANCE && Rect::around(mark).is_crossed(point, end)
            });
            // A label that ends at another point could be taken for that point's.
            let ends = [rect.x, rect.x + rect.width].map(|x| (x, end.1));
            let mistakable = marks.iter().any(|&mark| {
                mark != point && ends.iter().any(|&end| distance(mark, end) < 2.0 * CLEARANCE)
            });
            let struck = labels_struck.count()
                + marks_struck.count()
                + usize::from(rect.is_crossed(point, end));
            let cost = reach + 60.0 * struck as f64 + 20.0 * f64::from(mistakable);
            if best.is_none_or(|(least, _)| cost < least) {
                best = Some((cost, rect));
            }
        }
        placed.push((point, best.expect("the chart has room for every label").1));
    }
    placed.into_iter().map(|(_, rect)| rect).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_stay_apart_wherever_points_fall() {
        let area = Rect { x: 0.0, y: 0.0, width: 400.0, height: 320.0 };
        let mut random = fastrand::Rng::with_seed(1);
        for spread in [0.0, 0.1, 1.0] {
            let mut along = |side: f64| side * spread * random.f64();
            let marks: Vec<Xy> = (0..14).map(|_| (along(area.width), along(area.height))).collect();
            let labels: Vec<_> = marks.iter().map(|&mark| (mark, "blocked-partitioned")).collect();
            let rects = place(&labels, &marks, area);
            for (i, rect) in rects.iter().enumerate() {
                assert!(rect.x + rect.width <= area.width && rect.y + rect.height <= area.height);
                assert!(!rects[..i].iter().any(|other| rect.overlaps(other)), "{rect:?}");
                assert!(!marks.iter().any(|&mark| rect.overlaps(&Rect::around(mark))), "{rect:?}");
            }
        }
    }
}
