//! Places a picture's nodes in one column, with its arrows around them.
//!
//! An arrow to the next node goes straight down. Any other leaves by a port of its own, crosses a
//! gutter that holds its label, and follows a lane: on the left to go back, on the right to skip
//! ahead. No lane enters a gutter, so nothing can run over a label or a node.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use unicode_width::UnicodeWidthStr;

use super::picture::{Arrow, Node, Picture, Shape};

pub(super) const LINE_HEIGHT: isize = 15;
/// The advance of the style sheet's two sizes of monospace type, rounded up.
const NAME_COLUMN: isize = 9;
const SMALL_COLUMN: isize = 7;
const LEAST_STEP_WIDTH: isize = 160;
const PORT_PITCH: isize = 20;
const LANE_PITCH: isize = 16;
/// How much of an arrow shows on each side of its label.
const STUB: isize = 18;
const MARGIN: isize = 24;

/// The column is centred on `x` = 0.
#[derive(Clone, Copy, Default)]
pub(super) struct Point {
    pub x: isize,
    pub y: isize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Rect {
    pub centre: Point,
    pub width: isize,
    pub height: isize,
}

/// The corners of an arrow, and the box of its label.
#[derive(Default)]
pub(super) struct Course {
    pub points: Vec<Point>,
    pub label: Rect,
}

/// Nodes and courses are in the order of the picture's nodes and arrows.
pub(super) struct Layout {
    pub canvas: Rect,
    pub nodes: Vec<Rect>,
    pub courses: Vec<Course>,
}

impl Layout {
    pub(super) fn of(picture: &Picture) -> Self {
        let rows = picture.nodes.len();
        let mut courses: Vec<Course> = picture.arrows.iter().map(Course::unplaced).collect();
        let mut straight = vec![None; rows];
        let (mut back, mut ahead) = (Vec::new(), Vec::new());
        for (index, arrow) in picture.arrows.iter().enumerate() {
            if arrow.to <= arrow.from {
                back.push(index);
            } else if arrow.to == arrow.from + 1 && straight[arrow.from].is_none() {
                straight[arrow.from] = Some(index);
            } else {
                ahead.push(index);
            }
        }
        let sides = [(-1, back), (1, ahead)].map(|(sign, it)| Side::new(sign, &it, picture));

        let step_width = picture.nodes.iter().map(text_width).fold(LEAST_STEP_WIDTH, isize::max);
        let (mut nodes, mut top) = (Vec::new(), 0);
        for (row, node) in picture.nodes.iter().enumerate() {
            let (width, least) = match node.shape {
                Shape::Terminal => (text_width(node), 30),
                _ => (step_width, 24 + LINE_HEIGHT * node.lines().count().cast_signed()),
            };
            let ports = sides.iter().map(|side| side.ports_height(row, &courses) + 10);
            let height = ports.fold(least, isize::max);
            nodes.push(Rect { centre: Point { x: 0, y: top + height / 2 }, width, height });
            top += height + 2 * STUB + straight[row].map_or(0, |it| courses[it].label.height);
        }

        let mut half_width = step_width / 2;
        for index in straight.into_iter().flatten() {
            let (arrow, course) = (&picture.arrows[index], &mut courses[index]);
            let (from, to) = (nodes[arrow.from].bottom(), nodes[arrow.to].top());
            course.points = vec![Point { x: 0, y: from }, Point { x: 0, y: to }];
            // The arrowhead takes up some of the lower stub.
            course.label.centre.y = from.midpoint(to) - 3;
            half_width = half_width.max(course.label.width / 2);
        }
        let [left, right] = sides.map(|side| side.route(&nodes, half_width, &mut courses));
        let bottom = top - 2 * STUB;
        let canvas = Rect {
            centre: Point { x: (right - left) / 2, y: bottom / 2 },
            width: left + right + 2 * MARGIN,
            height: bottom + 2 * MARGIN,
        };
        Self { canvas, nodes, courses }
    }
}

/// The arrows on one side of the column.
struct Side {
    /// -1 on the left, and 1 on the right.
    sign: isize,
    bundles: Vec<Bundle>,
    /// For each node, from top to bottom.
    ports: Vec<Vec<Port>>,
}

/// Arrows of one stroke to one node. They merge into one lane.
struct Bundle {
    arrows: Vec<usize>,
    to: usize,
    rows: RangeInclusive<usize>,
    lane: usize,
}

struct Port {
    bundle: usize,
    /// The arrow that leaves here. `None` where the bundle arrives.
    arrow: Option<usize>,
    /// Whether its line turns down at the lane.
    turns_down: bool,
}

impl Side {
    fn new(sign: isize, arrows: &[usize], picture: &Picture) -> Self {
        let bundles = bundle(arrows, picture);
        let mut ports: Vec<Vec<Port>> = picture.nodes.iter().map(|_| Vec::new()).collect();
        for (bundle, Bundle { arrows, to, .. }) in bundles.iter().enumerate() {
            ports[*to].push(Port { bundle, arrow: None, turns_down: sign < 0 });
            for &arrow in arrows {
                let port = Port { bundle, arrow: Some(arrow), turns_down: sign > 0 };
                ports[picture.arrows[arrow].from].push(port);
            }
        }
        // In this order the lines of one node nest, and do not cross each other.
        for ports in &mut ports {
            ports.sort_by_key(|port| {
                let lane = bundles[port.bundle].lane.cast_signed();
                (port.turns_down, if port.turns_down { -lane } else { lane })
            });
        }
        Self { sign, bundles, ports }
    }

