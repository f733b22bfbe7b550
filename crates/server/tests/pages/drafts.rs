//! How drafts are rendered, and their changes marked.

use redraft_runtime::{Line, Scripted, Verdict, json};

use crate::site::{Page, REVIEWED, SIGNED, Site};

/// The page of a run whose first draft is sent back, and whose second passes.
async fn revised(flow: &str, drafts: [impl Into<Line>; 2]) -> Page {
    let verdicts = [Verdict::retry("Say *when*."), Verdict::proceed()];
    let model = Scripted::new().step("write", drafts).step("review", verdicts);
    let site = Site::new(&[("essay", flow)], model).await;
    site.page(&site.run("essay", "On tides").await).await
}

#[tokio::test]
async fn changes_are_marked_within_the_rendered_draft_and_verdicts_stand_beside_it() {
    let page = revised(REVIEWED, [
        "# Tides\n\nThe sea comes in **very often** along this coast, say the café's guests.\n\n- boots\n- a map",
        "# Tides\n\nThe sea comes in **twice daily** along this coast, say the café's guests.\n\n- boots\n- a map\n- `tide.pdf`",
    ]).await;
    assert_eq!(page.texts(".draft h3"), ["Draft 2", "Draft 1"]);
    assert_eq!(page.texts(".draft h4"), ["Tides", "Tides"]);
    assert_eq!(page.texts("del"), ["very often"]);
    assert_eq!(page.texts("ins"), ["twice daily", "tide.pdf"]);
    assert_eq!(page.texts("strong ins, li code ins").len(), 2);
    assert_eq!(page.texts(".draft .toned"), ["Passed", "Sent back"]);
    assert_eq!(page.texts(".verdicts em"), ["when"]);
    assert_eq!(page.texts(".standing .pill"), ["Approved"]);
}

#[tokio::test]
async fn removed_paragraphs_stand_apart_from_the_heading_after_them() {
    let kept = "# Tides\n\nThe sea comes in twice a day along this coast.";
    let page = revised(REVIEWED, [&format!("Hello!\n\nSo <b>glad</b>.\n\n{kept}"), kept]).await;
    assert_eq!(page.texts(".prose > del"), ["Hello!So <b>glad</b>."]);
    assert_eq!(page.texts(".draft h4"), ["Tides", "Tides"]);
}

#[tokio::test]
async fn a_structured_draft_is_its_fields_each_with_its_own_changes() {
    let flow = REVIEWED
        .replace("role: writer", "role: writer, output: { page_title: string, words: integer }");
    let drafts = [7, 9].map(|words| json!({ "page_title": "Tides", "words": words }));
    let page = revised(&flow, drafts).await;
    assert_eq!(page.texts(".draft:has(.tag) dt"), ["Page title", "Words"]);
    assert_eq!([page.texts("del"), page.texts("ins")], [["7"], ["9"]]);
}

#[tokio::test]
async fn an_image_is_a_link_and_a_link_leads_only_to_the_web() {
    let draft = "![a chart](https://example.com/a.png) [run](javascript:alert(1)) [here](/v1/runs)";
    let page = revised(REVIEWED, [draft, "Plain."]).await;
    assert!(page.texts("img").is_empty());
    assert_eq!(page.texts(".draft a[href]"), ["Image: a chart"]);
    assert_eq!(page.attributes(".draft a[href]", "rel"), ["noopener noreferrer"]);
}

#[tokio::test]
async fn a_long_rewrite_says_so_and_deep_nesting_keeps_its_text() {
    let deep = format!("{} The bottom.", ">".repeat(5_000));
    let page = revised(REVIEWED, ["Some other words. ".repeat(20), deep]).await;
    assert_eq!(page.texts(".rewritten").len(), 1);
    assert_eq!(page.texts("blockquote"), ["The bottom."; 24]);
}

#[tokio::test]
async fn nothing_that_markdown_would_hide_is_left_out() {
    let draft = "[a]: /one 'two'\n[a]: /three\n\nSee [this](https://example.com/four \"five\") and \
        ![that](/b 'six').\n\n```seven <b>eight</b>\ncode\n```\n\n| h |\n|---|\n| c | nine |\n\n\
        > [ten]: /c\n\n1. first\n500. second\n\n[//]: # (eleven)";
    let model = Scripted::new().step("write", [draft]);
    let site = Site::new(&[("signed", SIGNED)], model).await;
    for path in [&*site.run("signed", "Tides").await, "/inbox"] {
        let page = site.page(path).await;
        let shown = page.texts(".prose").concat();
        for words in "one two three four five six seven <b>eight</b> nine ten eleven".split(' ') {
            assert!(shown.contains(words), "no {words} in {shown}");
        }
        assert_eq!(page.attributes(".prose ol li", "value"), ["1", "500"]);
        assert_eq!(page.texts(".prose ol li"), ["first", "second"]);
    }
}

#[tokio::test]
async fn an_image_is_shown_and_can_be_approved_but_not_edited() {
    let model = Scripted::new().step("write", [Line::image(30, 20, 0)]);
    let site = Site::new(&[("art", &SIGNED.replace("writer", "illustrator"))], model).await;
    let page = site.page(&site.run("art", "A tide").await).await;

    for page in [&page, &site.page("/inbox").await] {
        assert!(page.attributes("img.picture", "data-image")[0].contains("/images/"));
        assert_eq!(page.texts(".choices summary"), ["Reject"]);
    }
    assert_eq!(page.attributes("img.picture", "alt"), ["30x20 image"]);
}

#[tokio::test]
async fn a_change_of_direction_is_spelled_out() {
    let page = revised(REVIEWED, ["Pay 19.", "Pay \u{202e}19."]).await;
    assert!(page.texts(".prose")[0].contains(r"\u202e"));
}
