//! Counts for Prometheus.

use std::sync::atomic::AtomicU64;

use axum::http::StatusCode;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use redraft_runtime::Event;

type By<M> = Family<Vec<(&'static str, String)>, M>;

pub(crate) struct Metrics {
    registry: Registry,
    requests: By<Counter>,
    stops: By<Counter>,
    calls: By<Histogram>,
    retries: By<Counter>,
    tokens: By<Counter>,
    usd: By<Counter<f64, AtomicU64>>,
    held: Gauge,
    queued: Gauge,
    broken: Gauge,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("redraft");
        let to = &mut registry;
        let seconds: fn() -> Histogram = || Histogram::new(exponential_buckets(0.25, 2.0, 11));
        Self {
            requests: add(to, "http_requests", "Requests answered", By::default()),
            stops: add(to, "runs_stopped", "Times that a run has stopped", By::default()),
            calls: add(to, "call_seconds", "Model replies", By::new_with_constructor(seconds)),
            retries: add(to, "call_retries", "Calls that broke on the way", By::default()),
            tokens: add(to, "tokens", "Tokens that providers reported", By::default()),
            usd: add(to, "usd", "Dollars spent, where the price is known", By::default()),
            held: add(to, "runs_held", "Runs at work, asleep or queued", Gauge::default()),
            queued: add(to, "runs_queued", "Runs waiting for a place", Gauge::default()),
            broken: add(to, "flows_broken", "Files that do not load", Gauge::default()),
            registry,
        }
    }

    pub(crate) fn count_request(&self, route: &str, status: StatusCode) {
        self.requests.get_or_create(&labels([("route", route), ("status", status.as_str())])).inc();
    }

    pub(crate) fn count_event(&self, flow: &str, event: &Event) {
        match event {
            Event::CallFinished { model, usage, millis, .. } => {
                let call = labels([("flow", flow), ("model", model)]);
                let took = std::time::Duration::from_millis(*millis);
                self.calls.get_or_create(&call).observe(took.as_secs_f64());
                if let Some(usd) = usage.usd {
                    self.usd.get_or_create(&call).inc_by(usd);
                }
                for (kind, count) in
                    [("input", usage.input_tokens), ("output", usage.output_tokens)]
                {
                    let labels = labels([("flow", flow), ("model", model), ("kind", kind)]);
                    self.tokens.get_or_create(&labels).inc_by(count.unwrap_or(0));
                }
            }
            Event::Retrying { .. } => {
                self.retries.get_or_create(&labels([("flow", flow)])).inc();
            }
            Event::RunStopped { result } => {
                let ending = labels([
                    ("flow", flow),
                    ("status", &result.status.to_string()),
                    ("reason", &result.reason.map(|reason| reason.to_string()).unwrap_or_default()),
                    ("approved", &result.approved.to_string()),
                ]);
                self.stops.get_or_create(&ending).inc();
            }
            _ => {}
        }
    }

    pub(crate) fn render(&self, held: usize, queued: usize, broken: usize) -> String {
        for (gauge, level) in [(&self.held, held), (&self.queued, queued), (&self.broken, broken)] {
            gauge.set(level.try_into().unwrap_or(i64::MAX));
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode(&mut text, &self.registry);
        text
    }
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Vec<(&'static str, String)> {
    // The encoder writes values as they are.
    let escaped =
        |value: &str| value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    pairs.into_iter().map(|(name, value)| (name, escaped(value))).collect()
}
