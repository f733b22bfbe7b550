//! A stand-in for the Hugging Face hub, on the loopback address.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::tiny::Tiny;

pub(crate) enum Answer {
    File(Vec<u8>),
    /// Promises the whole file, and hangs up half-way.
    Broken(Vec<u8>),
    /// Promises the whole file, and falls silent half-way.
    Stalled(Vec<u8>),
    Status(u16),
    Redirect(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Asked {
    pub(crate) path: String,
    pub(crate) authorization: Option<String>,
}

pub(crate) struct Hub {
    pub(crate) url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Hub {
    pub(crate) async fn new(answer: impl Fn(&str) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let asked = Arc::<Mutex<Vec<_>>>::default();
        let log = Arc::clone(&asked);
        tokio::spawn(async move {
            loop {
                let (mut stream, _) = listener.accept().await.unwrap();
                let request = read(&mut stream).await;
                tokio::spawn(write(stream, answer(&request.path)));
                log.lock().unwrap().push(request);
            }
        });
        Self { url, asked }
    }

    /// Has one model, and refuses every other.
    pub(crate) async fn with(model: &'static str, tiny: Tiny) -> Self {
        Self::new(move |path| serve(model, &tiny, path)).await
    }

    pub(crate) fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }

    pub(crate) fn count(&self, file: &str) -> usize {
        self.asked().iter().filter(|asked| asked.path.ends_with(file)).count()
    }
}

pub(crate) fn serve(model: &str, tiny: &Tiny, path: &str) -> Answer {
    match path.strip_prefix(&format!("/{model}/resolve/main/")) {
        Some(file) => tiny.0.get(file).cloned().map_or(Answer::Status(404), Answer::File),
        None => Answer::Status(403),
    }
}

async fn read(stream: &mut TcpStream) -> Asked {
    let mut lines = BufReader::new(stream).lines();
    let first = lines.next_line().await.unwrap().unwrap();
    let mut authorization = None;
    while let Some(line) = lines.next_line().await.unwrap().filter(|line| !line.is_empty()) {
        authorization = authorization.or(line.strip_prefix("authorization: ").map(str::to_owned));
    }
    Asked { path: first.split(' ').nth(1).unwrap().to_owned(), authorization }
}

async fn write(mut stream: TcpStream, answer: Answer) -> std::io::Result<()> {
    let (status, length, body) = match &answer {
        Answer::File(file) => ("200 OK".to_owned(), file.len(), &file[..]),
        Answer::Broken(file) | Answer::Stalled(file) => {
            ("200 OK".to_owned(), file.len(), &file[..file.len() / 2])
        }
        Answer::Status(status) => (format!("{status} No"), 0, &[][..]),
        Answer::Redirect(to) => (format!("302 Found\r\nlocation: {to}"), 0, &[][..]),
    };
    let head =
        format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n");
    stream.write_all(&[head.as_bytes(), body].concat()).await?;
    if matches!(answer, Answer::Stalled(_)) {
        std::future::pending::<()>().await;
    }
    Ok(())
}
