//! `show`.

use crate::support::flows::{REVIEW_LOOP, SIGNED};
use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks};

/// A finished run with these two drafts, whose first review needed a repair.
fn revised(first: &str, second: &str) -> Sandbox {
    let server = Server::scripted([
        Reply::text(first),
        Reply::text("Looks fine to me."),
        Reply::verdict("retry", 60, "Name the price."),
        Reply::text(second),
        Reply::verdict("proceed", 90, "Good."),
    ]);
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
    sandbox.run(&[]).exits(0);
    sandbox
}

fn brief(sandbox: &Sandbox) -> String {
    sandbox.redraft(&["show", "last", "--brief"]).exits(0).stdout
}

#[track_caller]
fn assert_in_order(mut text: &str, parts: &[&str]) {
    for part in parts {
        assert_has(text, part);
        text = text.split_once(part).unwrap().1;
    }
}

#[test]
fn a_run_is_told_from_its_inputs_to_its_ending() {
    let sandbox = revised("A cold steel bottle.", "A warm steel bottle. Only $9.");
    let full = sandbox.redraft(&["show", "last"]).exits(0).stdout;
    assert_in_order(
        &full,
        &[
            "request\n  │ A bottle\n",
            "✓ writer  draft 1 · 4 words · on to reviewer · 120 tokens · $0.",
            "  system\n  │ ",
            "  user\n  │ ",
            "  reply · openai/",
            "│ A cold steel bottle.",
            "↻ reviewer  retry · score 60 · on to writer · 2 calls · 240 tokens",
            "│ Looks fine to me.\n  unusable reply\n",
            "system · as above",
            "feedback\n  │ Name the price.",
            "changes from draft 1",
            "│ A [-cold-]{+warm+} steel bottle. {+Only $9.+}\n",
            "── result",
            "completed · approved · 5 calls · 600 tokens",
        ],
    );

    let short = brief(&sandbox);
    assert_in_order(&short, &["Name the price.", "[-cold-]", "completed"]);
    assert_lacks(&short, "system");

    let history = sandbox.redraft(&["show", "last", "--json"]).exits(0).json();
    assert_eq!(history["inputs"]["request"], "A bottle");
    assert_eq!(history["steps"][1]["calls"][0]["reply"], "Looks fine to me.");
    assert_eq!(history["approved"], true);
    sandbox.redraft(&["show", "nonesuch"]).refuses("there is no run `nonesuch`");
}

#[test]
fn of_a_long_draft_only_the_changes_and_their_neighbours_are_shown() {
    let long = (0..30_000).map(|number| format!("w{number}")).collect::<Vec<_>>().join(" ");
    let shown = brief(&revised(&long, &long.replace(" w100 ", " ").replace("w20000", "new")));

    let changes = shown.split_once("{+added+}\n").unwrap().1.split_once("✓").unwrap().0;
    assert_in_order(changes, &["│ … w92 ", "w99 [-w100-] w101", "w108 …\n", "[-w20000-]{+new+}"]);
    assert!(changes.len() < 300, "{changes}");
}

#[test]
fn a_rewrite_is_shown_whole_and_unspaced_text_by_the_character() {
    let rewrite = brief(&revised("A cold steel bottle.", "Drink more, every day."));
    assert_has(&rewrite, "rewritten, and now reads\n  │ Drink more, every day.");
    assert_has(&brief(&revised("这是冷的水瓶。", "这是热的水瓶。")), "这是[-冷-]{+热+}的水瓶。");
}

#[test]
fn questions_answers_and_edits_are_part_of_the_story() {
    let server = Server::scripted([Reply::text("A cold steel bottle.")]);
    let sandbox =
        Sandbox::with_flow(SIGNED).served_by(&server).file("mine", "A cold glass bottle.");
    sandbox.run(&[]).exits(4);
    assert_in_order(
        &brief(&sandbox),
        &["? sign  not answered", "Send it?", "waiting", "--approve"],
    );

    sandbox.redraft(&["resume", "last", "--approve", "--edit", "mine"]).exits(0);
    assert_in_order(&brief(&sandbox), &["✓ sign  proceed", "resumed 2", "[-steel-]{+glass+}"]);
}

#[test]
fn a_transcript_is_not_printed_again_each_round() {
    let flow = "inputs: { request: string }
steps:
  writer: { role: writer, context: transcript, next: [{ when: visits.writer < 4, to: writer, max: 3 }, end] }";
    let drafts = ["first", "second", "third", "fourth"]
        .map(|word| format!("{word} {}", "tea ".repeat(2_500)));
    let server = Server::scripted(drafts.each_ref().map(|draft| Reply::text(draft)));
    let sandbox = Sandbox::with_flow(flow).served_by(&server);
    sandbox.run(&[]).exits(0);

    let shown = sandbox.redraft(&["show", "last"]).exits(0).stdout;
    assert_eq!(shown.matches("user · begins as above").count(), 2);
    // Each is a reply, and then new in one prompt.
    for draft in &drafts[..3] {
        assert_eq!(shown.matches(draft.trim()).count(), 2);
    }
}
