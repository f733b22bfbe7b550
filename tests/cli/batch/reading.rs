//! Files as people save them.

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::{Value, json};

use super::written;
use crate::support::flows::ECHO;
use crate::support::{Ran, Sandbox, assert_has};

fn read(name: &str, content: impl AsRef<[u8]>, options: &[&str]) -> (Ran, Sandbox) {
    let sandbox = Sandbox::with_flow(ECHO).file(name, content);
    let arguments = [&["batch", "flow.yaml", name, "--out", "out.jsonl"], options].concat();
    (sandbox.redraft(&arguments), sandbox)
}

#[track_caller]
fn outputs(name: &str, content: impl AsRef<[u8]>, options: &[&str]) -> Value {
    let (ran, sandbox) = read(name, content, options);
    ran.exits(0);
    written(&sandbox, "output").into()
}

#[test]
fn one_table_reads_the_same_however_it_was_saved() {
    let expected = json!([["Thé, hot", 50, ""], ["Milk", 200, ""]]);
    for text in [
        "request,words\n\"Thé, hot\",50\nMilk,\n",
        "\u{feff}Request ; WORDS\r\nThé, hot;50\r\n;\r\n\r\nMilk;",
        "words, request\n50, \"Thé, hot\"\n, Milk\n",
        "sep=;\rwords;request;\r50.0; Thé, hot ;\r;Milk;\r",
        "Request\nMade by\tAnn\n\nre_quest\twords\nThé, hot\t50\nre_quest\twords\nMilk\n",
        "| request | words |\n|---|:-:|\n| Thé, hot | 50 |\n| Milk | |\n",
        "request,words\n\"Thé, hot\",50\nRequest,WORDS\nMilk,\n",
        "```csv\nrequest|words\nThé, hot|50\nMilk|\n```\n",
    ] {
        assert_eq!(outputs("rows.CSV", text, &[]), expected, "{text}");
    }
    let utf16 = "\u{feff}request\twords\nThé, hot\t50\nMilk".encode_utf16();
    assert_eq!(
        outputs("rows.txt", utf16.flat_map(u16::to_le_bytes).collect::<Vec<_>>(), &[]),
        expected
    );
    let lines =
        "{\"Request\":\"Thé, hot\",\"words\":\"50\"}\r\n\n{\"request\":\"Milk\",\"words\":null}";
    assert_eq!(outputs("rows.jsonl", lines, &[]), expected);

    let old = b"request;words\nTh\xe9, hot;50\nMilk;\n";
    read("rows.csv", old, &[]).0.refuses("line 2 is not UTF-8 text");
    assert_eq!(outputs("rows.csv", old, &["--encoding", "windows-1252"]), expected);
}

#[test]
fn a_lone_column_is_not_split_and_an_input_from_the_command_line_is_for_every_row() {
    let all =
        outputs("rows.csv", "request\nTea, hot; strong\n\"A \"\"B\"\"\"\n", &["-i", "words=7"]);
    assert_eq!(all, json!([["Tea, hot; strong", 7, ""], ["A \"B\"", 7, ""]]));
    read("rows.csv", "request\nTea\n", &["-i", "wrds=7"]).0.refuses("no input `wrds`");
}

#[test]
fn a_decimal_comma_is_read_unless_it_may_mark_thousands() {
    let sandbox = Sandbox::with_flow(&ECHO.replace("integer", "number"))
        .file("rows.csv", "request;words\nA;2,25\nB;1,200\nC;1.200\nD;0.125\n");
    super::batch(&sandbox, &[]).exits(1);
    let words = written(&sandbox, "output").into_iter().map(|output| output[1].clone());
    assert_eq!(words.collect::<Value>(), json!([2.25, null, null, 0.125]));
}

#[test]
fn a_workbook_gives_the_sheet_that_fits_with_its_dates_and_merged_cells() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write(0, 0, "Read me").unwrap();
    let sheet = workbook.add_worksheet().write(0, 1, "Spring").unwrap();
    sheet.write_row(2, 1, ["Request", "Words", "Note", "SKU", "Due"]).unwrap();
    sheet.write_column(3, 1, ["Tea & <cups>", "Milk", "Juice"]).unwrap();
    sheet.write(3, 2, 50).unwrap().write(3, 4, " 007").unwrap().write(4, 4, 0.1 + 0.2).unwrap();
    sheet.merge_range(3, 3, 4, 3, "Warm", &Format::new()).unwrap();
    let (day, format) = (ExcelDateTime::from_ymd(2030, 3, 5).unwrap(), Format::new());
    sheet.write_with_format(3, 5, &day, &format.set_num_format("d/m/yy")).unwrap();
    let bytes = workbook.save_to_buffer().unwrap();

    let (ran, sandbox) = read("rows.xlsx", &bytes, &[]);
    ran.exits(0);
    let expected = [json!(["Tea & <cups>", 50, "Warm"]), json!(["Milk", 200, "Warm"])];
    assert_eq!(written(&sandbox, "output")[..2], expected);
    assert_eq!(written(&sandbox, "output")[2], json!(["Juice", 200, ""]));
    let carried = [json!({ "SKU": " 007", "Due": "2030-03-05" }), json!({ "SKU": "0.3" })];
    assert_eq!(written(&sandbox, "columns")[..2], carried);
    read("rows.xlsx", &bytes, &["--sheet", "Sheet1"]).0.refuses("no column for `request`");
    read("rows.xlsx", &bytes, &["--sheet", "May"]).0.refuses("only `Sheet1`, `Sheet2`");
}

