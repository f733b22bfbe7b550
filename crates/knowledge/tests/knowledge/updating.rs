//! Keeping the index true to its folder.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Duration;

use futures_util::future::join_all;
use redraft_knowledge::{Knowledge, Report};

use crate::folder::{ALL, Folder};

#[tokio::test]
async fn an_update_reports_what_changed() {
    let folder = Folder::of(&["a.md", "b.md", "c.md", "d.md"].map(|name| (name, "old")));
    let knowledge = folder.open().await;
    assert_eq!(knowledge.update(None).await.unwrap().added.len(), 4);
    folder.write("a.md", "old");
    folder.write("b.md", "new");
    fs::rename(folder.path("c.md"), folder.path("e.md")).unwrap();
    folder.write("d.md", "");

    let report = knowledge.update(None).await.unwrap();
    assert_eq!(report.added, ["e.md"]);
    assert_eq!(report.changed, ["b.md"]);
    assert_eq!(report.removed, ["c.md", "d.md"]);
    assert_eq!(folder.sources("old").await.len(), 2);
    assert_eq!(folder.sources("new").await, ["b.md"]);
    let standing = Report { files: 3, passages: 3, skipped: report.skipped, ..Report::default() };
    assert_eq!(folder.open().await.update(None).await.unwrap(), standing);
}

#[cfg(unix)]
#[tokio::test]
async fn an_edit_that_keeps_the_size_and_date_is_seen() {
    let folder = Folder::of(&[("a.md", "old")]);
    let date = fs::metadata(folder.path("a.md")).unwrap().modified().unwrap();
    // Until then a file is too new for its times to be trusted.
    let settle = || tokio::time::sleep(Duration::from_millis(2_100));
    settle().await;
    assert_eq!(folder.sources("old").await, ["a.md"]);
    folder.write("a.md", "new");
    File::open(folder.path("a.md")).unwrap().set_modified(date).unwrap();
    settle().await;
    assert_eq!(folder.sources("new").await, ["a.md"]);
}

#[tokio::test]
async fn a_search_sees_what_another_process_indexed() {
    let folder = Folder::of(&[("a.md", "old")]);
    let knowledge = folder.open().await;
    knowledge.update(None).await.unwrap();
    folder.write("a.md", "new");
    folder.open().await.update(None).await.unwrap();
    assert_eq!(knowledge.update(None).await.unwrap().changed, [""; 0]);
    assert_eq!(knowledge.search("new", ALL, None).await.unwrap().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_callers_index_each_file_once() {
    let folder = Folder::of(&[("a.md", "pearl"), ("b.md", "pearl")]);
    let handles = join_all((0..4).map(|_| folder.open())).await;
    let runs = handles.iter().cycle().take(400).cloned().map(|knowledge| {
        tokio::spawn(async move {
            let report = knowledge.update(None).await.unwrap();
            assert_eq!(knowledge.search("pearl", ALL, None).await.unwrap().len(), 2);
            report.added.len()
        })
    });
    assert_eq!(join_all(runs).await.into_iter().map(Result::unwrap).sum::<usize>(), 2);
}

#[tokio::test]
async fn damage_to_any_stored_file_is_mended() {
    let folder = Folder::of(&[("a.md", "pearl")]);
    let expected = folder.search("pearl").await;
    let damages: [fn(&mut Vec<u8>); 3] =
        [Vec::clear, |it| it[0] ^= 0xff, |it| it.truncate(it.len() / 2)];
    for damage in damages {
        for place in 0..folder.stored().len() {
            let path = &folder.stored()[place];
            let mut bytes = fs::read(path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
            assert_eq!(folder.search("pearl").await, expected, "{path:?}");
        }
    }
}

#[tokio::test]
async fn an_index_deleted_while_open_is_rebuilt() {
    let folder = Folder::of(&[("a.md", "pearl")]);
    let knowledge = folder.open().await;
    knowledge.update(None).await.unwrap();
    fs::remove_dir_all(folder.indexes()).unwrap();
    assert_eq!(knowledge.update(None).await.unwrap().added, ["a.md"]);
}

#[tokio::test]
async fn processes_killed_in_mid_update_leave_a_true_index() {
    const NAME: &str = "updating::processes_killed_in_mid_update_leave_a_true_index";
    if let Some(root) = std::env::var_os("KNOWLEDGE_TEST_ROOT").map(std::path::PathBuf::from) {
        let knowledge = Knowledge::open(root.join("docs"), root.join("indexes")).await.unwrap();
        for round in 0..1_000 {
            fs::write(root.join(format!("docs/{}.md", round % 20)), format!("pearl {round}"))
                .unwrap();
            knowledge.update(None).await.unwrap();
        }
        return;
    }
    let folder = Folder::of(&[]);
    for wait in [30, 70, 150, 300] {
        let mut test = Command::new(std::env::current_exe().unwrap());
        test.arg(NAME).env("KNOWLEDGE_TEST_ROOT", folder.0.path()).stdout(Stdio::null());
        let children = [test.spawn().unwrap(), test.spawn().unwrap()];
        tokio::time::sleep(Duration::from_millis(wait)).await;
        for mut child in children {
            child.kill().unwrap();
            child.wait().unwrap();
        }
        let files = fs::read_dir(folder.path("")).unwrap();
        let texts = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
        let mut expected: Vec<_> = texts.filter(|text| !text.is_empty()).collect();
        let mut found: Vec<_> =
            folder.search("pearl").await.into_iter().map(|it| it.text).collect();
        expected.sort();
        found.sort();
        assert_eq!(found, expected);
    }
}
