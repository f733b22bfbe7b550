//! Measures how often a search finds the file that answers a question.
//!
//! ```text
//! recall FOLDER QUESTIONS [EMBEDDER...]
//! ```
//!
//! Each line of QUESTIONS is a question and the files that answer it, with tabs between them.
//! EMBEDDER is a command that answers a line of texts with a line of vectors, both in JSON.
#![expect(clippy::print_stdout, clippy::print_stderr, reason = "this is a command")]

use std::process::Stdio;

use async_trait::async_trait;
use redraft_knowledge::{EmbedError, Embedder, Knowledge, Limits, Query};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::Mutex;

/// A step's query holds its instructions too, which say nothing of the subject.
const INSTRUCTIONS: &str = "Write a clear and friendly reply to this message from a user. Keep it \
    under 200 words, use plain language, and give one short example where it helps. Rely only on \
    the facts provided, name your sources, and say so if they do not cover the question.";

#[tokio::main]
async fn main() -> Result<(), EmbedError> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, questions, command @ ..] = &arguments[..] else {
        return Err("usage: recall FOLDER QUESTIONS [EMBEDDER...]".into());
    };
    let (questions, indexes) = (std::fs::read_to_string(questions)?, tempfile::tempdir()?);
    let knowledge = Knowledge::open(folder, &indexes).await?;
    let report = knowledge.update(None).await?;
    for skipped in &report.skipped {
        eprintln!("Skipped {skipped}");
    }
    let count = questions.lines().count();
    println!("{count} questions, {} files, {} passages", report.files, report.passages);

    println!("Words: {}", recall(&knowledge, &questions, "", None).await?);
    println!(
        "Words, with instructions: {}",
        recall(&knowledge, &questions, INSTRUCTIONS, None).await?
    );
    if let [program, arguments @ ..] = command {
        let embedder = Piped::start(program, arguments)?;
        let hybrid = |instructions| recall(&knowledge, &questions, instructions, Some(&embedder));
        println!("Hybrid: {}", hybrid("").await?);
        println!("Hybrid, with instructions: {}", hybrid(INSTRUCTIONS).await?);
    }
    Ok(())
}

/// The share of questions with an answer among the first few passages.
async fn recall(
    knowledge: &Knowledge,
    questions: &str,
    instructions: &str,
    embedder: Option<&dyn Embedder>,
) -> Result<String, EmbedError> {
    let (limits, mut places) = (Limits::default(), Vec::new());
    for line in questions.lines() {
        let (question, answers) = line.split_once('\t').ok_or("a question has no file")?;
        let query = Query { subject: question, background: instructions };
        let found = knowledge.search(query, limits, embedder).await?;
        places.push(found.iter().position(|it| answers.split('\t').any(|file| file == it.file)));
    }
    let shares = [1, 3, limits.passages].map(|depth| {
        let hits = places.iter().flatten().filter(|&&place| place < depth).count();
        format!("{}% in {depth}", (100 * hits + places.len() / 2) / places.len().max(1))
    });
    Ok(shares.join(", "))
}

struct Piped(Mutex<(ChildStdin, Lines<BufReader<ChildStdout>>)>);

impl Piped {
    fn start(program: &str, arguments: &[String]) -> Result<Self, EmbedError> {
        let mut command = Command::new(program);
        let child = command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.zip(child.stdout).ok_or("the embedder has no pipes")?;
        Ok(Self(Mutex::new((input, BufReader::new(output).lines()))))
    }
}

#[async_trait]
impl Embedder for Piped {
    fn model(&self) -> &'static str {
        "the command"
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let (input, output) = &mut *self.0.lock().await;
        input.write_all(format!("{}\n", serde_json::to_string(texts)?).as_bytes()).await?;
        Ok(serde_json::from_str(&output.next_line().await?.ok_or("it has ended")?)?)
    }
}
