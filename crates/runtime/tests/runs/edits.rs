//! `revise: edits`.

use redraft_runtime::{Line, Scripted, Verdict, json};

use crate::{GATED, builder, ending, load, run};

fn edits(pairs: &[(&str, &str)]) -> Line {
    json!({ "edits": pairs.iter().map(|(find, replace)| json!({ "find": find, "replace": replace })).collect::<Vec<_>>() }).into()
}

async fn revised(writer: &str, replies: impl IntoIterator<Item = Line>) -> String {
    let model = Scripted::new()
        .step("writer", replies)
        .step("reviewer", [Verdict::retry("Typo."), Verdict::proceed()]);
    ending(
        &run(
            &GATED.replace("role: writer", &format!("role: writer, revise: edits{writer}")),
            &model,
        )
        .await,
    )
}

#[tokio::test]
async fn edits_change_only_what_they_name() {
    let replies = ["Teh tea is hot.".into(), edits(&[("Teh", "The"), (" hot", " warm")])];
    assert_eq!(revised("", replies).await, r#"completed approved "The tea is warm." in 4 calls"#);
}

#[tokio::test]
async fn edits_that_do_not_apply_fall_back_to_a_rewrite() {
    for pairs in [&[("coffee", "tea")][..], &[("aa", "b")], &[("", "b")], &[("aaa tea", " ")], &[]]
    {
        let replies = ["aaa tea".into(), edits(pairs), "Rewritten".into()];
        assert_eq!(
            revised("", replies).await,
            r#"completed approved "Rewritten" in 5 calls"#,
            "{pairs:?}"
        );
    }
}

#[tokio::test]
async fn the_bound_counts_the_repairs_of_edits_and_of_the_rewrite() {
    let replies = ["A", "junk", "junk", "junk", "", "", "B"].map(Line::from);
    assert_eq!(revised("", replies).await, r#"completed approved "B" in 9 calls"#);
    assert_eq!(
        load(builder(), &GATED.replace("role: writer", "role: writer, revise: edits"))
            .1
            .bound()
            .calls,
        3 * (6 + 3)
    );
}

#[tokio::test]
async fn an_edited_structured_draft_must_still_fit_its_fields() {
    let (writer, first) = (", output: { title: string }", || json!({ "title": "Teh" }).into());
    assert_eq!(
        revised(writer, [first(), edits(&[("Teh", "The")])]).await,
        r#"completed approved {"title":"The"} in 4 calls"#
    );
    let replies = [first(), edits(&[("\"Teh\"", "7")]), json!({ "title": "New" }).into()];
    assert_eq!(revised(writer, replies).await, r#"completed approved {"title":"New"} in 5 calls"#);
}
