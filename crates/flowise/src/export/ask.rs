//! The settings of every node that calls a model.

use serde_json::{Map, Value, json};

use super::settings::{Pairs, Settings};

pub(crate) struct Ask {
    pub model: Model,
    /// Each with its role.
    pub messages: Pairs,
    pub memory: Memory,
    /// What followed the conversation.
    pub last_message: String,
    pub fields: Vec<Field>,
    pub tools: Vec<Tool>,
    /// The names of its document stores.
    pub stores: Vec<String>,
}

pub(crate) enum Memory {
    Off,
    All,
    /// A window or a summary, by Flowise's name for it.
    Part(String),
}

#[derive(Default)]
pub(crate) struct Model {
    pub provider: String,
    pub name: String,
    pub address: String,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub effort: String,
}

/// One field of a structured output.
pub(crate) struct Field {
    pub key: String,
    pub schema: Value,
}

#[derive(Default)]
pub(crate) struct Tool {
    pub name: String,
    /// The JSON that describes an MCP server.
    pub server: String,
    /// Those of the server's tools that the agent could use.
    pub actions: Vec<String>,
    pub needs_approval: bool,
}

impl Ask {
    /// `node` begins the name of each setting.
    pub(super) fn read(node: &str, settings: &mut Settings) -> Result<Self, String> {
        let key = |name: &str| format!("{node}{name}");
        let provider = settings.word(&key("Model"));
        let model = settings.section(&key("ModelConfig"), |config| {
            config.ignore(&[&key("Model")]);
            Ok(Model::read(provider, config))
        })?;
        settings.ignore(&[
            &key("MemoryWindowSize"),
            &key("MemoryMaxTokenLimit"),
            &key("ReturnResponseAs"),
        ]);
        let memory = match (settings.flag(&key("EnableMemory")), settings.word(&key("MemoryType")))
        {
            (false, _) => Memory::Off,
            (true, kind) if kind.is_empty() || kind == "allMessages" => Memory::All,
            (true, kind) => Memory::Part(kind),
        };
        let message = |row: &mut Settings| Ok((row.word("role"), row.text("content")?));
        let mut fields = settings.rows(&key("StructuredOutput"), Field::read)?;
        fields.retain(|field| !field.key.is_empty());
        let mut tools = settings.rows(&key("Tools"), Tool::read)?;
        for vendor in ["OpenAI", "Gemini", "Anthropic"] {
            let names = names(&settings.json(&key(&format!("ToolsBuiltIn{vendor}"))));
            tools.extend(names.into_iter().map(|name| Tool { name, ..Tool::default() }));
        }
        tools.retain(|tool| !tool.name.is_empty());
        let mut stores = stores(settings, &key("KnowledgeDocumentStores"))?;
        let mut vectors = settings.rows(&key("KnowledgeVSEmbeddings"), |row| {
            row.ignore(&["vectorStoreConfig", "embeddingModel", "embeddingModelConfig"]);
            row.ignore(&["knowledgeDescription", "returnSourceDocuments"]);
            Ok(row.any(&["knowledgeName", "vectorStore"]))
        })?;
        vectors.retain(|name| !name.is_empty());
        stores.extend(vectors);
        Ok(Self {
            messages: settings.rows(&key("Messages"), message)?,
            last_message: settings.text(&key("UserMessage"))?,
            model,
            memory,
            fields,
            tools,
            stores,
        })
    }
}

impl Model {
    fn read(provider: String, config: &mut Settings) -> Self {
        // Credentials are asked for once, for the whole flow. Images cannot be sent at all.
        config.ignore(&["credential", "FLOWISE_CREDENTIAL_ID", "streaming", "reasoning"]);
        config.ignore(&["imageResolution", "budgetTokens", "keepAlive"]);
        let caps = ["maxTokens", "maxOutputTokens", "maxTokensToSample"];
        let caps = caps.map(|key| config.number(key).filter(|cap| (1..=100_000_000).contains(cap)));
        Self {
            provider,
            name: config.any(&["customModelName", "modelName", "model"]),
            address: config.any(&["basepath", "basePath", "baseUrl", "baseURL"]),
            temperature: config.number("temperature"),
            max_tokens: caps.into_iter().flatten().next(),
            effort: config.word("reasoningEffort"),
        }
    }
}

