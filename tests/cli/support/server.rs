//! A Chat Completions server on loopback, whose replies a test scripts.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

pub(crate) enum Reply {
    /// An answer that counts as 100 tokens in and 20 out.
    Text(String),
    /// An answer that does not say what it took.
    Uncounted(&'static str),
    /// The start of an answer, and then silence until the client leaves.
    Stall(String),
    /// A call to this tool, with these arguments.
    Call(&'static str, Value),
    Error(u16, String),
    /// A 429 that asks for a pause of this many seconds.
    TooMany(u32),
    /// A status, header lines and a body, for a server that is not a model.
    Raw(u16, String, String),
}

impl Reply {
    pub(crate) fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub(crate) fn status(status: u16, body: &str) -> Self {
        Self::Raw(status, String::new(), body.to_owned())
    }

    /// The images endpoint's answer.
    pub(crate) fn image(base64: &str) -> Self {
        let body = json!({ "data": [{ "b64_json": base64 }] }).to_string();
        Self::Raw(200, "content-type: application/json\r\n".to_owned(), body)
    }

    pub(crate) fn choice(next: &str, instructions: &str) -> Self {
        let choice = json!({ "reasoning": "So.", "next": next, "instructions": instructions });
        Self::Text(choice.to_string())
    }

    pub(crate) fn verdict(action: &str, score: u8, feedback: &str) -> Self {
        let verdict =
            json!({ "feedback": feedback, "failed": [], "score": score, "action": action });
        Self::Text(verdict.to_string())
    }
}

#[derive(Clone)]
pub(crate) struct Request {
    pub head: String,
    pub body: Value,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

pub(crate) struct Server {
    url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Gives `replies` in order, and refuses any request after them.
    pub(crate) fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies = Vec::from_iter(replies).into_iter();
        Self::answering(move |_| replies.next().unwrap_or(Reply::Error(400, "unscripted".into())))
    }

    pub(crate) fn answering(mut answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = requests.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Ok(request) = read(&stream) else { continue };
                let (reply, streams) = (answer(&request), request.body["stream"] == true);
                log.lock().unwrap().push(request);
                thread::spawn(move || write(&mut stream, &reply, streams));
            }
        });
        Self { url, requests }
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests_from(0)
    }

    pub(crate) fn requests_from(&self, first: usize) -> Vec<Request> {
        self.requests.lock().unwrap()[first..].to_vec()
    }

    pub(crate) fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    /// One field of each request's body.
    pub(crate) fn asked(&self, field: &str) -> Vec<Value> {
        self.requests().iter().map(|request| request.body[field].clone()).collect()
    }
}

fn read(stream: &TcpStream) -> io::Result<Request> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > "\r\n".len() {}
    if head.is_empty() {
        // The client was killed between connecting and asking.
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    Ok(Request { head, body: serde_json::from_slice(&body).unwrap_or_default() })
}

fn write(stream: &mut TcpStream, reply: &Reply, streams: bool) -> io::Result<()> {
    let head = |status: u16, kind: &str| {
        format!("HTTP/1.1 {status} Scripted\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n")
    };
    let (text, usage) = match reply {
        Reply::Error(status, message) => {
            let body = json!({ "error": { "message": message } });
            return write!(stream, "{}{body}", head(*status, "application/json"));
        }
        Reply::TooMany(seconds) => {
            let head = head(429, &format!("text/plain\r\nretry-after: {seconds}"));
            return write!(stream, "{head}Slow down.");
        }
        Reply::Raw(status, headers, body) => {
            return write!(
                stream,
                "HTTP/1.1 {status} Raw\r\nconnection: close\r\n{headers}\r\n{body}"
            );
        }
        Reply::Call(name, arguments) => {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            let message =
                json!({ "tool_calls": [{ "id": "1", "type": "function", "function": function }] });
            let choice = json!({ "index": 0, "message": message, "finish_reason": "tool_calls" });
            return write!(
                stream,
                "{}{}",
                head(200, "application/json"),
                json!({ "choices": [choice] })
            );
        }
        Reply::Uncounted(text) => (*text, Value::Null),
        Reply::Text(text) | Reply::Stall(text) => {
            (text.as_str(), json!({ "prompt_tokens": 100, "completion_tokens": 20 }))
        }
    };
    if streams {
        stream.write_all(head(200, "text/event-stream").as_bytes())?;
        for word in text.split_inclusive(' ') {
            let chunk = json!({ "choices": [{ "index": 0, "delta": { "content": word } }] });
            stream.write_all(format!("data: {chunk}\n\n").as_bytes())?;
        }
    }
    if matches!(reply, Reply::Stall(_)) {
        return stream.read(&mut [0]).map(drop);
    }
    let rest = if streams {
        let choice = json!({ "index": 0, "delta": {}, "finish_reason": "stop" });
        format!("data: {}\n\ndata: [DONE]\n\n", json!({ "choices": [choice], "usage": usage }))
    } else {
        let choice = json!({ "index": 0, "message": { "content": text }, "finish_reason": "stop" });
        head(200, "application/json") + &json!({ "choices": [choice], "usage": usage }).to_string()
    };
    stream.write_all(rest.as_bytes())
}