    fn ports_height(&self, row: usize, courses: &[Course]) -> isize {
        self.ports[row].iter().map(|port| port.height(courses)).sum()
    }

    /// Sets the courses of this side's arrows, and returns how far out they reach.
    fn route(&self, nodes: &[Rect], half_width: isize, courses: &mut [Course]) -> isize {
        let mut arrivals = vec![Point::default(); self.bundles.len()];
        let mut gutter = 0;
        for (row, node) in nodes.iter().enumerate() {
            let mut top = node.centre.y - self.ports_height(row, courses) / 2;
            for port in &self.ports[row] {
                let height = port.height(courses);
                let point = Point { x: self.sign * node.width / 2, y: top + height / 2 };
                top += height;
                let Some(arrow) = port.arrow else {
                    arrivals[port.bundle] = point;
                    continue;
                };
                let Course { points, label } = &mut courses[arrow];
                points.push(point);
                label.centre.x = self.sign * (half_width + STUB + label.width / 2);
                label.centre.y = point.y;
                gutter = gutter.max(label.width + 2 * STUB);
            }
        }
        let mut reach = half_width;
        for (bundle, arrival) in self.bundles.iter().zip(arrivals) {
            let lane = half_width + gutter + LANE_PITCH * bundle.lane.cast_signed();
            reach = reach.max(lane);
            for &arrow in &bundle.arrows {
                let (points, x) = (&mut courses[arrow].points, self.sign * lane);
                points.extend([Point { x, ..points[0] }, Point { x, ..arrival }, arrival]);
            }
        }
        reach
    }
}

/// Groups arrows, and gives each group the innermost free lane, the shortest first.
fn bundle(arrows: &[usize], picture: &Picture) -> Vec<Bundle> {
    let mut bundles = BTreeMap::new();
    for &index in arrows {
        let Arrow { from, to, stroke, .. } = picture.arrows[index];
        let empty = Bundle { arrows: Vec::new(), to, rows: to..=to, lane: 0 };
        let bundle = bundles.entry((to, stroke)).or_insert(empty);
        bundle.arrows.push(index);
        bundle.rows = from.min(*bundle.rows.start())..=from.max(*bundle.rows.end());
    }
    let mut bundles: Vec<Bundle> = bundles.into_values().collect();
    bundles.sort_by_key(|bundle| bundle.rows.end() - bundle.rows.start());

    // For each lane, the last row of each of its bundles, by the first.
    let mut lanes: Vec<BTreeMap<usize, usize>> = Vec::new();
    for bundle in &mut bundles {
        let (first, last) = bundle.rows.clone().into_inner();
        let is_free = |lane: &BTreeMap<usize, usize>| {
            lane.range(..=last).next_back().is_none_or(|(_, end)| *end < first)
        };
        bundle.lane = lanes.iter().position(is_free).unwrap_or_else(|| {
            lanes.push(BTreeMap::new());
            lanes.len() - 1
        });
        lanes[bundle.lane].insert(first, last);
    }
    bundles
}

impl Port {
    fn height(&self, courses: &[Course]) -> isize {
        self.arrow.map_or(0, |arrow| courses[arrow].label.height + 6).max(PORT_PITCH)
    }
}

impl Course {
    fn unplaced(arrow: &Arrow) -> Self {
        let Some(columns) = arrow.lines().map(str::width).max() else { return Self::default() };
        let label = Rect {
            centre: Point::default(),
            width: SMALL_COLUMN * columns.cast_signed() + 14,
            height: LINE_HEIGHT * arrow.label.len().cast_signed() + 7,
        };
        Self { points: Vec::new(), label }
    }
}

fn text_width(node: &Node) -> isize {
    let details = node.details.iter().map(|detail| SMALL_COLUMN * detail.width().cast_signed());
    let width = details.fold(NAME_COLUMN * node.name.width().cast_signed(), isize::max) + 36;
    width + width % 2
}

impl Rect {
    pub(super) fn left(self) -> isize {
        self.centre.x - self.width / 2
    }

    pub(super) fn top(self) -> isize {
        self.centre.y - self.height / 2
    }

    fn bottom(self) -> isize {
        self.top() + self.height
    }
}