impl Tool {
    fn read(row: &mut Settings) -> Result<Self, String> {
        // A tool that does not come along is reported whole, and not setting by setting.
        let config = row.json("agentSelectedToolConfig").as_object().cloned().unwrap_or_default();
        let mut config = Settings::new(config);
        Ok(Self {
            name: row.word("agentSelectedTool"),
            server: config.text("mcpServerConfig")?,
            actions: names(&config.json("mcpActions")),
            needs_approval: row.flag("agentSelectedToolRequiresHumanInput"),
        })
    }
}

fn names(list: &Value) -> Vec<String> {
    let items = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
    items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// The names of document stores, which are saved as `ID:NAME`.
pub(super) fn stores(settings: &mut Settings, key: &str) -> Result<Vec<String>, String> {
    let saved = settings.rows(key, |row| {
        row.ignore(&["docStoreDescription", "returnSourceDocuments"]);
        Ok(row.word("documentStore"))
    })?;
    let names = saved.iter().map(|store| store.split_once(':').map_or(&**store, |(_, name)| name));
    Ok(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
}

impl Field {
    fn read(row: &mut Settings) -> Result<Self, String> {
        let (values, item) = (row.text("enumValues")?, row.json("jsonSchema"));
        let values: Vec<&str> =
            values.split(',').map(str::trim).filter(|value| !value.is_empty()).collect();
        let mut schema = match &*row.word("type") {
            "enum" if !values.is_empty() => json!({ "type": "string", "enum": values }),
            "stringArray" => json!({ "type": "array", "items": { "type": "string" } }),
            "jsonArray" => json!({ "type": "array", "items": object(&item) }),
            kind @ ("number" | "boolean") => json!({ "type": kind }),
            _ => json!({ "type": "string" }),
        };
        let description = row.text("description")?;
        if let (Some(keys), false) = (schema.as_object_mut(), description.is_empty()) {
            // Beside the type, and not below all that an item has.
            keys.shift_insert(1, "description".to_owned(), description.into());
        }
        Ok(Self { key: row.text("key")?.trim().to_owned(), schema })
    }
}

/// JSON Schema for Flowise's own notation, which maps each name to its type.
fn object(fields: &Value) -> Value {
    // Users paste real JSON Schema too.
    let fields = if fields["type"] == "object" { &fields["properties"] } else { fields };
    let Some(fields) = fields.as_object().filter(|fields| !fields.is_empty()) else {
        return json!({ "type": "object" });
    };
    let properties: Map<String, Value> =
        fields.iter().map(|(name, field)| (name.clone(), property(field))).collect();
    let required = fields.iter().filter(|(_, field)| field["optional"] != true);
    let required: Vec<&String> = required.map(|(name, _)| name).collect();
    json!({ "type": "object", "properties": properties, "required": required })
}

fn property(field: &Value) -> Value {
    let mut schema = match field["type"].as_str().or(field.as_str()) {
        Some("object") => object(&field["properties"]),
        Some("array") if field["items"].is_object() => {
            json!({ "type": "array", "items": property(&field["items"]) })
        }
        Some(kind @ ("string" | "number" | "integer" | "boolean" | "array")) => {
            json!({ "type": kind })
        }
        _ => json!({}),
    };
    if field["enum"].as_array().is_some_and(|values| !values.is_empty()) {
        schema["enum"] = field["enum"].clone();
    }
    if field["description"].is_string() {
        schema["description"] = field["description"].clone();
    }
    schema
}
