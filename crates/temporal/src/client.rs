//! The connection to a server.

use std::error::Error as _;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use redraft_runtime::JournalError;
use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::errors::ClientConnectError;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, IntoRequest, Response, Status};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions, NamespacedClient};
use temporalio_common::envconfig::load_client_config_profile;
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;
use tokio::runtime::{Builder, Runtime};

use crate::{Error, causes};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a request is sent again, which is enough for a server to restart.
const PATIENCE: Duration = Duration::from_secs(45);

/// A connection dies with the tokio runtime that made it, and a command may use several in turn.
static NETWORK: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(1).thread_name("redraft-temporal").enable_all().build()
});

/// One task queue in a namespace of a Temporal server. Cloning it shares the connection.
#[derive(Clone)]
pub struct Temporal {
    pub(crate) client: Client,
    address: Arc<str>,
    pub(crate) queue: Arc<str>,
    network: &'static Runtime,
}

impl Temporal {
    /// Connects to `address`, for the task queue `redraft`. The namespace, TLS and the API key come
    /// from Temporal's own environment variables and configuration file.
    pub async fn connect(address: &str) -> Result<Self, Error> {
        let unusable = |error| Error::Settings(causes(&error));
        let mut profile =
            load_client_config_profile(LoadClientConfigProfileOptions::default(), None)
                .map_err(unusable)?;
        profile.address = Some(address.to_owned());
        let namespace = profile.namespace.take().unwrap_or_else(|| "default".to_owned());
        let mut options = ConnectionOptions::try_from(profile).map_err(unusable)?;
        options.identity = format!("redraft-{}", std::process::id());
        options.connect_timeout = Some(CONNECT_TIMEOUT);

        let failed = |cause| Error::Connection { address: address.to_owned(), cause };
        let network = NETWORK.as_ref().map_err(|error| failed(error.to_string()))?;
        let connection = network.spawn(Connection::connect(options)).await;
        let connection = connection.map_err(|error| failed(error.to_string()))?;
        let mut connection = connection.map_err(|error| failed(in_words(&error)))?;
        let retries = connection.retry_options_mut();
        (retries.max_elapsed_time, retries.max_retries) = (Some(PATIENCE), 0);
        let client = Client::new(connection, ClientOptions::new(namespace).build())
            .map_err(|error| failed(causes(&error)))?;
        Ok(Self { client, address: address.into(), queue: "redraft".into(), network })
    }

    /// The same server, for another task queue. Each queue has its own workers and its own runs.
    #[must_use]
    pub fn with_queue(self, queue: &str) -> Self {
        Self { queue: queue.into(), ..self }
    }

    /// The address that it was connected to.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Whether any worker has asked for work in the last few minutes.
    pub async fn has_workers(&self) -> Result<bool, JournalError> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.namespace(),
            task_queue: Some(self.task_queue()),
            task_queue_type: TaskQueueType::Workflow.into(),
            ..Default::default()
        };
        let queue = self.call(None, |mut client| async move {
            client.describe_task_queue(request.into_request()).await
        });
        Ok(!queue.await?.pollers.is_empty())
    }

    pub(crate) fn task_queue(&self) -> TaskQueue {
        TaskQueue { name: self.queue.to_string(), ..Default::default() }
    }

    /// Makes one request, which may be about a `run`.
    pub(crate) async fn call<T: Send + 'static, F>(
        &self,
        run: Option<&str>,
        request: impl FnOnce(Client) -> F,
    ) -> Result<T, JournalError>
    where
        F: Future<Output = Result<Response<T>, Status>> + Send + 'static,
    {
        let answer = self.network.spawn(request(self.client.clone())).await;
        let status = match answer.unwrap_or_else(|lost| Err(Status::internal(lost.to_string()))) {
            Ok(response) => return Ok(response.into_inner()),
            Err(status) => status,
        };
        // A namespace that does not exist has the same code as a run that does not.
        let is_of_run = !status.message().starts_with("Namespace");
        Err(match (status.code(), run.filter(|_| is_of_run)) {
            (Code::NotFound, Some(run)) => JournalError::NoSuchRun(run.to_owned()),
            (Code::AlreadyExists, Some(run)) => JournalError::Exists { id: run.to_owned() },
            _ => self.fault(status.message()),
        })
    }

    pub(crate) fn fault(&self, cause: impl std::fmt::Display) -> JournalError {
        JournalError::Cluster(format!("a request to Temporal at {} failed: {cause}", self.address))
    }
}

/// The SDK's own message is the debug form of its source.
fn in_words(error: &ClientConnectError) -> String {
    match error {
        ClientConnectError::SystemInfoCallError(status) => {
            status.source().map_or_else(|| status.message().to_owned(), causes)
        }
        other => causes(other.source().unwrap_or(other)),
    }
}
