//! The document around every page, and the policy that it is served under.

use std::sync::LazyLock;

use axum::http::header::{self, HeaderName};
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use redraft_runtime::graph::draw::SVG_STYLE;
use sha2::{Digest, Sha256};

// A browser hashes them after it has made their line breaks plain.
static SCRIPT: LazyLock<String> =
    LazyLock::new(|| include_str!("assets/app.js").replace("\r\n", "\n"));
static STYLE: LazyLock<String> = LazyLock::new(|| {
    let sheets = [SVG_STYLE, include_str!("assets/base.css"), include_str!("assets/views.css")];
    sheets.concat().replace("\r\n", "\n")
});

static POLICY: LazyLock<String> = LazyLock::new(|| {
    let [script, style] = [&*SCRIPT, &*STYLE].map(|text| STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; \
         connect-src 'self'; img-src data: blob:; base-uri 'self'; form-action 'none'; frame-ancestors 'none'"
    )
});

const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E\
    %3Crect width='16' height='16' rx='4' fill='%232b52c4'/%3E\
    %3Cpath d='M4 5h8M4 8h8M4 11h4' stroke='white' stroke-width='1.5'/%3E%3C/svg%3E";

/// The answer to a request for a page without a good token. It holds no data: its script finds the
/// token and asks again.
pub(crate) fn shell(uri: &Uri) -> Response {
    let depth = uri.path().split('/').filter(|segment| !segment.is_empty()).count();
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Redraft" }
                link rel="icon" href=(ICON);
                style { (PreEscaped(&*STYLE)) }
            }
            body data-depth=(depth) {
                div #page {}
                (sign_in())
                p #trouble role="alert" {}
                noscript { p.notice { "These pages need JavaScript." } }
                script type="module" { (PreEscaped(&*SCRIPT)) }
            }
        }
    };
    respond(StatusCode::UNAUTHORIZED, document)
}

fn sign_in() -> Markup {
    html! {
        form.card #sign-in hidden {
            h1.brand { (brand()) }
            p.lead {
                "Open the link that " code { "redraft serve" } " printed, or enter the server's token."
            }
            div.field {
                label for="token" { "Token" }
                input #token type="password" autocomplete="off" required pattern="[ -~]+"
                    aria-describedby="token-fault";
                p.fault #token-fault role="alert" {}
            }
            button.primary { "Sign in" }
        }
    }
}

fn brand() -> Markup {
    html! { span { "Re" } "draft" }
}

/// The parts of the site, as the navigation lists them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Flows,
    Runs,
    Inbox,
    Stats,
}

/// What the script puts into the shell.
pub(super) struct Page {
    pub section: Section,
    pub title: String,
    pub body: Markup,
    /// Whether the script asks for it again every few seconds.
    pub polls: bool,
}

impl Page {
    /// `inbox` is how many runs need a person.
    pub(super) fn respond(self, status: StatusCode, inbox: usize) -> Response {
        let sections = [
            (Section::Flows, "flows", "Flows"),
            (Section::Runs, "runs", "Runs"),
            (Section::Inbox, "inbox", "Inbox"),
            (Section::Stats, "stats", "Statistics"),
        ];
        let document = html! {
            (DOCTYPE)
            title { (self.title) " · Redraft" }
            div #page {
                button.skip #skip { "Skip to content" }
                header.top {
                    span.brand { (brand()) }
                    nav aria-label="Sections" {
                        @for (section, address, name) in sections {
                            a href=(address) aria-current=[(section == self.section).then_some("page")] {
                                (name)
                                @if section == Section::Inbox && inbox > 0 { " " span.count { (inbox) } }
                            }
                        }
                    }
                    button.small #sign-out { "Sign out" }
                }
                main #main tabindex="-1" data-poll[self.polls] { (self.body) }
            }
        };
        respond(status, document)
    }
}

fn respond(status: StatusCode, document: Markup) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY.as_str()),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    // These would have a reader approve text in another order than it is in.
    let page = document.into_string().replace('\u{202d}', r"\u202d").replace('\u{202e}', r"\u202e");
    (status, headers, Html(page)).into_response()
}
