//! Queries, and what they find.

use redraft_knowledge::{Limits, Query};

use crate::folder::{ALL, Folder};

fn shop() -> Folder {
    Folder::of(&[
        ("returns.txt", "Refunds are paid within 14 days."),
        ("shipping.txt", "Parcels leave within 2 days."),
        ("fr.txt", "Le café est fermé à Noël. Straße."),
        ("ru.txt", "Доставка занимает два дня."),
        ("hi.txt", "वापसी चौदह दिन में होती है"),
        ("zh.txt", "退款将在十四天内支付。"),
        ("ja.txt", "東京の倉庫からiPhoneケースを発送します。"),
        ("ko.txt", "배송은 이틀 걸립니다."),
    ])
}

#[tokio::test]
async fn words_match_in_any_script_and_form() {
    let folder = shop();
    for (query, file) in [
        ("When is my refund paid?", "returns.txt"),
        ("shipping", "shipping.txt"),
        ("CAFE", "fr.txt"),
        ("noe\u{308}l", "fr.txt"),
        ("strasse", "fr.txt"),
        ("доставка", "ru.txt"),
        ("चौदह", "hi.txt"),
        ("怎么退款？", "zh.txt"),
        ("倉庫はどこですか", "ja.txt"),
        ("ｹｰｽ", "ja.txt"),
        ("iphone", "ja.txt"),
        ("배송", "ko.txt"),
    ] {
        assert_eq!(folder.sources(query).await, [file], "{query}");
    }
}

#[tokio::test]
async fn no_text_is_syntax() {
    let folder = shop();
    for query in ["\"refund", "-refund", "NOT refund", "x:refund^3 AND (", "refund*~\\\0"] {
        assert_eq!(folder.sources(query).await, ["returns.txt"], "{query}");
    }
    for query in ["", " \n", "*", "🙂", "what is the", "zebra", &"x".repeat(100_000)] {
        assert_eq!(folder.search(query).await, []);
    }
}

#[tokio::test]
async fn a_long_query_is_led_by_its_telling_words() {
    let folder = shop();
    let common: Vec<_> = (0..400).map(|number| format!("w{number}")).collect();
    for number in 0..40 {
        folder.write(&format!("{number}.txt"), common[number % 4 * 100..][..100].join(" "));
    }
    let query = format!("{} refunds", common.join(" ").repeat(110));
    assert!(query.len() > 200_000);
    assert!(folder.sources(&query).await.len() > 8);
    let once = format!("{} refunds", common.join(" "));
    assert!(folder.sources(&once).await.contains(&"returns.txt".into()), "the rare word is kept");
    let repeated = format!("{} refunds paid within 14 days", "w1 ".repeat(70_000));
    assert_eq!(folder.sources(&repeated).await[0], "returns.txt");
}

#[tokio::test]
async fn the_background_counts_for_less_than_the_subject() {
    let folder = shop();
    let knowledge = folder.open().await;
    for (subject, expected) in
        [("refunds", vec!["returns.txt", "shipping.txt"]), ("", vec!["shipping.txt"])]
    {
        let query = Query { subject, background: "Say when parcels leave." };
        let found = knowledge.search(query, ALL, None).await.unwrap();
        assert_eq!(found.iter().map(|it| &it.file).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn results_keep_within_their_limits() {
    let folder = Folder::of(&[("a.txt", "é pearl"), ("b.txt", "é pearl"), ("c.txt", "é pearl")]);
    let knowledge = folder.open().await;
    for (passages, bytes, expected) in [
        (2, 100, vec!["é pearl"; 2]),
        (9, 23, vec!["é pearl"; 2]),
        (9, 4, vec!["é p"]),
        (9, 1, vec![]),
        (0, 100, vec![]),
    ] {
        let found = knowledge.search("pearl", Limits { passages, bytes }, None).await.unwrap();
        assert_eq!(found.iter().map(|it| &it.text).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn the_order_does_not_depend_on_the_folders_history() {
    let mut random = fastrand::Rng::with_seed(7);
    let folder = Folder::of(&[]);
    let edited = folder.open().await;
    for _ in 0..12 {
        for _ in 0..20 {
            let words: Vec<_> =
                (0..random.u8(1..9)).map(|_| format!("w{}", random.u8(..9))).collect();
            folder.write(&format!("{}.txt", random.u8(..60)), words.join(" "));
        }
        edited.update(None).await.unwrap();
    }
    std::fs::remove_dir_all(folder.indexes()).unwrap();
    for query in ["w1", "w2 w3", "w4 w5 w6 w7 w4"] {
        assert_eq!(edited.search(query, ALL, None).await.unwrap(), folder.search(query).await);
    }
}

#[tokio::test]
async fn a_common_word_finds_every_passage_that_has_it() {
    let sections: Vec<_> = (0..500).map(|number| format!("# {number}\npearl\n")).collect();
    let folder = Folder::of(&[("a.md", &sections.concat()), ("b.md", &sections[..9].concat())]);
    assert_eq!(folder.search("pearl").await.len(), 509);
    std::fs::remove_file(folder.path("b.md")).unwrap();
    assert_eq!(folder.search("pearl").await.len(), 500);
}
