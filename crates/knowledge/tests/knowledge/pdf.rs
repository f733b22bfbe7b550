//! PDFs, good and bad.

use std::process::Command;

use pdf_extract::{
    Dictionary, Document, EncryptionState, EncryptionVersion, Object, Permissions, Stream,
    dictionary,
};
use redraft_knowledge::Reason;

use crate::folder::Folder;

const PICTURE: &str = "/Picture Do";
/// A form that draws itself.
const ENDLESS: &str = "/Endless Do";
/// The extractor panics on a font that is not there.
const DAMAGED: &str = "BT /Missing 12 Tf (lost) Tj ET";

/// Glyphs of a font that does not say what letters they are.
const UNMAPPED: &str = "BT /Glyphs 12 Tf <00010002> Tj ET";

fn text(lines: &str) -> String {
    format!("BT /Font 12 Tf 14 TL 72 720 Td ({}) Tj ET", lines.replace('\n', ") Tj T* ("))
}

/// A PDF with these drawing commands on its pages.
fn pdf(pages: &[&str], password: Option<&str>) -> Vec<u8> {
    let mut document = Document::with_version("1.5");
    let mut stream = |keys, content: &str| document.add_object(Stream::new(keys, content.into()));
    let drawable = dictionary! {
        "Picture" => stream(dictionary! { "Subtype" => "Image" }, "pixels"),
        "Endless" => stream(dictionary! { "Subtype" => "Form" }, ENDLESS),
    };
    let contents: Vec<_> = pages.iter().map(|page| stream(Dictionary::new(), page)).collect();
    let font = dictionary! { "Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica" };
    let glyphs = dictionary! {
        "Subtype" => "Type0",
        "BaseFont" => "Glyphs",
        "Encoding" => "Identity-H",
        "DescendantFonts" => vec![dictionary! { "FontDescriptor" => Dictionary::new() }.into()],
    };
    let fonts = dictionary! { "Font" => font, "Glyphs" => glyphs };
    let tree = document.new_object_id();
    let page = |content| dictionary! { "Type" => "Page", "Parent" => tree, "Contents" => content };
    let kids: Vec<Object> =
        contents.into_iter().map(|it| document.add_object(page(it)).into()).collect();
    let pages = dictionary! {
        "Type" => "Pages",
        "Kids" => kids,
        "MediaBox" => [0, 0, 612, 792].map(Object::from).to_vec(),
        "Resources" => dictionary! { "Font" => fonts, "XObject" => drawable },
    };
    document.set_object(tree, pages);
    let root = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => tree });
    let info = document.add_object(dictionary! { "Title" => Object::string_literal("Manual") });
    document.trailer.set("Root", root);
    document.trailer.set("Info", info);
    document.trailer.set("ID", vec![Object::string_literal("id"); 2]);
    if let Some(user_password) = password {
        let version = EncryptionVersion::V2 {
            document: &document,
            owner_password: "owner",
            user_password,
            key_length: 128,
            permissions: Permissions::all(),
        };
        let state = EncryptionState::try_from(version).expect("a key");
        document.encrypt(&state).expect("encryption");
    }
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).expect("a PDF");
    bytes
}

#[tokio::test]
async fn a_passage_has_its_page() {
    // An empty password only restricts printing and the like.
    for password in [None, Some("")] {
        let folder = Folder::of(&[]);
        let pages = [&text("Fill the boiler."), "", &text("The war-\nranty lasts two years.")];
        folder.write("kettle.PDF", pdf(&pages, password));
        assert_eq!(folder.skipped().await, []);
        assert_eq!(folder.sources("warranty").await, ["kettle.PDF, Manual, page 3"]);
        assert_eq!(folder.search("boiler").await[0].text, "Fill the boiler.");
    }
}

#[tokio::test]
async fn bad_pages_are_named_and_the_rest_is_read() {
    let folder = Folder::of(&[]);
    let mixed = format!("{} {UNMAPPED}", text("oyster"));
    folder.write("a.pdf", pdf(&[DAMAGED, PICTURE, ENDLESS, &text("pearl"), &mixed], None));
    assert_eq!(folder.skipped().await, [("a.pdf".into(), Reason::Pages(vec![1, 2, 3, 5]))]);
    assert_eq!(folder.sources("oyster").await, ["a.pdf, Manual, page 5"]);
    assert_eq!(folder.sources("pearl").await, ["a.pdf, Manual, page 4"]);
}

#[tokio::test]
async fn one_that_unpacks_to_too_much_is_named() {
    let mut document = Document::load_mem(&pdf(&[&" ".repeat(1 << 20)], None)).unwrap();
    let page = document.get_pages()[&1];
    let contents = vec![Object::from(document.get_page_contents(page)[0]); 65];
    document.get_dictionary_mut(page).unwrap().set("Contents", contents);
    document.compress();
    let folder = Folder::of(&[]);
    document.save(folder.path("a.pdf")).unwrap();

    let reason = Reason::TooLarge("64 MiB unpacked, in one page or font".into());
    assert_eq!(folder.skipped().await, [("a.pdf".into(), reason)]);
}

#[test]
fn the_extractor_prints_nothing() {
    let mut test = Command::new(std::env::current_exe().unwrap());
    let output = test.args(["pdf::bad_pages", "--nocapture"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}

#[tokio::test]
async fn one_that_cannot_be_read_says_why() {
    let folder = Folder::of(&[("fake.pdf", "<html>Not found</html>")]);
    folder.write("locked.pdf", pdf(&[&text("secret")], Some("password")));
    folder.write("scan.pdf", pdf(&[PICTURE], None));
    let expected = [
        ("fake.pdf".into(), Reason::Unreadable("it is damaged, or not a PDF".into())),
        ("locked.pdf".into(), Reason::Encrypted),
        ("scan.pdf".into(), Reason::Scanned),
    ];
    assert_eq!(folder.skipped().await, expected);
}

#[tokio::test]
async fn a_damaged_one_is_read_or_named() {
    let (folder, whole) = (Folder::of(&[]), pdf(&[&text("pearl"), PICTURE], None));
    let mut random = fastrand::Rng::with_seed(7);
    for number in 0..200 {
        let mut bytes = whole.clone();
        for _ in 0..3 {
            bytes[random.usize(..whole.len())] = random.u8(b'0'..=b'9');
        }
        folder.write(&format!("{number}.pdf"), bytes);
    }
    let report = folder.open().await.update(None).await.unwrap();
    let named = report.added.into_iter().chain(report.skipped.into_iter().map(|it| it.file));
    assert_eq!(named.collect::<std::collections::HashSet<_>>().len(), 200);
}
