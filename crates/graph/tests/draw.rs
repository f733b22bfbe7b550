//! Flows drawn as Mermaid, DOT and SVG.

use std::fmt::Write;

use redraft_graph::{Flow, Meaning, RoleInfo, Source, draw};
use roxmltree::{Document, Node};
use serde_json::json;

const SUPERVISED: &str = include_str!("../../../flows/content-generator.yaml");
const EXPLICIT: &str = include_str!("../../../flows/content-generator-explicit.yaml");

const TWO_GATES: &str = "
inputs: { rounds: { type: integer, default: 2, maximum: 10 } }
steps:
  write: { role: writer, next: facts }
  facts:
    role: reviewer
    routes: { proceed: voice, retry: { to: write, max: 2, exhausted: report }, alert: report }
  voice:
    role: reviewer
    min_score: 80
    routes: { proceed: end, retry: { to: write, max: inputs.rounds, exhausted: report } }
  report: { role: agent, next: end }
";

const COMPOSED: &str = "
steps:
  each:
    flow: { steps: { write: { role: writer, next: rest }, rest: { next: end } } }
    for_each: '[1, 2]'
    max_items: 3
    next: both
  both:
    parallel:
      size: { check: { command: [wc], rules: { A: { assert: draft } } } }
      voice: { role: reviewer }
    routes: { proceed: post, retry: { to: pause, max: 2 } }
  pause: { sleep: 2s, next: each }
  post: { http: { url: '{{ env.URL }}' }, next: end }
alerter:
  email: { smtp: '{{ env.SMTP }}', from: a@example.com, to: b@example.com, subject: S, body: B }
";

const AWKWARD: &str = r##"
name: "<a> & \"b\"\\"
steps:
  graph:
    role: supervisor
    description: "</title><b>\e[2J"
    routes:
      end: { to: start, when: 'draft < "#1 &amp; \\N"' }
      "a|b\n`c` <i>": 翻译
      again: { to: graph, max: 1 }
  start: { role: writer, next: 翻译 }
  翻译:
    next:
      - { to: start, max: 3, when: visits.start > 1 and visits.start > 2 and visits.start > 3 and visits.start > 4 }
      - end
"##;

fn load(yaml: &str) -> Flow {
    let roles = [
        ("supervisor", Meaning::Choice),
        ("writer", Meaning::Draft),
        ("reviewer", Meaning::Verdict),
        ("finalizer", Meaning::Draft),
        ("agent", Meaning::Data),
    ];
    let roles = roles.map(|(name, meaning)| RoleInfo {
        name: name.into(),
        meaning,
        output: json!({ "type": "object", "properties": { "next": {}, "instructions": {} } }),
        settings: None,
        calls_model: true,
    });
    Flow::load(Source::new("flow.yaml", yaml), &roles).unwrap_or_else(|it| panic!("{it}"))
}

/// Gates in a row, each of which sends the run back by up to `reach` steps.
fn chain(steps: usize, reach: usize) -> String {
    let mut yaml = String::from("steps:\n");
    for step in 0..steps {
        let next = if step + 1 == steps { "end".into() } else { format!("s{}", step + 1) };
        let back = step.saturating_sub(step * 7 % reach);
        let routes = format!("proceed: {next}, retry: {{ to: s{back}, max: 2 }}");
        writeln!(yaml, "  s{step}: {{ role: reviewer, routes: {{ {routes} }} }}").expect("text");
    }
    yaml
}

fn of_class<'a>(svg: &'a Document<'_>, class: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    svg.descendants().filter(move |node| node.attribute("class") == Some(class))
}

/// Left, top, right and bottom.
type Area = [i64; 4];

fn area(rect: Node<'_, '_>) -> Area {
    let number = |key| rect.attribute(key).and_then(|it| it.parse::<i64>().ok()).expect("a number");
    [number("x"), number("y"), number("x") + number("width"), number("y") + number("height")]
}

