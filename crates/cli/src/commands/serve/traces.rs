//! OpenTelemetry traces, sent as OTLP over HTTP when the standard variables ask for them.

use std::collections::HashMap;

use anyhow::{Context, Result};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{FutureExt, TracerProvider};
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::{Layer, Registry};

/// Sends what is left when it is dropped.
pub(super) struct Traces(SdkTracerProvider);

impl Traces {
    pub(super) fn from_environment() -> Result<Option<Self>> {
        let variable = |name| std::env::var(name).unwrap_or_default().to_lowercase();
        let endpoints = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];
        let is_wanted = match variable("OTEL_TRACES_EXPORTER").as_str() {
            "" => endpoints.into_iter().any(|name| !variable(name).is_empty()),
            exporter => exporter == "otlp",
        };
        if !is_wanted || variable("OTEL_SDK_DISABLED") == "true" {
            return Ok(None);
        }
        let exporter = SpanExporter::builder().with_http().build();
        let exporter = exporter.context("the OTEL_ variables cannot be used")?;
        let mut resource = Resource::builder();
        if variable("OTEL_SERVICE_NAME").is_empty()
            && !variable("OTEL_RESOURCE_ATTRIBUTES").contains("service.name=")
        {
            resource = resource.with_service_name("redraft");
        }
        let provider = SdkTracerProvider::builder().with_resource(resource.build());
        Ok(Some(Self(provider.with_batch_exporter(exporter).build())))
    }

    /// Log records stay out, since a provider's error may quote a prompt.
    pub(super) fn layer(&self) -> Box<dyn Layer<Registry> + Send + Sync> {
        let ours = filter_fn(|site| site.is_span() && site.target().starts_with("redraft"));
        let layer = tracing_opentelemetry::layer().with_tracer(self.0.tracer("redraft"));
        layer.with_location(false).with_threads(false).with_filter(ours).boxed()
    }
}

impl Drop for Traces {
    fn drop(&mut self) {
        if let Err(error) = self.0.shutdown() {
            tracing::warn!(%error, "the last traces were not sent");
        }
    }
}

/// Puts a request's spans under the one that its `traceparent` header names.
pub(super) async fn join_callers_trace(request: Request, next: Next) -> Response {
    let header = |name: &str| {
        Some((name.to_owned(), request.headers().get(name)?.to_str().ok()?.to_owned()))
    };
    let headers: HashMap<_, _> =
        ["traceparent", "tracestate"].into_iter().filter_map(header).collect();
    let context = TraceContextPropagator::new().extract(&headers);
    next.run(request).with_context(context).await
}
