//! A Rust function as a tool.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::output::schema_of;
use crate::{BoxError, Content, ToolDefinition};

type Body = dyn Fn(Value) -> BoxFuture<'static, Result<Value, BoxError>> + Send + Sync;

/// A Rust function with its types erased.
#[derive(Clone)]
pub struct Function {
    /// What a model is told of it.
    pub definition: ToolDefinition,
    body: Arc<Body>,
}

impl Function {
    /// `Arguments` is a struct, whose doc comments the model is shown.
    pub fn new<Arguments, Output, F>(
        name: &str,
        description: &str,
        body: impl Fn(Arguments) -> F + Send + Sync + 'static,
    ) -> Self
    where
        Arguments: JsonSchema + DeserializeOwned,
        Output: Serialize,
        F: Future<Output = Result<Output, BoxError>> + Send + 'static,
    {
        let erased = move |arguments| {
            let call = serde_json::from_value(arguments).map(&body);
            async move {
                let call = call.map_err(|error| format!("the arguments do not fit: {error}"))?;
                Ok(serde_json::to_value(call.await?)?)
            }
            .boxed()
        };
        let (name, description) = (name.into(), description.into());
        let definition = ToolDefinition { name, description, parameters: schema_of::<Arguments>() };
        Self { definition, body: Arc::new(erased) }
    }

    /// Its output as text or JSON, or why there is none.
    pub async fn call(&self, arguments: Value) -> Result<String, String> {
        let output = (self.body)(arguments).await.map_err(|error| error.to_string())?;
        Ok(Content::from(output).to_string())
    }
}
