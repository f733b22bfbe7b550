//! What is read of Markdown, text and HTML, and what is left out.

use std::fs::File;

use redraft_knowledge::{Knowledge, Reason};

use crate::folder::{ALL, Folder};

const HANDBOOK: &str = "---
title: \"Staff handbook\"
---
# Leave

## Parental *leave*

Parents get 26 weeks at the café.

```sh
# not a heading
```

<!-- secret: ask legal -->

Equipment
=========

Laptops last three years.

# Glossary
";

#[tokio::test]
async fn markdown_is_cut_at_its_headings() {
    let folder = Folder::of(&[("hr/Rules.MD", HANDBOOK)]);
    let found = folder.search("parental").await;
    assert_eq!(found[0].source(), "hr/Rules.MD, Staff handbook > Leave > Parental leave");
    assert_eq!(found[0].text, "Parents get 26 weeks at the café.\n\n```sh\n# not a heading\n```");
    assert_eq!(folder.sources("laptop").await, ["hr/Rules.MD, Staff handbook > Equipment"]);
    assert_eq!(folder.search("glossary").await[0].text, "Glossary");
    assert_eq!(folder.search("staff").await.len(), 3);
    assert_eq!(folder.search("secret").await, []);
}

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved() {
    let expected = Folder::of(&[("a.md", HANDBOOK)]).search("staff").await;
    let marked = format!("\u{feff}{}", HANDBOOK.replace('\n', "\r\n"));
    for bytes in [
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        HANDBOOK.replace('\n', "\r").into_bytes(),
    ] {
        let folder = Folder::of(&[]);
        folder.write("a.md", bytes);
        assert_eq!(folder.search("staff").await, expected);
    }
}

#[tokio::test]
async fn html_gives_what_a_reader_sees() {
    let page = "<title>Shop</title><style>p { secret: 1 }</style><nav>secret</nav>
        <h1>Shop</h1><h2>Fish &amp; <em>chips</em><a href='#'>¶</a></h2>
        <p>Fresh
           <b>cod</b>.<br>Daily.<script>secret()</script><p hidden>secret</p>
        <ul><li><p>Salt</p><li>Vinegar</ul>
        <table><tr><th>Size<th>Price<tr><td><p>Large</p><td>£9</table>";
    let folder = Folder::of(&[("shop.HTM", page)]);
    let found = folder.search("cod").await;
    assert_eq!(found[0].source(), "shop.HTM, Shop > Fish & chips");
    let text = "Fresh cod.\nDaily.\n\n- Salt\n\n- Vinegar\n\n| Size | Price\n| Large | £9";
    assert_eq!(found[0].text, text);
    assert_eq!(folder.search("secret").await, []);
}

#[tokio::test]
async fn deep_nesting_is_read_or_refused() {
    let (html, markdown) = ("<span>".repeat(1_900) + "pearl", ">".repeat(50_000) + " pearl");
    let folder = Folder::of(&[("a.html", &html), ("b.md", &markdown)]);
    folder.write("c.html", "<div>".repeat(200_000));
    let refused = ("c.html".into(), Reason::TooLarge("2000 nested elements".into()));
    assert_eq!(folder.skipped().await, [refused]);
    assert_eq!(folder.search("pearl").await.len(), 2);
}

#[tokio::test]
async fn each_part_of_a_long_table_has_its_head() {
    let rows: Vec<_> = (0..300).map(|row| format!("| part{row} | {row} |")).collect();
    let table = format!("| Part | Price |\n|---|---|\n{}", rows.join("\n"));
    let found = Folder::of(&[("a.md", &table)]).search("part250").await;
    assert!(found[0].text.starts_with("| Part | Price |\n|---|---|\n"), "{found:?}");
    assert!(found[0].text.contains("| part250 | 250 |"));
}

#[tokio::test]
async fn passages_are_small_and_lose_nothing() {
    let mut random = fastrand::Rng::with_seed(7);
    let pieces = ["word", "é", "語", "。", ". ", " ", "\n", "\n\n", "\u{1b}", "🙂"];
    for _ in 0..10 {
        let pieces = &pieces[..random.usize(1..=pieces.len())];
        let text: String = (0..4_000).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let found = Folder::of(&[("notes.txt", &text)]).search("notes").await;
        assert!(found.iter().all(|it| it.text.len() <= 1_200 && !it.text.contains('\u{1b}')));
        let visible = |text: &str| text.chars().filter(|&letter| letter > ' ').count();
        assert_eq!(found.iter().map(|it| visible(&it.text)).sum::<usize>(), visible(&text));
    }
}

#[tokio::test]
async fn every_file_left_out_is_named_on_every_update() {
    let folder = Folder::of(&[
        (".git/notes.md", "secret"),
        (".notes.md", "secret"),
        ("blank.md", " \n"),
        ("photo.png", "secret"),
        ("zeros.txt", "secret\0"),
    ]);
    folder.write("latin.txt", b"secret caf\xe9");
    File::create(folder.path("huge.txt")).unwrap().set_len(33 << 20).unwrap();
    let expected = [
        (".git", Reason::Hidden),
        (".notes.md", Reason::Hidden),
        ("blank.md", Reason::Empty),
        ("huge.txt", Reason::TooLarge("32 MiB".into())),
        ("latin.txt", Reason::NotText),
        ("photo.png", Reason::UnknownKind),
        ("zeros.txt", Reason::NotText),
    ];
    let expected = expected.map(|(file, reason)| (file.to_owned(), reason));
    assert_eq!(folder.skipped().await, expected);
    assert_eq!(folder.skipped().await, expected);
    assert_eq!(folder.search("secret").await, []);
}

#[cfg(unix)]
#[tokio::test]
async fn links_are_not_followed() {
    let folder = Folder::of(&[("../outside/key.md", "secret"), (".env", "secret")]);
    for (link, target) in [("a.md", "../outside/key.md"), ("b", "../outside"), ("c.txt", ".env")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    let links = ["a.md", "b", "c.txt"].map(|file| (file.to_owned(), Reason::Link));
    assert_eq!(folder.skipped().await[1..], links);
    assert_eq!(folder.search("secret").await, []);
}

#[tokio::test]
async fn an_index_within_the_folder_is_not_read() {
    let folder = Folder::of(&[("a.md", "pearl")]);
    let knowledge = Knowledge::open(folder.path(""), folder.path("cache")).await.unwrap();
    assert_eq!(knowledge.search("pearl", ALL, None).await.unwrap().len(), 1);
    assert_eq!(knowledge.update(None).await.unwrap().skipped, []);
}

#[tokio::test]
async fn a_folder_that_is_not_one_is_named() {
    let folder = Folder::of(&[("a.md", "pearl")]);
    for name in ["missing", "a.md"] {
        let error = Knowledge::open(folder.path(name), folder.indexes()).await.unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
}
