//! A server in a process of its own, and requests to it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command};

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::{Sandbox, eventually};

pub(crate) const TOKEN: &str = "a-token-for-tests";

/// Dropping it kills the process, as `kill -9` does.
pub(crate) struct Serving {
    /// The link that it printed.
    pub link: String,
    pub child: Child,
}

impl Sandbox {
    /// Serves the sandbox's folder, with the log in `serve.log`.
    pub(crate) fn serve(&self, options: &[&str]) -> Serving {
        let mut command = self.command(&[&["serve", ".", "--port", "0"], options].concat());
        command.env("REDRAFT_TOKEN", TOKEN).stderr(File::create(self.path("serve.log")).unwrap());
        Serving::start(command)
    }
}

impl Serving {
    pub(crate) fn start(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        let link = BufReader::new(child.stdout.take().unwrap()).lines().next();
        Self { link: link.expect("the server did not start").unwrap(), child }
    }

    /// A POST if there is a body.
    pub(crate) fn request(&self, path: &str, body: Option<&Value>) -> RequestBuilder {
        let (root, token) = self.link.split_once("#token=").unwrap_or((&self.link, TOKEN));
        let (client, url) =
            (Client::builder().no_proxy().build().unwrap(), format!("{root}{path}"));
        let request =
            body.map_or(client.get(&url), |body| client.post(&url).body(body.to_string()));
        request.bearer_auth(token)
    }

    pub(crate) fn get(&self, path: &str) -> String {
        self.request(path, None).send().unwrap().error_for_status().unwrap().text().unwrap()
    }

    pub(crate) fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(path)).unwrap()
    }

    #[track_caller]
    pub(crate) fn post(&self, path: &str, body: &Value, status: u16) -> Value {
        let response = self.request(path, Some(body)).send().unwrap();
        let (found, text) = (response.status(), response.text().unwrap());
        assert_eq!(found, status, "{text}");
        serde_json::from_str(&text).unwrap()
    }

    /// Starts a run of `flow.yaml`, and returns its path.
    #[track_caller]
    pub(crate) fn start_run(&self, request: &str) -> String {
        let run =
            self.post("v1/flows/flow/runs", &json!({ "inputs": { "request": request } }), 202);
        format!("v1/runs/{}", run["id"].as_str().unwrap())
    }

    /// The run, once it has stopped.
    pub(crate) fn stopped(&self, run: &str) -> Value {
        eventually("the run to stop", || self.json(run)["status"] != "running");
        self.json(run)
    }

    #[cfg(unix)]
    pub(crate) fn terminate(&self) {
        use rustix::process::{Pid, Signal, kill_process};
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