fn segments(path: Node<'_, '_>) -> Vec<Area> {
    let numbers = path.attribute("d").expect("a path").split(['M', 'L', 'Q', ' ']);
    let numbers: Vec<i64> = numbers.filter_map(|number| number.parse().ok()).collect();
    let segment = |&[a, b, c, d]: &[i64; 4]| [a.min(c), b.min(d), a.max(c), b.max(d)];
    numbers.array_windows().step_by(2).map(segment).collect()
}

fn overlap(a: Area, b: Area) -> bool {
    a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]
}

#[test]
fn mermaid_shows_routes_conditions_bounds_and_jumps() {
    insta::assert_snapshot!(draw::mermaid(&load(SUPERVISED)), @r#"
    flowchart TD
        n0(["start"])
        n1[["supervisor<br>role: supervisor<br>model: fast"]]
        n2("writer<br>role: writer")
        n3{{"reviewer<br>role: reviewer"}}
        n4("finalizer<br>role: finalizer")
        n5(["end"])
        n0 --> n1
        n1 -->|"WRITER<br>when not draft<br>or verdict == #34;retry#34;"| n2
        n1 -->|"REVIEWER<br>when draft and not verdict"| n3
        n1 -->|"FINISH<br>when visits.reviewer #62; 0"| n4
        n2 ==>|"max 5"| n1
        n2 -.->|"exhausted"| n4
        n3 ==>|"max 5"| n1
        n3 -.->|"exhausted"| n4
        n4 --> n5
    "#);
}

#[test]
fn dot_shows_gates_and_a_bound_that_an_input_sets() {
    let dot = draw::dot(&load(TWO_GATES));
    for line in [
        r#"n3 [label="voice\nrole: reviewer\nmin_score: 80", shape=octagon]"#,
        r#"n3 -> n1 [label="retry · max inputs.rounds ≤ 10", penwidth=2, color=chocolate]"#,
        r#"n3 -> n4 [label="retry exhausted", style=dashed]"#,
        "n4 -> n5",
    ] {
        assert!(dot.lines().any(|it| it.trim() == line), "{line} is not in {dot}");
    }
}

#[test]
fn keywords_and_markup_stay_text_in_mermaid() {
    let mermaid = draw::mermaid(&load(AWKWARD));
    for part in [
        r#"n1[["graph<br>"#,
        r#"|"end<br>when draft #60; #34;#35;1 #38;amp#59; #92;#92;N#34;"| n2"#,
        r#"|"a#124;b #96;c#96; #60;i#62;"| n3"#,
    ] {
        assert!(mermaid.contains(part), "{part} is not in {mermaid}");
    }
}

#[test]
fn quotes_backslashes_and_entities_stay_text_in_dot() {
    let dot = draw::dot(&load(AWKWARD));
    assert!(dot.starts_with(r#"digraph "<a> &amp; \"b\"\\" {"#), "{dot}");
    assert!(dot.contains(r##""end\nwhen draft < \"#1 &amp;amp; \\\\N\"""##), "{dot}");
}

#[test]
fn markup_stays_text_in_svg() {
    let svg = draw::svg(&load(AWKWARD));
    let svg = Document::parse(&svg).unwrap();
    let texts: Vec<_> = svg.descendants().filter_map(|node| node.text()).collect();
    for text in
        [r#"<a> & "b"\"#, "</title><b> [2J", "a|b `c` <i>", r##"when draft < "#1 &amp; \\N""##]
    {
        assert!(texts.contains(&text), "{text} is not in {texts:?}");
    }
    let steps: Vec<_> = svg.descendants().filter_map(|node| node.attribute("data-step")).collect();
    assert_eq!(steps, ["graph", "start", "翻译"]);
}

#[test]
fn a_long_condition_is_cut_between_clauses_and_kept_whole_in_the_tooltip() {
    let svg = draw::svg(&load(AWKWARD));
    let svg = Document::parse(&svg).unwrap();
    let edge = of_class(&svg, "edge bounded").last().unwrap();
    assert_eq!(
        [edge.attribute("data-from"), edge.attribute("data-to")],
        ["翻译", "start"].map(Some)
    );
    let texts: Vec<_> = edge.children().filter_map(|node| node.text()).collect();
    assert!(texts[0].ends_with("and visits.start > 4"));
    assert_eq!(
        texts[1..],
        ["max 3", "when visits.start > 1", "and visits.start > 2", "and visits.start > 3…"]
    );
}

#[test]
fn every_label_is_on_the_canvas_and_clear_of_other_labels_lines_and_steps() {
    for yaml in [SUPERVISED, EXPLICIT, TWO_GATES, COMPOSED, AWKWARD, &chain(40, 11)] {
        let svg = draw::svg(&load(yaml));
        let svg = Document::parse(&svg).unwrap();
        let canvas = area(of_class(&svg, "canvas").next().unwrap());
        let labels: Vec<_> = of_class(&svg, "label").collect();
        assert!(labels.len() > 3);
        for label in &labels {
            let own = area(*label);
            assert!(
                (0..2).all(|axis| canvas[axis] < own[axis] && own[axis + 2] < canvas[axis + 2])
            );
            for other in svg.descendants().filter(|other| other.parent() != label.parent()) {
                let areas = match other.attribute("class") {
                    Some("label" | "shape") if other.has_tag_name("rect") => vec![area(other)],
                    Some("line") => segments(other),
                    _ => continue,
                };
                assert!(!areas.iter().any(|it| overlap(own, *it)), "{label:?} meets {other:?}");
            }
        }
    }
}

#[test]
fn five_hundred_steps_reuse_lanes_and_stay_narrow() {
    let svg = draw::svg(&load(&chain(500, 3)));
    let svg = Document::parse(&svg).unwrap();
    assert_eq!(of_class(&svg, "node gate").count(), 500);
    let [left, _, right, _] = area(of_class(&svg, "canvas").next().unwrap());
    assert!(right - left < 700, "{}", right - left);
}

#[test]
fn the_alerter_follows_the_end_and_each_kind_says_what_it_holds() {
    insta::assert_snapshot!(draw::mermaid(&load(COMPOSED)), @r#"
    flowchart TD
        n0(["start"])
        n1("each<br>flow: each<br>steps: write, rest<br>for each item, max 3")
        n2{{"both<br>parallel<br>size #40;check: command, 1 rule#41;<br>voice #40;role: reviewer#41;"}}
        n3[/"pause<br>sleep: 2s"/]
        n4[/"post<br>http: GET"/]
        n5(["end"])
        n6[/"alerter<br>email"/]
        n0 --> n1
        n1 --> n2
        n2 -->|"proceed"| n4
        n2 ==>|"retry · max 2"| n3
        n2 -.->|"retry exhausted"| n5
        n3 --> n1
        n4 --> n5
        n5 -.->|"if failed or escalated"| n6
    "#);
    let svg = draw::svg(&load(COMPOSED));
    let svg = Document::parse(&svg).unwrap();
    let effects: Vec<_> =
        of_class(&svg, "node effect").filter_map(|node| node.attribute("data-step")).collect();
    assert_eq!(effects, ["pause", "post", "alerter"]);
}

#[test]
fn an_inline_drawing_has_no_style_and_marks_how_far_a_run_has_come() {
    let progress = draw::Progress {
        current: ["write"].into(),
        finished: ["write", "facts"].into(),
        taken: [("write", "facts", false), ("facts", "write", false)].into(),
    };
    let svg = draw::inline_svg(&load(TWO_GATES), &progress);
    assert!(!svg.contains("<style"));
    let svg = Document::parse(&svg).unwrap();
    let marks = svg.descendants().filter(|node| node.has_attribute("data-progress")).map(|node| {
        let keys = ["data-from", "data-to", "data-step", "data-progress"];
        keys.iter().filter_map(|key| node.attribute(*key)).collect::<Vec<_>>().join(" ")
    });
    assert_eq!(
        marks.collect::<Vec<_>>(),
        ["write done", "write facts done", "facts write done", "write current", "facts done"]
    );
}