#[test]
fn each_bad_row_is_named_by_its_line_and_fails_alone() {
    let rows = "request,words\r\n\"Two\r\nlines\",5\r\n\r\nTea,many\r\n,5\r\n#N/A,5\r\nTea,1.000\r\n\
        Tea,5,hot\r\nMilk,5\r\nTotal,1020\r\n";
    let (ran, sandbox) = read("rows.csv", rows, &["--json"]);
    let (ran, errors) = (ran.exits(1), written(&sandbox, "error"));
    for (row, fault) in [
        (2, "line 5: input `words` is not valid"),
        (3, "line 6: input `request` is required"),
        (4, "line 7: input `request` is the spreadsheet error #N/A"),
        (5, "line 8: input `words` is 1.000"),
        (6, "line 9: it has more cells than the header"),
        (8, "line 11: it looks like a row of totals"),
    ] {
        assert_has(ran.stderr.split("2 rows can take").next().unwrap(), fault);
        assert_has(errors[row - 1].as_str().unwrap(), fault);
    }
    assert_eq!(written(&sandbox, "row"), [1, 2, 3, 4, 5, 6, 7, 8]);
    assert_eq!([&ran.json()["completed"], &ran.json()["failed"]], [2, 6]);

    let (ran, sandbox) = read("rows.jsonl", "{\"request\":\n{\"request\":\"Tea\"}\n", &[]);
    assert_has(&ran.exits(1).stderr, "line 1: it is not a JSON object");
    assert_eq!(written(&sandbox, "status"), ["failed", "completed"]);
}

#[test]
fn a_file_that_cannot_be_used_stops_everything() {
    for (name, content, why) in [
        (
            "rows.csv",
            "topic,words\nTea,5\n",
            "no column for `request`; its columns are `topic`, `words`",
        ),
        ("rows.jsonl", "{\"topic\":\"Tea\"}", "no column for `request`"),
        ("rows.csv", "request,Request\nA,B\n", "each named for input `request`"),
        ("rows.csv", "request\nTea\n\"Milk\nJuice\n", "line 3 is never closed"),
        ("rows.tsv", "request\tnote\n\"Open\ta\nTea\tb\n27\" screen\tc\n", "a quote at line 2"),
        ("rows.csv", "request,note\na,b\n\nNote,request\nc,d\n", "line 4 repeats the header"),
        ("rows.csv", "Request\nrequest,sku\nTea,1\n", "either line 1 or line 2"),
        ("rows.csv", "request\nTea\nRequest, note\n", "either line 1 or line 3"),
        ("rows.json", "[{\"request\":\"a\"},\n{\"request\":\"b\"}\n]", "it is a JSON array"),
        ("rows.csv", "request\n", "it has no rows"),
        ("rows.csv", "", "it is empty"),
        ("rows.json", "[\n{\n\"request\": \"Tea\"\n}\n]", "one whole object on each line"),
        ("rows.xlsx", "request\nTea\n", "not a readable xlsx workbook"),
        ("rows.xls", "", "save it as xlsx or CSV"),
    ] {
        let (ran, sandbox) = read(name, content, &[]);
        ran.refuses(why);
        assert!(!sandbox.path("out.jsonl").exists());
    }
}

#[test]
fn stray_quotes_on_one_line_are_text() {
    let rows = "request\tnote\r\n\r\n\"Best\" coffee\t27\" wide\r\n\"A \"\"B\"\"\"\t\"x\" y";
    let expected = json!([["\"Best\" coffee", 200, "27\" wide"], ["A \"B\"", 200, "\"x\" y"]]);
    assert_eq!(outputs("rows.tsv", rows, &[]), expected);
}

#[test]
fn a_row_that_mentions_an_input_is_not_the_header() {
    for row in ["Request, thesis and outline", "Note, voice and style"] {
        let all = outputs("rows.csv", format!("request\nCoffee, tea\n{row}\n"), &[]);
        assert_eq!(all, json!([["Coffee, tea", 200, ""], [row, 200, ""]]));
    }
}

#[test]
fn a_row_that_no_run_could_start_on_fails_alone() {
    let flow = "inputs: { rounds: { type: integer, maximum: 3 } }
steps:
  again: { next: [{ to: again, when: 'false', max: inputs.rounds }, end] }";
    let sandbox = Sandbox::with_flow(flow).file("rows.csv", "rounds\n-1\n2\n");
    assert_has(&super::batch(&sandbox, &[]).exits(1).stderr, "line 2: input `rounds` is not valid");
    assert_eq!(written(&sandbox, "status"), ["failed", "completed"]);
}
