//! The API's description, from the types that its handlers take and give.

use axum::Json;
use axum::extract::State;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodRouter, get, post};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::Service;
use crate::error::Refusal;

const JSON: &str = "application/json";

type Describe = fn(&mut SchemaGenerator) -> Schema;

pub(super) struct Endpoint {
    pub path: &'static str,
    pub handler: MethodRouter<Service>,
    /// Whether it needs no token.
    pub is_open: bool,
    method: String,
    name: &'static str,
    query: Option<Describe>,
    headers: Vec<Value>,
    body: Option<Describe>,
    replies: Vec<(u16, &'static str, &'static str, Describe)>,
    refusal: Describe,
}

impl Endpoint {
    pub(super) fn new<T: 'static>(
        method: &Method,
        path: &'static str,
        name: &'static str,
        handler: impl Handler<T, Service>,
    ) -> Self {
        Self {
            path,
            handler: if method == Method::GET { get(handler) } else { post(handler) },
            is_open: false,
            method: method.as_str().to_lowercase(),
            name,
            query: None,
            headers: Vec::new(),
            body: None,
            replies: Vec::new(),
            refusal: SchemaGenerator::subschema_for::<Refusal>,
        }
    }

    pub(super) fn open(self) -> Self {
        Self { is_open: true, ..self }
    }

    pub(super) fn query<T: JsonSchema>(self) -> Self {
        Self { query: Some(T::json_schema), ..self }
    }

    pub(super) fn header(mut self, name: &str, description: &str) -> Self {
        let schema = json!({ "type": "string" });
        self.headers.push(
            json!({ "name": name, "in": "header", "description": description, "schema": schema }),
        );
        self
    }

    pub(super) fn body<T: JsonSchema>(self) -> Self {
        Self { body: Some(SchemaGenerator::subschema_for::<T>), ..self }
    }

    pub(super) fn refusal<T: JsonSchema>(self) -> Self {
        Self { refusal: SchemaGenerator::subschema_for::<T>, ..self }
    }

    pub(super) fn json<T: JsonSchema>(self, status: u16, description: &'static str) -> Self {
        self.reply::<T>(status, JSON, description)
    }

    pub(super) fn reply<T: JsonSchema>(
        mut self,
        status: u16,
        media_type: &'static str,
        description: &'static str,
    ) -> Self {
        self.replies.push((status, media_type, description, SchemaGenerator::subschema_for::<T>));
        self
    }

    fn operation(&self, taken: &mut SchemaGenerator, given: &mut SchemaGenerator) -> Value {
        let variables =
            self.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let mut parameters: Vec<Value> = variables
            .map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }))
            .chain(self.headers.clone())
            .collect();
        let query = self.query.map(|query| query(taken).to_value()).unwrap_or_default();
        for (name, schema) in query["properties"].as_object().into_iter().flatten() {
            parameters.push(json!({ "name": name, "in": "query", "schema": schema }));
        }
        let mut operation = json!({ "operationId": self.name, "parameters": parameters });
        if self.is_open {
            operation["security"] = json!([]);
        }
        if let Some(body) = self.body {
            operation["requestBody"]["content"][JSON]["schema"] = body(taken).into();
        }
        let replies = self.replies.iter().map(|&(status, media_type, description, schema)| {
            (status.to_string(), media_type, description, schema)
        });
        for (status, media_type, description, schema) in
            replies.chain([("default".to_owned(), JSON, "A refusal", self.refusal)])
        {
            let response = &mut operation["responses"][status];
            response["description"] = description.into();
            response["content"][media_type]["schema"] = schema(given).into();
        }
        operation
    }
}

pub(super) async fn describe(State(service): State<Service>) -> Json<Value> {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut taken = settings.clone().for_deserialize().into_generator();
    let mut given = settings.for_serialize().into_generator();
    let mut paths = json!({});
    for endpoint in super::endpoints() {
        paths[endpoint.path][&endpoint.method] = endpoint.operation(&mut taken, &mut given);
    }
    // Each flow has a path of its own too, so that a generated client knows its inputs.
    for (name, flow) in &service.flows().served {
        let mut start = paths[super::START]["post"].clone();
        start["operationId"] = format!("start-{name}").into();
        start["description"] = flow.graph().description().unwrap_or_default().into();
        if let Some(parameters) = start["parameters"].as_array_mut() {
            parameters.retain(|parameter| parameter["in"] != "path");
        }
        start["requestBody"]["content"][JSON]["schema"] =
            json!({ "type": "object", "properties": { "inputs": flow.graph().inputs().schema() } });
        paths[super::START.replace("{name}", name)]["post"] = start;
    }
    let schemas: Map<String, Value> =
        taken.take_definitions(true).into_iter().chain(given.take_definitions(true)).collect();
    Json(json!({
        "openapi": "3.1.0",
        "info": { "title": "Redraft", "version": env!("CARGO_PKG_VERSION") },
        "servers": [{ "url": "." }],
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
        },
    }))
}
