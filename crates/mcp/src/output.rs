//! A tool's result, as text for a model.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

/// What a tool answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// Its text, with a short note in place of each image or other binary part.
    pub text: String,
    /// Whether the tool failed or refused its arguments. The text then tells the model why.
    pub is_error: bool,
}

impl Output {
    pub(crate) fn error(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_error: true }
    }

    pub(crate) fn of(result: CallToolResult) -> Self {
        // Servers repeat structured content as text, so it is needed only where there is none.
        let has_text = result
            .content
            .iter()
            .any(|block| matches!(block, ContentBlock::Text(text) if !text.text.trim().is_empty()));
        let structured = result.structured_content.filter(|_| !has_text).map(|it| it.to_string());
        let parts: Vec<_> =
            structured.into_iter().chain(result.content.into_iter().map(describe)).collect();
        Self { text: parts.join("\n"), is_error: result.is_error.unwrap_or(false) }
    }
}

fn describe(block: ContentBlock) -> String {
    match block {
        ContentBlock::Text(text) => text.text,
        ContentBlock::Image(image) => format!("[an image ({}), not shown]", image.mime_type),
        ContentBlock::Audio(audio) => format!("[audio ({}), not shown]", audio.mime_type),
        ContentBlock::ResourceLink(link) => format!("[a link to {}: {}]", link.name, link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            ResourceContents::BlobResourceContents { uri, .. } => {
                format!("[a binary file ({uri}), not shown]")
            }
            _ => "[a resource, not shown]".into(),
        },
        _ => "[content of another kind, not shown]".into(),
    }
}
