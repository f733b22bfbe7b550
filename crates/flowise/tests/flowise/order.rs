//! Loops, fan-out, joins and people.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use redraft_runtime::{Answer, Scripted};
use serde_json::json;

use crate::drawing::{Drawing, assert_told, mention};
use crate::running::{chosen, counting, run};

#[tokio::test]
async fn a_loop_of_n_runs_its_body_n_times_and_returns_the_work() {
    for (count, runs) in [(json!(1), 1), (json!("3"), 3), (json!(""), 5)] {
        let drawing = Drawing::new().llms("a").jump("again", "a", count).wired("start>a>again");
        assert_eq!(drawing.run(counting()).await.ending(), format!("escalated a{runs}"));
    }
}

#[tokio::test]
async fn each_loop_node_has_one_count_of_its_own() {
    let team = Drawing::new().chooser("boss").llms("a b").jump("x", "boss", 3);
    let own = team.clone().jump("y", "boss", 3).wired("start>boss:0>a>x boss:1>b>y");
    let shared = team.wired("start>boss:0>a>x boss:1>b>x");
    for (drawing, workers) in [(own, "a b a b a"), (shared, "a b a")] {
        let ran = drawing.run(counting().step("boss", chosen("01010"))).await;
        assert_eq!(ran.order().replace("boss ", ""), workers);
    }
}

#[tokio::test]
async fn a_spent_loop_returns_the_work_and_not_the_choice() {
    let drawing = Drawing::new()
        .llms("a")
        .chooser("good")
        .jump("again", "a", 2)
        .reply("done", "Done: {{ a }}");
    let drawing =
        drawing.wired("start>a>good:0>again good:1>done").set("again", "fallbackMessage", "Sorry");
    assert_told(&drawing.import(), "fallback message");
    for (choices, ending) in [("00", "escalated a2"), ("01", "completed Done: a2")] {
        assert_eq!(drawing.run(counting().step("good", chosen(choices))).await.ending(), ending);
    }
}

#[tokio::test]
async fn the_counters_count_as_flowises_do() {
    let message = "{{ loop_count }}/{{ runtime_messages_length }}";
    let drawing = Drawing::new().llms("a").set("a", "llmUserMessage", message).jump("x", "a", 3);
    let one = drawing.clone().wired("start>a>x");
    let two = drawing.chooser("c").jump("y", "a", 2).wired("start>a>c:0>x c:1>y");
    for (drawing, expected) in [(one, "0/0 1/1 2/2"), (two, "0/0 1/1 2/2 1/3")] {
        let ran = drawing.run(counting().step("c", chosen("0011"))).await;
        let calls = ran.calls().into_iter().filter(|call| &*call.step == "a");
        let counts: Vec<_> =
            calls.map(|call| call.messages[1].content.to_string()[..3].to_owned()).collect();
        assert_eq!(counts.join(" "), expected);
    }
}

#[tokio::test]
async fn paths_take_turns_and_a_join_waits_for_both() {
    let drawing = Drawing::new().llms("a b c join").wired("start>a>b>join start>c>join");
    let ran = drawing.run(counting()).await;
    assert_eq!((&*ran.order(), &*ran.ending()), ("a c b join", "completed join4"));
    assert!(ran.message(1, 1).contains("a1"), "a later path sees an earlier one's reply");
}

#[tokio::test]
async fn a_join_below_a_decision_runs_twice_and_its_name_means_the_latest() {
    let drawing = Drawing::new().chooser("c").llms("a x y join").reply("done", &mention("join"));
    let drawing = drawing.wired("start>c:0>a>x>join>done a>y>join");
    assert_told(&drawing.import(), "a copy of `join`");
    let ran = drawing.run(counting().step("c", chosen("0"))).await;
    assert_eq!((&*ran.order(), &*ran.ending()), ("c a x y join join", "completed join_25"));
}

#[test]
fn what_flowise_never_ran_or_ran_oddly_is_named() {
    let both = Drawing::new().chooser("c").llms("a lone").wired("start>c:0>a c:1>a").import();
    assert_told(&both, "The node `a` is left out");
    assert_told(&both, "The node `lone` is left out");
    assert_told(&both, "the way to `a` is not as it was drawn");
    assert_told(&Drawing::new().chooser("c").llms("a").wired("start>c:0>a").import(), "output 1");
}

#[tokio::test]
async fn a_person_can_reject_past_the_loops_count_and_is_heard() {
    let drawing = Drawing::new().llms("a").node(
        "ok",
        "humanInput",
        json!({ "humanInputDescription": "Send?" }),
    );
    let drawing = drawing
        .jump("again", "a", 2)
        .reply("sent", "Sent {{ a }}")
        .wired("start>a>ok:0>sent ok:1>again");
    let mut ran = drawing.run(counting()).await;
    assert_eq!(&*ran.result.questions[0].text, "a1\n\nSend?");
    for _ in 0..3 {
        ran.answer(Answer::Reject("Warmer.".into())).await;
    }
    assert!(ran.message(1, 1).contains("Warmer."));
    ran.answer(Answer::Approve).await;
    assert_eq!(ran.ending(), "completed Sent a4");
}

