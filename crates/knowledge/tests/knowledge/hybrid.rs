//! Searching by meaning as well as by words.

use std::fs;
use std::sync::Mutex;

use async_trait::async_trait;
use redraft_knowledge::{EmbedError, Embedder};

use crate::folder::{ALL, Folder};

/// Gives a dimension to each group of words that mean the same, and keeps what it is sent.
struct Thesaurus {
    model: &'static str,
    groups: &'static [&'static str],
    sent: Mutex<Vec<String>>,
}

impl Thesaurus {
    fn named(model: &'static str) -> Self {
        Self { model, groups: &["car automobile", "dog hound"], sent: Mutex::default() }
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.sent.lock().expect("the list"))
    }
}

#[async_trait]
impl Embedder for Thesaurus {
    fn model(&self) -> &str {
        self.model
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        if texts.iter().any(|text| text == "refused") {
            return Err("over quota".into());
        }
        self.sent.lock().expect("the list").extend_from_slice(texts);
        let has = |text: &str, group: &str| f32::from(group.split(' ').any(|it| text.contains(it)));
        Ok(texts.iter().map(|text| self.groups.iter().map(|it| has(text, it)).collect()).collect())
    }
}

async fn embedded(folder: &Folder, model: &Thesaurus) -> usize {
    folder.open().await.update(Some(model)).await.expect("an update").embedded
}

async fn files(folder: &Folder, model: &Thesaurus, query: &str) -> Vec<String> {
    let found = folder.open().await.search(query, ALL, Some(model)).await.expect("a search");
    found.into_iter().map(|passage| passage.file).collect()
}

#[tokio::test]
async fn what_both_searches_find_comes_first() {
    let texts = [("1.md", "red car"), ("2.md", "blue car"), ("3.md", "red"), ("4.md", "dog")];
    let (folder, model) = (Folder::of(&texts), Thesaurus::named("small"));
    assert_eq!(folder.search("automobile").await, []);
    let mut found = files(&folder, &model, "red automobile").await;
    found[1..].sort();
    assert_eq!(found, ["1.md", "2.md", "3.md"]);
    model.take();
    assert_eq!(files(&folder, &model, " ").await, [""; 0]);
    assert_eq!(model.take(), [""; 0]);
}

#[tokio::test]
async fn only_new_passages_are_embedded() {
    let folder = Folder::of(&[("a.md", "# One\ncar\n# Two\ndog")]);
    let (small, large) = (Thesaurus::named("small"), Thesaurus::named("vendor/large"));
    assert_eq!(embedded(&folder, &small).await, 2);
    small.take();
    folder.write("a.md", "# One\ncar\n# Two\nhound");
    folder.write("copy.md", "# Two\nhound");
    assert_eq!(embedded(&folder, &small).await, 1);
    assert_eq!(small.take(), ["Two\n\nhound"]);
    assert_eq!(embedded(&folder, &large).await, 2);
    assert_eq!(embedded(&folder, &small).await, 0);
}

#[test]
fn callers_at_once_pay_once_and_do_not_starve_each_other() {
    let (folder, model) = (Folder::of(&[("a.md", "car")]), Thesaurus::named("small"));
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(1).build();
    let callers = (0..8).map(|_| embedded(&folder, &model));
    runtime.unwrap().block_on(futures_util::future::join_all(callers));
    assert_eq!(model.take(), ["car"]);
}

#[tokio::test]
async fn a_model_swapped_under_its_name_is_noticed_by_its_width() {
    let (folder, old) = (Folder::of(&[("a.md", "car")]), Thesaurus::named("local"));
    embedded(&folder, &old).await;
    let new = Thesaurus { groups: &["cat", "dog", "car automobile"], ..old };
    assert_eq!(files(&folder, &new, "automobile").await, ["a.md"]);
}

#[tokio::test]
async fn a_failure_keeps_what_was_paid_for() {
    let sections: Vec<_> = (0..64).map(|number| format!("# {number}\ncar\n")).collect();
    let (folder, model) = (Folder::of(&[("a.md", &sections.concat())]), Thesaurus::named("small"));
    folder.write("b.md", "refused");
    let error = folder.open().await.update(Some(&model)).await.unwrap_err();
    assert_eq!(error.to_string(), "cannot embed with small: over quota");
    fs::remove_file(folder.path("b.md")).unwrap();
    embedded(&folder, &model).await;
    assert_eq!(model.take().len(), 64);
}

#[tokio::test]
async fn an_answer_that_is_no_vector_is_an_error() {
    let model = Thesaurus { groups: &[], ..Thesaurus::named("small") };
    let error = Folder::of(&[("a.md", "car")]).open().await.update(Some(&model)).await;
    assert!(error.unwrap_err().to_string().contains("a vector that is empty"));
}

#[tokio::test]
async fn damage_costs_only_the_vectors_that_it_touches() {
    let folder = Folder::of(&[("a.md", "car"), ("b.md", "dog")]);
    let model = Thesaurus::named("small");
    embedded(&folder, &model).await;
    for path in folder.stored() {
        let bytes = fs::read(&path).unwrap();
        fs::write(path, &bytes[..bytes.len() - 1]).unwrap();
    }
    assert_eq!(embedded(&folder, &model).await, 1);
    assert_eq!(files(&folder, &model, "hound").await, ["b.md"]);
}

#[tokio::test]
async fn vectors_of_old_passages_do_not_pile_up() {
    let (folder, model) = (Folder::of(&[("a.md", "car")]), Thesaurus::named("small"));
    for text in ["car 1", "car 2", "car 3", "car 4", "car 1"] {
        folder.write("a.md", text);
        assert_eq!(embedded(&folder, &model).await, 1);
    }
    assert_eq!(embedded(&folder, &model).await, 0);
}
