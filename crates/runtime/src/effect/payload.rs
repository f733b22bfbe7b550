//! An `http` step's body, as it is sent.

use redraft_graph::{Payload, Scope, Template, TemplateError};

use crate::HttpRequest;
use crate::machine::sha256;

const CONTENT_TYPE: &str = "Content-Type";

/// Gives the request its body, and a `Content-Type` unless the step has its own.
pub(super) fn attach(
    payload: &Payload,
    scope: &dyn Scope,
    request: &mut HttpRequest,
) -> Result<(), TemplateError> {
    let is_type = |(name, _): &(String, String)| name.eq_ignore_ascii_case(CONTENT_TYPE);
    let (body, content_type) = match payload {
        Payload::Json(json) => return json.render(scope).map(|json| request.json = Some(json)),
        Payload::Text(text) => {
            (text.render(scope)?.to_string(), "text/plain; charset=utf-8".into())
        }
        Payload::Form(fields) => {
            let mut form = form_urlencoded::Serializer::new(String::new());
            for (name, value) in fields {
                form.append_pair(name, &value.render(scope)?);
            }
            (form.finish(), "application/x-www-form-urlencoded".into())
        }
        Payload::Multipart(fields) => {
            // The step's own would lack the boundary.
            request.headers.retain(|header| !is_type(header));
            multipart(fields, scope)?
        }
    };
    if !request.headers.iter().any(is_type) {
        request.headers.push((CONTENT_TYPE.to_owned(), content_type));
    }
    request.body = Some(body);
    Ok(())
}

/// The body, and its type.
fn multipart(
    fields: &[(String, Template)],
    scope: &dyn Scope,
) -> Result<(String, String), TemplateError> {
    let parts = fields.iter().map(|(name, value)| {
        let name = name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
        let value = value.render(scope)?;
        Ok(format!("\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n"))
    });
    let parts = parts.collect::<Result<Vec<_>, TemplateError>>()?;
    // No value can hold its own digest, so none can begin a part.
    let boundary = sha256(&parts.concat());
    let body = format!("--{boundary}{}--{boundary}--\r\n", parts.join(&format!("--{boundary}")));
    Ok((body, format!("multipart/form-data; boundary={boundary}")))
}