#[tokio::test]
async fn the_words_of_an_approval_reach_the_next_step() {
    let asking = json!({ "humanInputEnableFeedback": true });
    let drawing = Drawing::new().llms("a b").node("ok", "humanInput", asking);
    let mut ran = drawing.wired("start>a>ok:0>b").run(counting()).await;
    ran.answer(Answer::ApproveWith("In French.".into())).await;
    assert_eq!(ran.ending(), "completed b2");
    assert!(ran.message(1, 1).contains("In French."));
}

#[tokio::test]
async fn a_rejection_completes_only_where_it_has_a_path_of_its_own() {
    let asking = json!({ "humanInputDescriptionType": "dynamic", "humanInputModelPrompt": "Ask." });
    let drawing = Drawing::new()
        .llms("a")
        .node("ok", "humanInput", asking)
        .reply("yes", "Yes")
        .wired("start>a>ok:0>yes");
    for (drawing, ending) in [
        (drawing.clone().reply("no", "No").wired("ok:1>no"), "completed No"),
        (drawing, "escalated a1"),
    ] {
        let mut ran = drawing.run(counting()).await;
        assert_eq!(&*ran.result.questions[0].text, "ok2");
        ran.answer(Answer::Reject("No.".into())).await;
        assert_eq!(ran.ending(), ending);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Work,
    Choice,
    Loop(usize),
}

/// Source, output and target. Node 0 is the start.
type Edge = (usize, usize, usize);

fn choice(seed: u64, call: usize) -> usize {
    fastrand::Rng::with_seed(seed * 1_000 + call as u64).usize(..2)
}

/// Flowise's engine, run directly: the nodes that call a model, in order.
fn flowise(kinds: &[Kind], edges: &[Edge], seed: u64) -> String {
    let into = |node| edges.iter().filter(move |edge| edge.2 == node).map(|edge| edge.0);
    let decision = |source| {
        std::iter::successors(Some(source), |&it| into(it).next())
            .find(|&it| kinds[it] == Kind::Choice)
    };
    let (mut queue, mut calls) = (VecDeque::from([0]), Vec::new());
    let (mut received, mut arrivals) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::new());
    while let Some(node) = queue.pop_front() {
        let out = edges.iter().filter(|edge| edge.0 == node);
        let untaken = (kinds[node] == Kind::Choice).then(|| 1 - choice(seed, calls.len()));
        let held = out.clone().find(|edge| Some(edge.1) == untaken).map(|edge| edge.2);
        for target in out.map(|edge| edge.2).filter(|target| Some(*target) != held) {
            let got = received.entry(target).or_default();
            got.insert(node);
            let is_met = |source| {
                got.contains(&source)
                    || decision(source)
                        .is_some_and(|it| got.iter().any(|&other| decision(other) == Some(it)))
            };
            if into(target).all(is_met) {
                received.remove(&target);
                queue.push_back(target);
            }
        }
        match kinds[node] {
            Kind::Loop(target) => queue.extend(
                (*arrivals.entry(node).and_modify(|it| *it += 1).or_insert(1) < 3)
                    .then_some(target),
            ),
            _ => calls.extend((node > 0).then(|| format!("n{node}"))),
        }
    }
    calls.join(" ")
}

#[tokio::test]
async fn any_drawing_runs_in_the_order_that_flowises_queue_gives() {
    let mut compared = 0;
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let name = |node| if node == 0 { "start".to_owned() } else { format!("n{node}") };
        let (mut kinds, mut edges, mut drawing) =
            (vec![Kind::Work], Vec::<Edge>::new(), Drawing::new());
        for node in 1..random.usize(3..9) {
            let sources: Vec<_> =
                (0..node).filter(|&it| !matches!(kinds[it], Kind::Loop(_))).collect();
            let count = 1 + usize::from(random.u8(..4) == 0);
            for &source in random.choose_multiple(&sources, count) {
                let output = random.usize(..2);
                edges.push((source, output, node));
                drawing = drawing.wired(&format!("{}:{output}>{}", name(source), name(node)));
            }
            let target = sources[random.usize(..sources.len())];
            let (kind, drawn) = match random.u8(..6) {
                0 if node > 1 => (Kind::Loop(target), drawing.jump(&name(node), &name(target), 3)),
                1 | 2 => (Kind::Choice, drawing.chooser(&name(node))),
                _ => (Kind::Work, drawing.llms(&name(node))),
            };
            kinds.push(kind);
            drawing = drawn;
        }
        let import = match redraft_flowise::import(&drawing.0.to_string(), "test", None) {
            Err(error) if error.to_string().contains("side by side") => continue,
            import => import.unwrap(),
        };
        let mut calls = 0..;
        let model = Scripted::new().otherwise(
            move |_| json!({ "scenario": choice(seed, calls.next().unwrap()).to_string() }),
        );
        let ran = run(&import, model, json!({ "question": "Tea?" })).await;
        assert_eq!(ran.order(), flowise(&kinds, &edges, seed), "seed {seed}\n{}", import.yaml);
        assert_eq!(ran.result.error, None);
        compared += 1;
    }
    assert!(compared > 150, "only {compared} drawings were imported");
}
