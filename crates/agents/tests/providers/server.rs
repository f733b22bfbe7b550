//! A loopback server that plays a script and records what it is asked.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::{Display, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub(crate) struct Server {
    pub url: String,
    log: Arc<Mutex<Log>>,
}

#[derive(Default)]
struct Log {
    script: VecDeque<Response>,
    requests: Vec<Seen>,
    connections: usize,
    hang_ups: usize,
}

#[derive(Clone)]
pub(crate) struct Seen {
    pub target: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub at: Instant,
}

#[derive(Clone)]
pub(crate) struct Response {
    status: u16,
    headers: String,
    chunks: Vec<Vec<u8>>,
    delay: Duration,
    end: End,
}

#[derive(Clone, Copy)]
pub(crate) enum End {
    Clean,
    Cut,
    Hang,
}

impl Server {
    pub(crate) async fn start(script: impl IntoIterator<Item = Response>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("a bound port"));
        let log = Log { script: script.into_iter().collect(), ..Log::default() };
        let server = Self { url, log: Arc::new(Mutex::new(log)) };
        let log = server.log.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(serve(BufReader::new(socket), log.clone()));
            }
        });
        server
    }

    pub(crate) fn requests(&self) -> Vec<Seen> {
        with(&self.log, |log| log.requests.clone())
    }

    /// One field of each request's body.
    pub(crate) fn sent(&self, pointer: &str) -> Value {
        self.requests().iter().map(|it| it.body.pointer(pointer).cloned()).collect()
    }

    pub(crate) fn connections(&self) -> usize {
        with(&self.log, |log| log.connections)
    }

    /// How often a client left a response that hangs.
    pub(crate) fn hang_ups(&self) -> usize {
        with(&self.log, |log| log.hang_ups)
    }
}

fn with<T>(log: &Mutex<Log>, action: impl FnOnce(&mut Log) -> T) -> T {
    action(&mut log.lock().expect("the server has not panicked"))
}

async fn serve(mut socket: BufReader<TcpStream>, log: Arc<Mutex<Log>>) -> io::Result<()> {
    with(&log, |log| log.connections += 1);
    socket.get_ref().set_nodelay(true)?;
    while let Some(request) = read_request(&mut socket).await? {
        let response = with(&log, |log| {
            log.requests.push(request);
            log.script.pop_front().unwrap_or_else(|| status(418, "the script ran out"))
        });
        let Response { status, headers, chunks, delay, end } = response;
        let head = format!("HTTP/1.1 {status} X\r\ntransfer-encoding: chunked\r\n{headers}\r\n");
        socket.write_all(head.as_bytes()).await?;
        tokio::time::sleep(delay).await;
        for chunk in chunks.iter().filter(|chunk| !chunk.is_empty()) {
            let size = format!("{:x}\r\n", chunk.len());
            socket.write_all(&[size.as_bytes(), chunk, b"\r\n"].concat()).await?;
        }
        match end {
            End::Clean => socket.write_all(b"0\r\n\r\n").await?,
            End::Cut => break,
            End::Hang => {
                socket.read_u8().await.ok();
                with(&log, |log| log.hang_ups += 1);
            }
        }
    }
    Ok(())
}

async fn read_request(socket: &mut BufReader<TcpStream>) -> io::Result<Option<Seen>> {
    let mut lines = socket.lines();
    let Some(first) = lines.next_line().await? else { return Ok(None) };
    let target = first.split(' ').nth(1).expect("a request line").to_owned();
    let mut headers = BTreeMap::new();
    while let Some((name, value)) = lines.next_line().await?.unwrap_or_default().split_once(": ") {
        headers.insert(name.to_owned(), value.to_owned());
    }
    let mut body = vec![0; headers["content-length"].parse().expect("a length")];
    socket.read_exact(&mut body).await?;
    Ok(Some(Seen { target, headers, body: serde_json::from_slice(&body)?, at: Instant::now() }))
}

impl Response {
    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        write!(self.headers, "{name}: {value}\r\n").expect("strings take any text");
        self
    }

    pub(crate) fn then(self, end: End) -> Self {
        Self { end, ..self }
    }

    /// Waits between the headers and the body.
    pub(crate) fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub(crate) fn byte_by_byte(self) -> Self {
        Self { chunks: self.chunks.concat().into_iter().map(|byte| vec![byte]).collect(), ..self }
    }
}

pub(crate) fn status(status: u16, body: impl Display) -> Response {
    let chunks = vec![body.to_string().into_bytes()];
    Response { status, headers: String::new(), chunks, delay: Duration::ZERO, end: End::Clean }
}

pub(crate) fn error(code: u16, message: &str) -> Response {
    status(code, json!({ "error": { "message": message } }))
}

pub(crate) fn says(text: &str) -> Response {
    let choice = json!({ "message": { "content": text }, "finish_reason": "stop" });
    status(200, json!({ "choices": [choice] }))
}

/// These events, without `[DONE]`.
pub(crate) fn events(events: &[Value]) -> Response {
    let chunks = events.iter().map(|event| format!("data: {event}\n\n").into_bytes()).collect();
    Response { chunks, ..status(200, "") }.header("content-type", "text/event-stream")
}

pub(crate) fn streams(pieces: &[&str]) -> Response {
    let all: Vec<_> = pieces.iter().map(|it| piece(it)).chain([finish("stop")]).collect();
    let mut response = events(&all);
    response.chunks.push(b"data: [DONE]\n\n".into());
    response
}

pub(crate) fn piece(text: &str) -> Value {
    json!({ "choices": [{ "delta": { "content": text }, "finish_reason": null }] })
}

pub(crate) fn finish(reason: &str) -> Value {
    json!({ "choices": [{ "delta": {}, "finish_reason": reason }] })
}
